"""The wrappers against the libraries called directly, and any of their classes by name."""

import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

import bench
from support import block, fitted, history, member, rel_rmse, walk, write

Y = walk(300, autocorrelation=0.4)
RETURNS = np.diff(np.log(Y))
SIGNAL = np.random.default_rng(1).normal(size=300)
DATA = history(Y, signal=SIGNAL)


def windows(model, channels):
    return np.random.default_rng(0).normal(size=(4, model.window, channels)).astype(np.float32)


def test_linear_equals_least_squares_on_log_returns():
    from statsmodels.tsa.ar_model import AutoReg

    theirs, model = AutoReg(RETURNS, 2).fit(), fitted("linear(window=2)", DATA)
    expected = Y[-1] * np.exp(theirs.forecast(3).cumsum())
    assert model.predict(DATA, bench.Task(horizon=3)).point == pytest.approx(expected, rel=1e-10)
    table = model.details().tables["coefficients"]
    assert table["term"] == ["intercept", "target lag 2", "target lag 1"]
    assert table["coefficient"][:0:-1] == pytest.approx(theirs.params[1:])
    assert table["standard error"][:0:-1] == pytest.approx(theirs.bse[1:], rel=0.01)


def test_var_equals_statsmodels_but_for_its_slight_penalty(monkeypatch):
    from statsmodels.tsa.api import VAR

    monkeypatch.setattr("bench_darts.linear._RIDGE", 1e-12)
    table = np.column_stack([RETURNS, SIGNAL[1:]])
    expected = VAR(table).fit(2).forecast(table, 4)[:, 0]
    points = fitted("var", DATA).predict(DATA, bench.Task(horizon=4)).point
    assert np.diff(np.log([Y[-1], *points])) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("call", "channels"),
    [
        ("lstm(window=12, layers=2, steps=5)", 1),
        ("gru(window=12, steps=5, covariates='signal')", 2),
        ("neuralforecast('MLPMultivariate', hidden_size=8, steps=5, covariates='signal')", 2),
    ],
)
def test_a_neuralforecast_net_gives_what_the_librarys_predict_gives(call, channels):
    from neuralforecast import NeuralForecast

    model = fitted(call, DATA)
    recent = windows(model, channels)
    model.module.scaler = type(model.module.scaler)("identity", dim=1)
    model.module.trainer_kwargs.update(logger=False, enable_progress_bar=False, max_steps=0)
    theirs = NeuralForecast([model.module], freq=1)

    def frame(rows):
        columns = dict(zip(["y", "covariate 1"], rows.T, strict=False))
        return pd.DataFrame({"unique_id": 0, "ds": range(len(rows)), **columns})

    theirs.fit(frame(np.concatenate(recent)))  # no steps: it only learns the frame's layout
    expected = [theirs.predict(frame(window)).iloc[0, -1] for window in recent]
    assert model.step(recent)[:, 0] == pytest.approx(expected, abs=1e-5)


def test_the_tcn_gives_what_the_librarys_predict_gives():
    from darts import TimeSeries
    from darts.models import TCNModel

    model = fitted("tcn(window=12, steps=20)", DATA)
    recent = windows(model, 1)
    quiet = {"enable_progress_bar": False, "accelerator": "cpu", "max_steps": 1}
    theirs = TCNModel(12, 1, num_filters=8, pl_trainer_kwargs=quiet)
    theirs.fit(TimeSeries.from_values(np.concatenate(recent)))
    theirs.model.load_state_dict(model.module.state_dict())
    expected = theirs.predict(3, [TimeSeries.from_values(window) for window in recent])
    assert np.allclose(model.extend(recent, 3), [one.values()[:, 0] for one in expected], atol=1e-5)


def test_a_regressor_gives_what_the_librarys_predict_gives():
    from darts import TimeSeries

    model = fitted(
        "darts('LightGBMModel', window=3, covariates=('a', 'b'))",
        history(Y, a=SIGNAL, b=walk(300, 2)),
    )
    recent = windows(model, 3).astype(float)
    expected = model.model.predict(
        1,
        series=[TimeSeries.from_values(window[:, 0]) for window in recent],
        past_covariates=[TimeSeries.from_values(window[:, 1:]) for window in recent],
    )
    assert model.step(recent).tolist() == [one.values().item() for one in expected]


@pytest.mark.parametrize(
    "call",
    [
        "neuralforecast('NBEATS', mlp_units=[[16, 16]], window=8)",
        "neuralforecast('DLinear', moving_avg_window=3, window=8, learning_rate=0.02)",
        "neuralforecast('DeepAR', lstm_hidden_size=16, window=8, learning_rate=0.005)",
        "neuralforecast('TSMixer', ff_dim=8, revin=False, window=8, learning_rate=0.01)",
        "darts('NBEATSModel', num_stacks=2, layer_widths=16, window=8)",
        "darts('RNNModel', model='GRU', window=8, learning_rate=0.005)",
        "darts('TFTModel', hidden_size=8, window=4, steps=100, learning_rate=0.01)",
        "darts('RandomForestModel', n_estimators=20, max_depth=4, window=3)",
        "darts('ARIMA', p=1)",
    ],
)
def test_a_class_by_name_has_skill_and_is_seeded(call):
    y, ends = walk(1100, seed=1, autocorrelation=0.7), np.arange(1000, 1100)
    first, second = (fitted(call, history(y[:1000]), seed=5) for _ in range(2))
    forecast = bench.roll(first, history(y), ends, bench.Task())
    assert rel_rmse(forecast, y, ends) < 0.87
    again = second.predict(history(y[:1000]), bench.Task()).point
    assert again == pytest.approx(forecast.point[0], rel=1e-6)


def test_a_darts_model_that_cannot_take_new_rows_is_fitted_at_each_origin():
    model = fitted("darts('NaiveDrift')", history(Y[:100]))
    expected = Y[-1] + (Y[-1] - Y[0]) / 299
    assert model.predict(DATA, bench.Task()).point == pytest.approx([expected])


def test_timesnet_forecasts_do_not_depend_on_the_other_windows():
    call = "neuralforecast('TimesNet', hidden_size=4, conv_hidden_size=4, top_k=2, steps=1)"
    model = fitted(call, DATA)
    recent = windows(model, 1)
    assert model.step(recent)[0] == model.step(recent[:1])[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("neuralforecast('AutoLSTM')", "start Ray"),
        ("neuralforecast('TimeLLM')", "downloads"),
        ("neuralforecast('Informer')", "one random sample"),
        ("neuralforecast('nbeat')", "Did you mean 'NBEATS'"),
        ("neuralforecast('MLP', hiden_size=3)", "Did you mean 'hidden_size'"),
        ("neuralforecast('MLP', max_steps=3)", "give `steps` in place of `max_steps`"),
        ("neuralforecast('MLP', scaler_type='robust')", "'scaler_type' cannot be set"),
        ("neuralforecast('MLP', dropout=0.1)", "has no dropout"),
        ("neuralforecast('MLP', steps=0)", "steps=0 is not valid"),
        ("darts('nbeats')", "Did you mean 'NBEATSModel'"),
        ("darts('Chronos2Model')", "downloads weights"),
        ("darts('AutoARIMA')", "use statsforecast"),
        ("darts('VARIMA')", "use var"),
        ("darts('TCNModel', likelihood='gaussian')", "'likelihood' cannot be set"),
        ("darts('TCNModel', save_checkpoints=True)", "no 'save_checkpoints'"),
        ("darts('LightGBMModel', num_leafs=3)", "Did you mean 'num_leaves'"),
        ("darts('LightGBMModel', lags=3)", "give `window`"),
        ("darts('Theta', window=3)", "no 'window'"),
    ],
)
def test_a_call_that_would_go_wrong_is_refused_with_the_reason(call, message):
    with pytest.raises(bench.InputError, match=message):
        member(call)()


@pytest.mark.parametrize("call", ["neuralforecast('AutoNHITS')", "darts(name='TiRexModel')"])
def test_a_refused_class_is_refused_when_the_call_is_read(call):
    with pytest.raises(bench.InputError, match="is refused"):
        member(call)


@pytest.mark.parametrize("call", ["neuralforecast('NLinear'", "darts('RNNModel'"])
def test_a_class_that_reads_no_covariates_declines_them(call):
    with pytest.raises(bench.Decline, match="reads no past covariates"):
        fitted(f"{call}, covariates='signal')", DATA)


def test_a_class_whose_library_is_missing_says_so():
    if find_spec("catboost"):
        pytest.skip("CatBoost is installed")
    with pytest.raises(bench.InputError, match="a library that is not installed"):
        member("darts('CatBoostModel')")()


@pytest.mark.parametrize("call", ["lightgbm", "darts('LightGBMModel')"])
def test_without_the_openmp_runtime_lightgbm_is_skipped_with_the_remedy(call, monkeypatch):
    broken = write("lightgbm.py", "raise OSError('Library not loaded: @rpath/libomp.dylib')")
    monkeypatch.syspath_prepend(broken.parent)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    problem = block(call, DATA, [299])
    assert (problem.status, "brew install libomp" in problem.reason) == ("skipped", True)
