"""Regressions, trees and neural networks from darts."""

from functools import partial

import bench
from bench_darts.by_name import darts
from bench_darts.linear import Linear, Var
from bench_darts.nets import Tcn
from bench_darts.regressors import LightGbm

_MODELS = "darts.models.forecasting"


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    learner = partial(bench.ModelSpec, min_history=32, takes_weights=True, cached=True)
    regression = partial(learner, requires=(f"{_MODELS}.sklearn_model",), cost=0.02)
    net = partial(learner, requires=("torch", f"{_MODELS}.tcn_model"), random=True, pooled=True)
    return [
        regression("linear", Linear, source="darts SKLearnModel"),
        regression("var", Var, source="darts SKLearnModel; Sims (1980)"),
        learner(
            "lightgbm",
            LightGbm,
            source="darts LightGBMModel; Ke et al. (2017)",
            requires=("lightgbm", f"{_MODELS}.lgbm"),
            random=True,
            cost=0.1,
        ),
        net("tcn", Tcn, source="darts TCNModel; Bai, Kolter and Koltun (2018)", cost=0.6),
        net("darts", darts, source="darts.models", cost=10),
    ]
