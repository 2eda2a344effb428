"""Simulated prices whose best possible forecast is known."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

import bench

if TYPE_CHECKING:
    import pandas as pd

ROWS = 5000
_VOLATILITY = 0.01


def _prices(autocorrelation: float, seed: str = "0") -> pd.DataFrame:
    import pandas as pd

    if not seed.isdecimal() or int(seed) >= 2**32:
        raise bench.InputError("a seed must follow the colon, as in ar1:7.")
    # The legacy generator's stream is frozen, so every numpy gives the same series.
    shocks = np.random.RandomState(int(seed)).standard_normal(ROWS)
    scale = _VOLATILITY * np.sqrt(1 - autocorrelation**2)
    returns = list(accumulate(scale * shocks, lambda last, shock: autocorrelation * last + shock))
    dates = pd.bdate_range("2000-01-03", periods=ROWS)
    return pd.DataFrame({"ds": dates, "y": 100 * np.exp(np.cumsum(returns))})


@bench.hookimpl
def bench_datasets() -> list[bench.DatasetSpec | bench.SourceSpec]:
    specs: list[bench.DatasetSpec | bench.SourceSpec] = []
    for name, autocorrelation, summary in (
        ("random_walk", 0.0, "A simulated price that no model can forecast."),
        ("ar1", 0.3, "A simulated price whose returns have a lag-1 autocorrelation of 0.3."),
    ):
        load = partial(_prices, autocorrelation)
        specs += [
            bench.DatasetSpec(name, load, kind="price", summary=summary),
            bench.SourceSpec(name, load, kind="price", summary=f"With another seed: {name}:7."),
        ]
    return specs
