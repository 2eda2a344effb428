import numpy as np
import pytest

import bench
from bench_hybrids.residual import Residual
from faulty_plugin import Last
from support import block, history, member, walk

Y = walk(200)
ENDS = np.arange(150, 190)


def hybrid(base, corrector):
    return lambda: Residual(member(base), member(corrector))


@pytest.mark.parametrize("model", ["naive", Last])
def test_step_k_is_corrected_with_the_bases_k_step_error(model):
    """Naive's last k-step error is y[t] - y[t-k], and a naive corrector repeats it."""
    point = block(hybrid(model, model), history(Y), ENDS, horizon=3).point
    for step in (1, 2, 3):
        assert np.allclose(point[:, step - 1], 2 * Y[ENDS - 1] - Y[ENDS - 1 - step])


def test_a_bias_that_differs_by_step_is_removed():
    class Biased(Last):
        def predict(self, history, task):
            return bench.Forecast(point=history.y[-1] + np.array([5.0, -3.0, 40.0]))

    point = block(hybrid(Biased, "window_mean"), history(np.arange(200.0)), ENDS, horizon=3).point
    assert np.allclose(point, ENDS[:, None] + np.arange(3))


def test_the_corrector_gets_stationary_errors_without_the_start_up():
    fits = []

    class Spy(Last):
        def fit(self, history, task):
            fits.append((history, task))

    data = history(Y, volume=np.arange(200.0))
    block(hybrid("window_mean(window=40)", Spy), data, ENDS, horizon=2)
    means = np.convolve(Y, np.full(40, 1 / 40), "valid")
    assert [task.horizon for _, task in fits] == [1, 2]
    for step, (errors, _) in enumerate(fits, 1):
        rows = np.arange(39 + step, 150)
        assert errors.kind == "stationary"
        assert np.allclose(errors.y, Y[rows] - means[: len(rows)])
        assert list(errors.dates) == list(data.dates[rows])
        assert np.array_equal(errors.covariates["volume"], rows)


def test_a_slow_base_forecasts_each_training_row_once():
    calls = []

    class Counted(Last):
        def predict(self, history, task):
            calls.append(len(history.y))
            return super().predict(history, task)

    block(hybrid(Counted, "naive"), history(Y), ENDS)
    assert calls.count(100) == 1


@pytest.mark.parametrize(
    "call",
    [
        "residual(residual(drift, linear), window_mean)",
        "residual(theta, residual(naive, arima(order=(1,0,0))))",
        "residual(linear, cnn(steps=5))",
        "residual(cnn(steps=5), auto_ets)",
    ],
)
def test_any_two_models_combine_and_hybrids_nest(call):
    outcome = block(call, history(walk(300)), np.arange(270, 290), horizon=2, season=5)
    assert isinstance(outcome, bench.Forecast), outcome


def test_when_too_few_errors_remain_then_the_corrector_is_named():
    problem = block("residual(drift, window_mean(window=145))", history(Y), ENDS)
    assert problem.status == "skipped"
    assert problem.reason.startswith("on the base's errors, window_mean needs 145 rows")


def test_a_net_corrects_what_a_linear_base_cannot():
    generator, y = np.random.default_rng(0), np.zeros(1500)
    for row in range(1, 1500):
        y[row] = 1.5 - 0.9 * abs(y[row - 1]) + generator.normal(0, 1)
    data, ends = history(y, "stationary"), np.arange(1200, 1500)
    base, corrected = (
        np.std(block(call, data, ends).point[:, 0] - y[ends])
        for call in (
            "arima(order=(1,0,0))",
            "arima_lstm(base=arima(order=(1,0,0)), corrector=lstm(window=5))",
        )
    )
    assert corrected < 0.95 * base
