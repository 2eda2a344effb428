"""Each learner finds the pattern that it is meant for, and nothing in noise."""

from dataclasses import replace

import numpy as np
import pytest

import bench
from support import block, fitted, history, ohlcv, rel_rmse, walk

NETS = ["lstm", "rnn", "gru", "nhits", "tcn", "bilstm", "cnn_lstm"]
LEARNERS = [*NETS, "mlp", "lightgbm", "linear"]
LAST_THOUSAND = np.arange(4000, 5000)


def forecast(call, data, ends, **task):
    ends = np.asarray(ends)
    model = fitted(call, bench.until(data, ends[0], task.get("horizon", 1)), **task)
    return bench.roll(model, data, ends, bench.Task(**task))


def score(call, y, ends=LAST_THOUSAND, **covariates):
    return rel_rmse(forecast(call, history(y, **covariates), ends), y, ends)


def priced(returns):
    return 100 * np.exp(0.01 * np.cumsum(returns))


def led(rows, lag=1):
    """Prices that follow a signal by `lag` rows, and the signal."""
    signal, noise = np.random.default_rng(3).normal(size=(2, rows))
    return priced(np.roll(signal, lag) + 0.5 * noise), signal


@pytest.mark.parametrize("call", LEARNERS)
def test_a_learner_finds_the_autocorrelation_and_nothing_in_noise(call):
    assert score(call, walk(5000, seed=1, autocorrelation=0.3)) < 0.975  # the best is 0.954
    assert score(call, walk(5000, seed=2)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("net", ["lstm", "nhits", "tcn", "bilstm"])
def test_a_net_that_has_learned_nothing_fails_the_skill_test(net):
    y = walk(5000, seed=1, autocorrelation=0.3)
    assert score(f"{net}(steps=1, learning_rate=1e-9)", y) > 0.98


@pytest.mark.parametrize("call", ["mlp", "lightgbm", "gru(window=5)", "nhits", "cnn_lstm"])
def test_a_nonlinear_learner_finds_what_the_linear_one_cannot(call):
    returns = np.random.default_rng(4).normal(size=2500)
    for row in range(1, 2500):
        returns[row] += 1.2 * min(abs(returns[row - 1]), 2) - 1.1
    y, ends = priced(returns), np.arange(2000, 2500)
    assert score(call, y, ends) < 0.92 * score("linear", y, ends)


@pytest.mark.parametrize("call", ["lstm", "rnn", "gru", "nhits", "tcn", "cnn_lstm", "lightgbm"])
def test_at_a_long_horizon_step_one_still_uses_the_newest_row(call):
    y, ends = walk(1500, autocorrelation=0.7), np.arange(1200, 1490)
    ahead = forecast(call, history(y), ends, horizon=10)
    assert rel_rmse(ahead, y, ends, step=1) < 0.8  # the best possible is 0.71
    assert rel_rmse(ahead, y, ends, step=2) < 0.9  # and 0.76


@pytest.mark.parametrize("call", ["linear(window=1)", "ar(1)"])
@pytest.mark.parametrize("left", [0.77, 0.02])
def test_after_a_crash_a_linear_model_gives_what_its_equation_gives(call, left):
    y = walk(620, autocorrelation=0.3) * np.where(np.arange(620) < 605, 1, left)
    returns, ends = np.diff(np.log(y)), np.arange(600, 620)
    expected = np.polyval(np.polyfit(returns[:598], returns[1:599], 1), returns[ends - 2])
    ours = np.log(forecast(call, history(y), ends).point[:, 0] / y[ends - 1])
    assert np.allclose(ours, expected, rtol=0.01, atol=1e-4)


@pytest.mark.parametrize("call", ["var", "sarimax"])
def test_a_regression_answers_in_proportion_to_a_covariate_of_any_size(call):
    y, signal = led(400)
    model = fitted(call, history(y, signal=signal))

    def answer(last):
        point = model.predict(history(y, signal=np.append(signal[:-1], last)), bench.Task()).point
        return np.log(point[0]) if call == "var" else point[0]

    assert answer(40) - answer(0) == pytest.approx(40 * (answer(1) - answer(0)))


@pytest.mark.parametrize("call", ["var", "sarimax"])
def test_by_default_a_split_in_the_raw_columns_changes_no_forecast(call):
    y, rows, ends = walk(400), np.arange(400), np.arange(300, 400)
    adjusted = {f"adj_{name}": values for name, values in ohlcv(y).items()}

    def points(ratio):
        split = np.where(rows == 100, 2, np.where(rows == 350, ratio, 1.0))
        raw = {name: values / split.cumprod() for name, values in (ohlcv(y) | {"close": y}).items()}
        return forecast(call, history(y, **raw, **adjusted, split=split), ends).point

    assert np.array_equal(points(7), points(1))


@pytest.mark.parametrize("call", ["linear", "tcn(steps=5)", "mlp"])
def test_once_a_negative_price_has_left_the_window_then_forecasts_are_as_without_it(call):
    y, ends = walk(500, autocorrelation=0.3), [370, 386, 387, 499]
    plain = forecast(call, history(y), ends).point
    with_print = forecast(call, history(np.where(np.arange(500) == 385, -37.0, y)), ends).point
    assert np.abs(with_print).max() < 3 * y.max()
    assert with_print[-1] == pytest.approx(plain[-1])


def test_an_lstm_learns_scaled_closes_as_they_are_with_dropout_and_fixed_steps():
    y, ends = 0.5 + 0.5 * np.sin(np.arange(600) / 5), np.arange(500, 600)
    model = fitted("lstm(dropout=0.1, steps=150, patience=None)", history(y[:500], "stationary"))
    points = bench.roll(model, history(y, "stationary"), ends, bench.Task()).point[:, 0]
    assert np.abs(points - y[ends]).mean() < 0.5 * np.abs(np.diff(y)).mean()
    assert model.details().facts["step kept"] == 150


def test_lstm_direction_gives_only_chances_and_they_have_skill_at_each_step():
    y, ends = walk(3000, autocorrelation=0.7), np.arange(2400, 2997)
    chances = forecast("lstm_direction", history(y), ends, horizon=3)
    assert list(chances.parts()) == ["p_up"]
    rose = y[ends[:, None] + np.arange(3)] > y[ends - 1, None]
    assert (((chances.p_up > 0.5) == rose).mean(axis=0) > 0.64).all()


def test_lstm_direction_gives_even_chances_on_noise():
    y = walk(5000, seed=2)
    p_up = forecast("lstm_direction", history(y), LAST_THOUSAND).p_up[:, 0]
    rose = y[LAST_THOUSAND] > y[LAST_THOUSAND - 1]
    assert np.sqrt(np.mean((p_up - rose) ** 2)) == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("name", ["linear", "mlp", "lightgbm", "lstm", "nhits", "tcn", "bilstm"])
def test_a_learner_reads_a_covariate_when_asked_and_needs_none_of_its_future(name):
    (y, signal), ends = led(1500, lag=2), np.arange(1200, 1498)
    call = f"{name}(window=6, covariates=('signal',))"
    ahead = forecast(call, history(y, signal=signal), ends, horizon=3)
    assert rel_rmse(ahead, y, ends, step=1) < 0.6  # about 0.5 is the best
    assert rel_rmse(ahead, y, ends, step=2) < 0.6


def test_a_covariate_is_ignored_unless_it_is_named():
    y, signal = led(400)
    assert score("linear", y, np.arange(300, 400), signal=signal) > 0.97


def test_a_nonstationary_covariate_is_differenced_and_may_have_gaps():
    y, signal = led(1500)
    level = np.where(np.arange(1500) % 50 == 7, np.nan, signal.cumsum())
    level[:100] = np.nan
    call = "linear(window=1, covariates='level')"
    assert score(call, y, np.arange(1200, 1500), level=level) < 0.6


def test_a_persistent_covariate_is_carried_into_later_steps():
    random = np.random.default_rng(5)
    signal = random.normal(size=2000)
    for row in range(1, 2000):
        signal[row] += 0.9 * signal[row - 1]
    y = priced(np.roll(signal, 1) + random.normal(size=2000))
    data, ends = history(y, signal=signal), np.arange(1500, 1995)
    net = forecast("mlp(window=1, covariates='signal')", data, ends, horizon=5)
    exact = forecast("var(window=1)", data, ends, horizon=5)
    assert rel_rmse(net, y, ends, step=5) < 1.03 * rel_rmse(exact, y, ends, step=5) < 0.75


def test_a_covariate_equal_to_the_same_days_target_gives_nothing_away():
    y = walk(5000, seed=2)
    assert score("mlp(covariates=('close', 'high'))", y, close=2 * y, high=y + 1) > 0.99


def test_a_covariate_that_the_data_lacks_is_named_with_the_nearest():
    problem = block("linear(covariates=('volum',))", history(walk(99), **ohlcv(walk(99))), [99])
    assert problem.status == "skipped"
    assert "no covariate 'volum'. Did you mean 'volume'?" in problem.reason


def test_var_finds_a_leading_column_and_nothing_in_market_columns():
    y, signal = led(1500)
    assert score("var", y, np.arange(1200, 1500), signal=signal, **ohlcv(y)) < 0.6
    y = walk(5000, seed=2)
    assert score("var", y, **ohlcv(y)) == pytest.approx(1, abs=0.01)


def test_var_survives_the_day_on_which_nearly_equal_columns_diverge():
    y, ends = walk(1200, seed=6), np.arange(1000, 1200)
    later = np.arange(1200) >= 1000
    gaps = np.random.default_rng(0).normal(size=(2, 1200)) * np.where(later, 0.005, 1e-6)
    columns = {"close": y * (1 + gaps[0]), "open": np.roll(y, 1) * (1 + gaps[1])}
    assert score("var", y, ends, **columns) < 1.02


def test_var_leaves_out_columns_that_add_nothing_and_declines_without_any():
    y = walk(200)
    empty = {"close": y, "open": np.zeros(200), "high": np.full(200, np.nan)}
    assert fitted("var", history(y, **empty, low=y - 1)).chosen == {"covariates": "low"}
    with pytest.raises(bench.Decline, match="needs a covariate that varies"):
        fitted("var", history(y, **empty))


@pytest.mark.parametrize("call", ["linear", "mlp", "lightgbm", "gru(window=5)", "tcn(window=5)"])
def test_weights_decide_which_of_two_regimes_is_learnt(call):
    rising, falling = (np.diff(np.log(walk(1001, 7, sign))) for sign in (0.6, -0.6))
    in_rising = np.arange(2000) // 100 % 2 == 0
    returns = np.empty(2000)
    returns[in_rising], returns[~in_rising] = rising, falling
    data, later = history(priced(100 * returns)), walk(300, 8, 0.6)
    ends = np.arange(20, 300)

    def scored(weights):
        model = fitted(call, replace(data, weights=weights))
        return rel_rmse(bench.roll(model, history(later), ends, bench.Task()), later, ends)

    assert scored(np.where(in_rising, 1e-3, 1e-5)) < 0.87
    assert scored(np.where(in_rising, 0.0, 1.0)) > 1.1
