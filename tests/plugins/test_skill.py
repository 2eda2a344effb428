"""Skill on seeded patterns, for the models whose other tests compare them with a library."""

import numpy as np
import pytest

import bench
from support import block, history, panel, prices, rel_rmse, walk

ROWS, ENDS = np.arange(900), np.arange(600, 900)
NOISE = np.random.default_rng(0).normal(size=900)
ECHOING = walk(900, autocorrelation=0.6)
GROWING = 100 * np.exp((0.01 + 0.005 * NOISE).cumsum())


@pytest.mark.parametrize(
    ("call", "y"),
    [
        ("drift", (2 + NOISE).cumsum()),
        ("window_mean", 100 + NOISE),
        ("historical_mean", 100 + NOISE),
        ("seasonal_naive", 100 + 3 * (ROWS % 5) + NOISE),
        ("theta", 100 + 0.1 * ROWS + NOISE),
        ("auto_ets", 100 + 0.1 * ROWS + NOISE),
        ("arima", ECHOING),
        ("arima_mc", ECHOING),
        ("auto_arima", ECHOING),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_when_the_data_holds_its_pattern_then_a_model_beats_the_random_walk(call, y):
    assert rel_rmse(block(call, history(y), ENDS, season=5), y, ENDS) < 0.85


@pytest.mark.parametrize(
    "call", ["statsforecast('AutoCES')", "darts('ExponentialSmoothing')", "darts('NaiveSeasonal')"]
)
def test_when_a_seasonal_class_is_named_then_it_follows_the_runs_season(call):
    """On these rows AutoCES explodes if it keeps its parameters."""
    y, ends = 100 + 3 * (ROWS % 5) + NOISE, ENDS[:8]
    assert rel_rmse(block(call, history(y), ends, season=5), y, ends) < 0.4
    assert isinstance(block(call, history(y), ends[:1], season=1), bench.Forecast)


@pytest.mark.parametrize("transform", ["log", "boxcox"])
def test_when_growth_compounds_then_a_transform_beats_the_plain_model(transform):
    plain, transformed = (
        rel_rmse(block(call, history(GROWING), ENDS), GROWING, ENDS)
        for call in ("drift", f"{transform}(drift)")
    )
    assert transformed < 0.6 * plain


def test_when_members_echo_in_opposite_ways_then_only_they_foretell_the_index():
    members = {"A": walk(900, 1, autocorrelation=0.7), "B": walk(900, 2, autocorrelation=-0.7)}
    index = np.sqrt(members["A"] * members["B"])
    frame = panel(**{name: prices(900, close=y) for name, y in (members | {"IX": index}).items()})
    calls = ["linear(1)", "from_members(linear(1), index='IX')"]
    table = bench.run(calls, frame, origins=200, jobs=1).forecasts.query("unique_id == 'IX'")
    squares = ((table.y_hat - table.y) ** 2).groupby(table.model, observed=True).mean()
    assert squares[calls[1]] < 0.7 * squares[calls[0]]
