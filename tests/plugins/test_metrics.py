from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scoringrules
from hypothesis import given, strategies as st
from scipy.stats import norm, pearsonr
from sklearn import metrics as sklearn
from statsmodels.stats.diagnostic import pesaran_timmermann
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
        is_return=kind == "stationary",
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


@given(seed=st.integers(0, 10**6), horizon=st.integers(1, 4), by_chance=st.booleans())
def test_direction_metrics_agree_with_scikit_learn(seed, horizon, by_chance):
    generator = np.random.default_rng(seed)
    y, y_hat = 10 + generator.normal(0.2, 1, (2, 60, horizon))
    p_up = generator.integers(0, 10, y.shape) / 10 + 0.05  # with ties, which AUC halves
    result = replace(outcome(y, y_hat, [10] * 60), p_up=p_up if by_chance else None)
    rose, called = (y > 10).ravel(), (p_up > 0.5 if by_chance else y_hat > 10).ravel()
    expected = {
        "accuracy": sklearn.accuracy_score(rose, called),
        "always_up": rose.mean(),
        "balanced_accuracy": sklearn.balanced_accuracy_score(rose, called),
        "precision": sklearn.precision_score(rose, called),
        "recall": sklearn.recall_score(rose, called),
        "f1": sklearn.f1_score(rose, called),
        "mcc": sklearn.matthews_corrcoef(rose, called),
    }
    if by_chance:
        expected["brier"] = sklearn.brier_score_loss(rose, p_up.ravel())
        expected["auc"] = sklearn.roc_auc_score(rose, p_up.ravel())
    assert {name: compute(name, result) for name in expected} == pytest.approx(expected)


def test_pesaran_timmermann_by_the_papers_formula():
    generator = np.random.default_rng(0)
    y = generator.normal(0.2, 1, 200)
    y_hat = 0.15 * y + generator.normal(0.1, 1, 200)
    rose, called, right = np.mean(y > 0), np.mean(y_hat > 0), np.mean(y * y_hat > 0)
    by_luck = rose * called + (1 - rose) * (1 - called)
    spread, own_spread = rose * (1 - rose), called * (1 - called)
    of_luck = (2 * rose - 1) ** 2 * own_spread + (2 * called - 1) ** 2 * spread
    variance = (by_luck * (1 - by_luck) - of_luck) / 200
    found = compute("pt_p", outcome(y[:, None], y_hat[:, None], [0] * 200))
    assert found == pytest.approx(norm.sf((right - by_luck) / np.sqrt(variance)), rel=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_pesaran_timmermann_equals_statsmodels_on_the_rows_with_a_move_and_a_call(seed):
    y, noise = np.random.default_rng(seed).normal(0.3, 1, (2, 80)).round(1)
    y_hat = (0.2 * y + noise).round(1)
    both = y * y_hat != 0
    expected = pesaran_timmermann(y[both], y_hat[both], alternative="larger").pvalue
    assert compute("pt_p", outcome(y[:, None], y_hat[:, None], [0] * 80)) == pytest.approx(expected)


def test_when_nothing_moved_the_row_is_left_out_and_a_forecast_of_no_change_is_half_right():
    y, y_hat = [[11], [9], [10], [11], [11]], [[12], [12], [12], [10], [12]]
    assert compute("accuracy", outcome(y, y_hat, [10] * 5)) == 2.5 / 4
    naive = outcome(y, [[10]] * 5, [10] * 5)
    assert [compute(name, naive) for name in ("accuracy", "always_up", "mcc")] == [0.5, 0.75, 0]


def test_on_returns_direction_is_the_sign_of_the_return_itself():
    returns = outcome([[0.01], [-0.01]], [[-0.001], [0.001]], [-0.05, 0.05], kind="stationary")
    assert compute("accuracy", returns) == 0


@given(seed=st.integers(0, 10**6), horizon=st.integers(1, 3))
def test_band_metrics_agree_with_scoringrules_and_utilsforecast(seed, horizon):
    generator, levels = np.random.default_rng(seed), bench.Task().quantiles
    y, y_hat = generator.normal(10, 1, (2, 40, horizon))
    quantiles = y_hat[..., None] + norm.ppf(levels) * generator.uniform(1, 2, (40, horizon, 1))
    result = replace(outcome(y, y_hat, y[:, 0]), quantiles=quantiles, levels=levels)
    flat = quantiles.reshape(-1, len(levels))
    crps = scoringrules.crps_quantile(y.ravel(), flat, np.array(levels), backend="numpy")
    assert compute("pinball", result) == pytest.approx(crps.mean() / 2)
    for percent, low, high in ((80, 1, -2), (95, 0, -1)):
        band = {f"m-lo-{percent}": flat[:, low], f"m-hi-{percent}": flat[:, high]}
        frame = pd.DataFrame({"unique_id": 0, "y": y.ravel(), **band})
        expected = losses.coverage(frame, ["m"], percent)["m"][0]
        assert compute(f"coverage_{percent}", result) == pytest.approx(expected)
        widths = flat[:, high] - flat[:, low]
        assert compute(f"width_{percent}", result) == pytest.approx(widths.mean())
    wider = replace(result, quantiles=2 * quantiles - y[..., None])
    assert compute("rel_pinball", replace(result, baseline=wider)) == pytest.approx(0.5)


def portfolio(returns, periods_per_year):
    return bench.Portfolio(
        dates=np.arange(len(returns)).astype("M8[D]"),
        returns=np.asarray(returns),
        traded=np.full(len(returns), 0.5),
        periods_per_year=periods_per_year,
    )


def test_money_metrics_by_hand():
    held = portfolio([0.1, -0.5, 0.2, 1.0], periods_per_year=2)  # to 1.1, 0.55, 0.66 and 1.32
    assert compute("annual_return", held) == pytest.approx(np.sqrt(1.32) - 1)
    assert compute("max_drawdown", held) == pytest.approx(0.5)
    assert compute("sharpe", held) == pytest.approx(0.2 / np.sqrt(1.14 / 3) * np.sqrt(2))
    assert compute("turnover", held) == 1
    assert compute("annual_return", portfolio([0.1, -1.5, -3], 2)) == -1


def test_the_sharpe_ratios_standard_error_is_its_spread_over_repeats():
    draws = 0.002 + 0.01 * np.random.default_rng(0).standard_t(6, (1000, 500))
    held = [portfolio(returns, 250) for returns in draws]
    stated = np.mean([compute("sharpe_se", each) for each in held])
    assert stated == pytest.approx(np.std([compute("sharpe", each) for each in held]), rel=0.06)
