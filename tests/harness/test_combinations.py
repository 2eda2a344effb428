"""Features together, and at each frequency."""

import numpy as np
import pandas as pd
import pytest

import bench
from support import by_model, panel, prices, walk

HYBRID, ENSEMBLE = "residual(drift, ar(1))", "ensemble(drift, window_mean, method='weighted')"
BARS = pd.date_range("2024-01-02", periods=60 * 48, freq="30min")
DATES = {
    "intraday": BARS[(BARS.dayofweek < 5) & (BARS.hour >= 10) & (BARS.hour < 16)][:400],
    "weekly": pd.date_range("2010-01-01", periods=400, freq="W-FRI"),
    "monthly": pd.date_range("1980-01-01", periods=400, freq="ME"),
}
RAGGED = panel(A=prices(400), B=prices(370, seed=1), C=prices(400, seed=2)[120:])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (RAGGED, {"update": 7, "refit": 30}),
        (prices(400), {"window": 150, "refit": 30, "horizon": 3}),
        (RAGGED, {"step": 5, "horizon": 20, "strategy": "long_short"}),
        *((pd.DataFrame({"ds": dates, "close": walk(400)}), {}) for dates in DATES.values()),
    ],
    ids=["panel with updates", "window", "step with a long horizon", *DATES],
)
def test_when_features_are_combined_then_all_is_scored_and_blind_to_the_last_rows(data, options):
    dates = data["ds"].drop_duplicates().sort_values()
    options = options | {"test_start": dates.iloc[-80], "jobs": 1}
    run = bench.run([HYBRID, ENSEMBLE], data, **options)
    assert set(run.scores["status"]) == {"ok"}
    assert np.isfinite(run.scores[["rel_rmse", "coverage_80", "annual_return"]]).all(axis=None)

    cutoff = dates.iloc[-45]
    changed = data.assign(close=data["close"].mask(data["ds"] > cutoff, data["close"] * 1.2))
    before, after = (
        each.forecasts.loc[each.forecasts["cutoff"] <= cutoff, ["y_hat", "q0.1"]]
        for each in (run, bench.run([HYBRID, ENSEMBLE], changed, **options))
    )
    assert len(before)
    pd.testing.assert_frame_equal(before, after)


def test_when_a_series_is_very_short_then_each_model_runs_or_asks_for_rows():
    scores = by_model(bench.run(["drift", "arima", HYBRID], prices(12), jobs=1))
    assert scores.loc["drift", "status"] == "ok"
    for model in ("arima", HYBRID):
        assert scores.loc[model, "status"] == "skipped"
        assert "rows" in scores.loc[model, "detail"]
