"""What every registered model must do. Models that need arguments run through their presets."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.models.lineup import is_in_all
from bench.models.parameters import describe
from bench.toolkit.rolling import predict_each
from support import block, fitted, history, member, ohlcv, registry, walk

SPECS = list(registry().models)
Y = walk(330, seed=1, autocorrelation=0.3)
DATA = history(Y, **ohlcv(Y))
ENDS = np.array([300, 301, 302, 305, 311, 312, 320])
TASK = {"horizon": 3, "season": 5, "seed": 11}


def quick(spec):
    """The model's call, with a net's training cut short."""
    if isinstance(spec.factory, bench.Preset):
        return f"{spec.name}(corrector=lstm(steps=10))"
    if spec.name == "residual":
        return "residual(theta, linear)"
    names = [parameter.name for parameter in describe(spec.factory)]
    return f"{spec.name}(steps=10)" if "steps" in names else spec.name


@pytest.fixture(params=SPECS, ids=lambda spec: spec.name)
def call(request):
    return quick(request.param)


def forecast(call, data=DATA, ends=ENDS, **changes):
    outcome = block(call, data, ends, **TASK | changes)
    assert isinstance(outcome, bench.Forecast), outcome
    return outcome


def same(first, second):
    return all(np.array_equal(part, second.parts()[name]) for name, part in first.parts().items())


def test_contract(call):
    result = forecast(call)
    assert result.point.shape == (len(ENDS), 3)
    assert result.point.dtype == np.float64
    assert np.abs(result.point / Y[ENDS - 1, None] - 1).max() < 0.2

    assert same(result, forecast(call))
    is_random = any(relative.spec.random for relative in member(call).family())
    assert same(result, forecast(call, seed=12)) != is_random

    model = fitted(
        call, history(Y[:300], **{n: v[:300] for n, v in DATA.covariates.items()}), **TASK
    )
    assert hasattr(model, "predict_many")
    for name, part in predict_each(model, DATA, ENDS, bench.Task(**TASK)).parts().items():
        assert np.allclose(part, result.parts()[name], rtol=1e-6, atol=0), name

    # The target day itself is disturbed too: a filter's fitted value can hold part of it.
    factor = np.where(np.arange(len(Y)) < ENDS[3], 1, 1000)
    covariates = {name: values * factor for name, values in DATA.covariates.items()}
    changed = bench.roll(
        model, replace(DATA, y=Y * factor, covariates=covariates), ENDS, bench.Task(**TASK)
    )
    assert same(result[:4], changed[:4])
    assert not same(result[4:], changed[4:])

    assert not list(Path().iterdir())


AWKWARD = {
    "negative": history(Y - Y.mean(), "level"),
    "turns negative": history(np.where(np.arange(330) == 304, -37.0, Y)),
    "flat": history(np.full(330, 5.0), volume=np.zeros(330)),
    "tiny": history(Y * 1e-7),
    "returns": history(np.diff(np.log(Y)), "stationary"),
    "holes in covariates": history(Y, open=np.zeros(330), volume=np.where(Y > 100, np.nan, Y)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gives_forecasts(call, name):
    assert np.isfinite(forecast(call, AWKWARD[name], horizon=1).point).all()


@pytest.mark.parametrize("rows", [3, 40])
def test_a_short_history_gives_forecasts_or_a_reason(call, rows):
    outcome = block(call, DATA, [rows, rows + 1], **TASK)
    assert isinstance(outcome, bench.Forecast) or (outcome.status, "rows" in outcome.reason) == (
        "skipped",
        True,
    )


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_the_model_and_its_parameters_are_documented(spec):
    assert spec.summary or spec.factory.__doc__
    assert all(parameter.doc for parameter in describe(member(quick(spec)).factory()))
    assert is_in_all(spec) == (spec.name != "residual")
