import pytest

import bench
from support import block, by_model, history


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("naive", [[7, 7, 7], [11, 11, 11]]),
        ("drift", [[9, 11, 13], [13, 15, 17]]),  # the slope stays as it was fitted
        ("window_mean(window=2)", [[5.5, 5.5, 5.5], [9, 9, 9]]),
        ("seasonal_naive", [[4, 7, 4], [7, 11, 7]]),
        ("seasonal_naive(season=4)", [[1, 2, 4], [2, 4, 7]]),
    ],
)
def test_by_hand(call, expected):
    assert (
        block(call, history([1, 2, 4, 7, 11]), [4, 5], horizon=3, season=2).point.tolist()
        == expected
    )


def test_drift_on_goog_gives_the_published_figures(real_data):
    """From Hyndman and Athanasopoulos, Forecasting: Principles and Practice, 3rd ed."""
    file = real_data / "reference" / "GOOG.csv"
    run = bench.run("drift", file, start="2015-01-01", end="2015-12-31", origins=249, refit=1)
    drift = by_model(run).loc["drift"]
    assert [round(drift[metric], 2) for metric in ("rmse", "mae", "mape")] == [11.27, 7.26, 1.19]
    assert drift["fits"] == 249
