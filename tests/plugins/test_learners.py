import numpy as np
import pandas as pd
import pytest

import bench
from support import block, dataset, fitted, history, ohlcv, rel_rmse, walk

NETS = ["lstm", "rnn", "tcn", "cnn"]
LEARNERS = [*NETS, "linear", "arima_lstm", "sarima_lstm"]
LAST_THOUSAND = np.arange(4000, 5000)


def score(call, name):
    y = dataset(name).series[0].y
    return rel_rmse(block(call, history(y), LAST_THOUSAND, season=5), y, LAST_THOUSAND)


@pytest.mark.parametrize("call", [*LEARNERS, "residual(naive, lstm)"])
def test_a_learner_finds_the_autocorrelation_and_nothing_in_noise(call):
    assert score(call, "ar1") < 0.98
    assert score(call, "random_walk") > 0.99


@pytest.mark.parametrize("net", NETS)
def test_a_net_that_has_learned_nothing_fails_that_bar(net):
    assert score(f"{net}(steps=1, learning_rate=1e-9)", "ar1") > 0.98


@pytest.mark.parametrize("call", [*NETS, "linear"])
def test_at_a_long_horizon_step_one_still_uses_the_newest_row(call):
    y, ends = walk(1500, autocorrelation=0.7), np.arange(1200, 1490)
    forecast = block(call, history(y), ends, horizon=10)
    assert rel_rmse(forecast, y, ends, step=1) < 0.8  # the best possible is 0.71
    assert rel_rmse(forecast, y, ends, step=2) < 0.9  # and 0.76


@pytest.mark.parametrize("call", ["linear", "tcn(steps=5)", "cnn(steps=30)"])
def test_one_negative_print_does_not_make_a_learner_explode(call):
    y = np.where(np.arange(400) == 385, -37.0, walk(400, autocorrelation=0.3))
    ends = np.arange(387, 400)
    assert (
        np.abs(
            block(call, history(y), [370, *ends], horizon=3).point[1:] / y[ends - 1, None] - 1
        ).max()
        < 0.3
    )


def test_linear_equals_least_squares_on_log_returns():
    y = walk(300, autocorrelation=0.4)
    returns = np.diff(np.log(y))
    design = np.column_stack([np.ones(297), returns[:-2], returns[1:-1]])
    weights = np.linalg.lstsq(design[:247], returns[2:249])[0]
    first = weights @ [1, returns[-2], returns[-1]]
    second = weights @ [1, returns[-1], first]
    forecast = block("linear(window=2)", history(y), [250, 300], horizon=2)
    assert np.allclose(forecast.point[1], y[-1] * np.exp([first, first + second]), rtol=1e-10)


@pytest.mark.parametrize("net", ["lstm", "rnn"])
def test_a_recurrent_net_gives_what_the_librarys_predict_gives(net):
    model = fitted(f"{net}(steps=20, window=12, layers=2)", history(walk(200)))
    recent = np.random.default_rng(0).normal(size=(4, 12))
    frame = pd.DataFrame(
        {"unique_id": np.repeat(range(4), 12), "ds": [*range(12)] * 4, "y": recent.ravel()}
    )
    theirs = model._trained.predict(frame, h=3).iloc[:, -1].to_numpy().reshape(4, 3)
    assert np.allclose(model.extend(recent, 3), theirs, atol=1e-5)


SHARED = [
    "window=9",
    "steps=30",
    "batch_size=8",
    "learning_rate=0.02",
    "dropout=0.3",
    "patience=None",
]
OWN = {"lstm": ["hidden=5", "layers=2"], "tcn": ["filters=3"], "cnn": ["filters=3", "layers=1"]}


@pytest.mark.parametrize("net", OWN)
def test_every_parameter_changes_the_forecast(net):
    def forecast(change):
        arguments = {"steps": "steps=8", change.partition("=")[0]: change}
        return block(f"{net}({', '.join(arguments.values())})", history(walk(200)), [200]).point

    unchanged = forecast("steps=8")
    assert [change for change in SHARED + OWN[net] if forecast(change) == unchanged] == []


@pytest.mark.parametrize("net", ["lstm", "tcn", "cnn"])
def test_training_stops_early_and_keeps_the_best_weights(net, monkeypatch):
    losses = iter([2.0, 1.0, 3.0, 4.0])  # a fifth check would raise
    record = bench.EarlyStopping.should_stop

    def forecast(steps):
        return block(f"{net}(steps={steps}, patience=2, window=8)", history(walk(200)), [200])

    with monkeypatch.context() as patched:
        patched.setattr(
            bench.EarlyStopping, "should_stop", lambda self, _, n: record(self, next(losses), n)
        )
        stopped = forecast(1000)
    monkeypatch.setattr(bench.EarlyStopping, "should_stop", lambda *_: False)
    assert np.array_equal(stopped.point, forecast(50).point)


@pytest.mark.parametrize("column", ["open", "high", "low", "volume"])
def test_the_cnn_learns_from_each_market_column(column):
    y, ends = walk(1500), np.arange(1200, 1499)
    covariates = ohlcv(y)
    rises = np.append(np.diff(y) > 0, False)
    covariates[column] = covariates[column] * np.where(rises, 1.03, 1)
    if column == "volume":
        covariates[column] = np.cumprod(np.where(rises, 1.1, 1 / 1.1))
    forecast = block("cnn", history(y, **covariates), ends)
    assert rel_rmse(forecast, y, ends) < 0.8
    assert np.mean((forecast.p_up[:, 0] > 0.5) == rises[ends - 1]) > 0.9


def test_the_cnn_gains_nothing_from_a_covariate_equal_to_the_same_days_target():
    y, ends = walk(1500), np.arange(1200, 1499)
    forecast = block("cnn", history(y, close=y * 2, high=y + 1), ends)
    assert rel_rmse(forecast, y, ends) > 0.98
    assert 0.4 < forecast.p_up.mean() < 0.6


@pytest.mark.parametrize("net", ["lstm", "tcn", "cnn"])
def test_the_steps_after_the_last_regular_check_are_validated_too(net, monkeypatch):
    checks = []
    monkeypatch.setattr(bench.EarlyStopping, "should_stop", lambda _, loss, __: checks.append(loss))
    block(f"{net}(steps=60, window=8)", history(walk(200)), [200])
    assert len(checks) == 3
