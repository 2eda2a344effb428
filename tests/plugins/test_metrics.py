import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr
from sklearn import metrics as sklearn
from utilsforecast import losses

import bench
from support import registry


def outcome(y, y_hat, y_cutoff, kind="level", scale=1.0):
    cutoff = np.array(y_cutoff, dtype=float)[:, None]
    return bench.Outcome(
        series="s",
        kind=kind,
        y=np.array(y, dtype=float),
        y_hat=np.array(y_hat, dtype=float),
        y_cutoff=cutoff,
        scale=np.broadcast_to(scale, cutoff.shape),
    )


def compute(name, result):
    return registry().metrics[name].compute(result)


@given(seed=st.integers(0, 10**6), origins=st.integers(2, 30), horizon=st.integers(1, 4))
def test_metrics_agree_with_other_libraries_on_the_pooled_rows(seed, origins, horizon):
    y, y_hat = np.random.default_rng(seed).uniform(1, 50, (2, origins, horizon))
    result, flat = outcome(y, y_hat, y[:, 0]), (y.ravel(), y_hat.ravel())
    frame = pd.DataFrame({"unique_id": 0, "y": flat[0], "m": flat[1]})
    expected = {
        "mae": sklearn.mean_absolute_error(*flat),
        "mse": sklearn.mean_squared_error(*flat),
        "rmse": sklearn.root_mean_squared_error(*flat),
        "nrmse": sklearn.root_mean_squared_error(*flat) / y.mean(),
        "mape": 100 * sklearn.mean_absolute_percentage_error(*flat),
        "smape": 200 * losses.smape(frame, ["m"])["m"][0],
        "r2": sklearn.r2_score(*flat),
        "pearson": pearsonr(*flat).statistic,
    }
    assert {name: compute(name, result) for name in expected} == pytest.approx(expected)


def test_relative_and_scaled_errors_by_hand():
    rows = {"y": [[13], [104]], "y_hat": [[12], [100]], "y_cutoff": [10, 100]}
    level, price = outcome(**rows), outcome(**rows, kind="price")
    assert compute("rel_rmse", level) == pytest.approx(np.sqrt(17 / 25))
    assert compute("rel_mae", level) == pytest.approx(5 / 7)
    assert compute("rel_rmse", price) == pytest.approx(np.hypot(0.1, 0.04) / np.hypot(0.3, 0.04))
    assert compute("rel_mae", price) == pytest.approx(0.14 / 0.34)
    assert compute("rmse", price) == compute("rmse", level)
    assert compute("mase", outcome(**rows, scale=np.array([[2.0], [8.0]]))) == 0.5


def test_smape_runs_from_0_to_200_and_takes_zero_for_zero():
    assert compute("smape", outcome([[0], [1]], [[0], [1]], [0, 0])) == 0
    assert compute("smape", outcome([[0], [1]], [[3], [-1]], [0, 0])) == 200
