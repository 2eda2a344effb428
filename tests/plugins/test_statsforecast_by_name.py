import numpy as np
import pytest
from statsforecast import models

import bench
from bench_statsforecast.classes import ARIMAS, NEEDS, REFUSED
from support import block, fitted, history, member, walk

ARGUMENTS = {
    "AutoMFLES": "test_size=2, n_windows=1, config={'seasonal_period': [4], 'max_rounds': [5]}",
    "AutoARIMA": "max_p=1, max_q=1, max_P=0, max_Q=0",
    "AutoRegressive": "lags=[1, 4]",
    "AutoTBATS": "use_boxcox=False, use_trend=False, use_arma_errors=False",
    "ConstantModel": "constant=100",
    "SeasonalExponentialSmoothing": "alpha=0.5",
    "SeasonalWindowAverage": "window_size=3",
    "SimpleExponentialSmoothing": "alpha=0.5",
    "TSB": "alpha_d=0.5, alpha_p=0.5",
    "WindowAverage": "window_size=3",
}
PATTERN = np.resize([5.0, -3, 2, -4], 100)
Y = walk(100) + PATTERN


def call(name, arguments=None):
    return f"statsforecast({name!r}, {arguments or ARGUMENTS.get(name, '')})"


def test_every_class_of_the_library_is_either_offered_or_refused():
    assert sorted([*ARIMAS, *NEEDS, *REFUSED]) == sorted(models.__all__)


@pytest.mark.parametrize(
    "name", sorted({*ARIMAS, *NEEDS} - {"ARIMA", "ConstantModel", "ZeroModel"})
)
def test_every_class_sees_the_rows_after_its_fit(name):
    model = fitted(call(name), history(Y[:80]), season=4)
    task, raised = bench.Task(horizon=2, season=4), Y + 10 * (np.arange(100) >= 80)
    first, second = (model.predict(history(y), task).point for y in (Y, raised))
    assert np.abs(first / Y[-1] - 1).max() < 0.2
    assert (second > first + 1).all()


@pytest.mark.parametrize("name", ["HoltWinters", "MSTL", "AutoCES", "SeasonalNaive", "AutoTheta"])
def test_a_class_gets_the_runs_season(name):
    ends = np.arange(88, 100)
    errors = block(call(name), history(Y), ends, season=4).point[:, 0] - Y[ends]
    assert errors.std() < 0.35 * (Y[ends] - Y[ends - 1]).std()


@pytest.mark.parametrize("name", ["AutoCES", "MFLES", "TBATS", "UCM", "Holt", "AutoARIMA"])
def test_a_class_whose_season_is_optional_works_without_one(name):
    y = walk(60)
    assert block(call(name), history(y), [60]).point == pytest.approx(y[-1], rel=0.05)


def test_forecasts_are_the_librarys_forward_or_else_a_new_fit():
    ends = np.arange(90, 95)
    kept = models.Holt().fit(Y[:90])
    expected = [kept.forward(Y[:end], 3)["mean"] for end in ends]
    assert np.allclose(block(call("Holt"), history(Y), ends, horizon=3).point, expected)

    drift = Y[ends - 1] + (Y[ends - 1] - Y[0]) / (ends - 1)
    assert np.allclose(block(call("RandomWalkWithDrift"), history(Y), ends).point[:, 0], drift)
    assert "every origin" in fitted(call("RandomWalkWithDrift"), history(Y)).chosen["fitted"]


def test_arima_classes_are_shifted_and_keep_fixed_coefficients():
    shocks = np.random.default_rng(0).normal(size=1001)
    y = 100 + np.cumsum(shocks[1:] - 0.6 * shocks[:-1])
    model = fitted(call("ARIMA", "order=(0,1,1), method='ML'"), history(y))
    assert model.equation.coefficients == pytest.approx([-0.6], abs=0.05)
    assert model.can_update
    sparse = fitted(call("AutoRegressive"), history(Y))
    assert list(sparse.equation.coefficients[1:3]) == [0, 0]
    assert not sparse.can_update


def test_a_search_without_a_mean_is_not_shifted():
    y = 3 + np.random.default_rng(0).normal(size=100)
    arguments = {"d": 0, "allowmean": False, "max_p": 1, "max_q": 0}
    text = ", ".join(f"{name}={value}" for name, value in arguments.items())
    ours = block(call("AutoARIMA", text), history(y), [100], horizon=9)
    assert np.allclose(ours.point[0], models.AutoARIMA(**arguments).forecast(y, 9)["mean"])


def test_small_values_are_rescaled_but_a_constant_is_not():
    y = walk(200, autocorrelation=-0.5)
    small, large = (block(call("OptimizedTheta"), history(y * u), [200]).point for u in (1e-6, 10))
    assert small * 1e7 == pytest.approx(large, rel=1e-4)
    assert block(call("ConstantModel"), history(y * 1e-6), [200]).point == 100


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GARCH", "random draw as its mean.*garch"),
        ("ARCH", "random draw"),
        ("SklearnModel", "estimator object"),
        ("AutoCESS", "Did you mean 'AutoCES'"),
        ("holt_winters", "Did you mean 'HoltWinters'"),
    ],
)
def test_a_wrong_class_is_refused_before_anything_runs(name, message):
    with pytest.raises(bench.InputError, match=message):
        member(call(name))


@pytest.mark.parametrize(
    ("text", "season", "status", "reason"),
    [
        (call("MSTL"), 1, "skipped", "no season"),
        (call("ARIMA", "seasonal_order=(0,1,0)"), 1, "skipped", "no season"),
        (call("HoltWinters"), 52, "skipped", "above the limit"),
        (call("MSTL", "season_length=[5, 50]"), 1, "skipped", "needs 101 rows"),
        (call("WindowAverage", "window_size=95"), 5, "skipped", "needs 95 rows"),
        ("statsforecast('WindowAverage')", 1, "failed", "needs the argument window_size"),
        (call("AutoCES", "season=4"), 1, "failed", "Did you mean 'season_length'"),
        (call("MSTL", "trend_forecaster=naive"), 4, "failed", "cannot take a bench model"),
    ],
)
def test_unsupported_uses_of_a_class_give_a_clear_error(text, season, status, reason):
    outcome = block(text, history(Y), [90], season=season)
    assert (outcome.status, reason in outcome.reason) == (status, True)
