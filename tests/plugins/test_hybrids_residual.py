import numpy as np
import pytest
from hybrid_members import Shifted, Spy, called, fit, forecast, linear_and_not, outcome, rmse
from hypothesis import given, strategies as st
from scipy.signal import lfilter

import bench
from bench_hybrids.residual import Residual
from support import block, history, member, walk

Y = walk(200)
ENDS = np.arange(150, 190)


@pytest.mark.parametrize("model", ["naive", "shifted"])
def test_a_repeated_error_adds_up_under_a_random_walk(model):
    point = forecast(f"residual({model}, {model})", history(Y), ENDS, horizon=3).point
    last, change = Y[ENDS - 1, None], (Y[ENDS - 1] - Y[ENDS - 2])[:, None]
    assert np.allclose(point, last + change * [1, 2, 3])


@given(st.lists(st.floats(-0.3, 0.3), min_size=3, max_size=3), st.integers(1, 8))
def test_a_corrector_that_knows_the_next_errors_makes_a_linear_base_exact(coefficients, horizon):
    shocks = np.random.default_rng(0).normal(size=60)
    y = lfilter([1], [1, *-np.array(coefficients)], shocks)

    class Autoregression(Shifted):
        def predict(self, history, task):
            path = list(history.y[-3:])
            for _ in range(task.horizon):
                path.append(np.dot(coefficients, path[:-4:-1]))
            return bench.Forecast(point=path[3:])

    class Oracle(Shifted):
        def predict(self, history, task):
            return bench.Forecast(point=shocks[50 : 50 + task.horizon])

    model = Residual(member(Autoregression), member(Oracle))
    known, task = history(y[:50], "stationary"), bench.Task(horizon=horizon)
    model.fit(known, task)
    assert np.allclose(model.predict(known, task).point, y[50 : 50 + horizon])


def test_a_seasonal_base_passes_an_error_on_a_season_later():
    model = fit("residual(seasonal_naive, naive)", history(Y), horizon=7, season=3)
    shares = model.details().tables["error propagation"]["share of an error"]
    assert np.allclose(shares, [1, 0, 0, 1, 0, 0, 1])


def test_a_bias_that_differs_by_step_is_removed():
    call = "residual(shifted((5, -3, 40)), window_mean)"
    point = forecast(call, history(np.arange(200.0)), ENDS, horizon=3).point
    assert np.allclose(point, ENDS[:, None] + np.arange(3))


def test_one_corrector_gets_stationary_errors_without_the_start_up():
    data = history(Y, volume=np.arange(200.0))
    forecast("residual(window_mean(window=40), spy)", data, ENDS, horizon=10)
    [(errors, task)] = Spy.fits
    rows = np.arange(40, 150)
    assert (errors.kind, task.horizon) == ("stationary", 10)
    assert np.allclose(errors.y, Y[rows] - np.convolve(Y, np.full(40, 1 / 40), "valid")[:110])
    assert list(errors.dates) == list(data.dates[rows])
    assert np.array_equal(errors.covariates["volume"], rows)


@pytest.mark.parametrize("update", [None, 1])
def test_a_slow_base_forecasts_each_training_row_once(update):
    calls = []

    class Counted(Shifted):
        def predict(self, history, task):
            calls.append(len(history.y))
            return super().predict(history, task)

    parts = member(Counted), called("polynomial")
    block(lambda: Residual(*parts), history(Y), ENDS, update=update)
    assert calls.count(100) == 1
    assert len(calls) < 500


def test_when_too_few_errors_remain_then_the_corrector_is_named():
    problem = outcome("residual(drift, window_mean(window=145))", history(Y), ENDS)
    assert problem.status == "skipped"
    assert problem.reason.startswith("on the base's errors, window_mean: needs 145 rows")


def test_a_member_without_points_is_named():
    assert "direction gives none" in outcome("residual(direction, naive)", history(Y), ENDS).reason


@pytest.mark.parametrize("kind", ["stationary", "level"])
def test_it_beats_its_linear_base_at_every_step(kind):
    y, base = linear_and_not(1300), "polynomial"
    if kind == "level":
        y, base = y.cumsum(), "drift"
    data, ends = history(y, kind), np.arange(1000, 1297)
    ratios = rmse(f"residual({base}, polynomial(4))", data, ends, 2) / rmse(base, data, ends, 2)
    assert (ratios < [0.8, 0.97]).all()


def test_the_test_admits_the_corrector_only_for_non_linear_errors():
    call, ends = "residual(polynomial, polynomial(4), if_nonlinear=True)", np.arange(600, 610)
    linear = history(lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=610)))
    assert fit(call, linear).chosen["corrector"] == "left out"
    assert np.allclose(
        forecast(call, linear, ends).point, forecast("polynomial", linear, ends).point
    )

    mixed = history(linear_and_not(610), "stationary")
    assert fit(call, mixed).chosen["nonlinearity_p"] < 0.001
    always = forecast("residual(polynomial, polynomial(4))", mixed, ends)
    assert np.array_equal(forecast(call, mixed, ends).point, always.point)


def test_a_corrector_of_the_value_reads_the_series_and_the_errors():
    result = forecast("residual(naive, spy(by=2), predicts='value')", history(Y), ENDS)
    [(seen, _)] = Spy.fits
    assert seen.kind == "price"
    assert np.array_equal(seen.y, Y[15:150])
    assert np.allclose(seen.covariates["residual"], np.diff(Y)[14:149])
    assert np.allclose(result.point[:, 0], Y[ENDS - 1] + 2)


@pytest.mark.parametrize("given", [(), "volume", ("volume", "residual")])
def test_a_corrector_with_a_covariates_parameter_is_told_to_read_the_errors(given):
    class Reader(Shifted):
        def __init__(self, covariates=()):
            self.chosen = {"read": covariates}

    reader = bench.Member(bench.ModelSpec("reader", Reader), kwargs={"covariates": given})
    model = Residual(member("naive"), reader, predicts="value")
    model.fit(history(Y), bench.Task())
    assert model.chosen["corrector.read"] == (("volume", "residual") if given else ("residual",))
