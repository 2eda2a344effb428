"""What every registered model must do, whatever it gives and however it is called."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.backtest.block import Block
from bench.backtest.execution import run_block
from bench.backtest.plan import Span
from bench.registry.parameters import describe
from bench.reports.listings import summary
from support import history, member, ohlcv, registry, rel_rmse, walk

NET = "lstm(window=8, hidden=4)"
BASE = "arima(order=(1,1,0))"
# For the models that need arguments or are slow at their defaults. `quick` sees to the others.
CALLS = {
    "arima": ["arima(order=(1,1,1))"],
    "arima_mc": ["arima_mc(order=(1,1,0), paths=200)"],
    "auto_arima": ["auto_arima(max_p=1, max_q=1)"],
    "auto_sarima": ["auto_sarima(max_p=1, max_q=0, max_seasonal_q=0)"],
    "grid_sarima": ["grid_sarima(d=1, q=0, seasonal_d=0, seasonal_q=0)"],
    "statsforecast": ["statsforecast('Holt')", "statsforecast('RandomWalkWithDrift')"],
    "neuralforecast": ["neuralforecast('MLP', hidden_size=8)"],
    "darts": ["darts('DLinearModel')", "darts('LinearRegressionModel')"],
    "residual": ["residual(theta, linear)"],
    "ensemble": ["ensemble(drift, linear, method='stacking')"],
    "boosted": ["boosted(linear, rounds=2)"],
    "tuned": ["tuned(linear, window=(1, 30), trials=2)"],
    "log": ["log(drift)"],
    "boxcox": ["boxcox(linear)"],
    "from_members": ["from_members(linear, index='index')"],
    "arima_lstm": [f"arima_lstm(base={BASE}, corrector={NET})"],
    "sarima_lstm": [f"sarima_lstm(corrector={NET})"],
    "sarima_lstm_value": [f"sarima_lstm_value(corrector={NET})"],
    "adaboost_lstm": [f"adaboost_lstm(model={NET}, rounds=2)"],
}
SPECS = [spec for spec in registry().models if not spec.pretrained_until]
ENDS = np.array([160, 161, 162, 165, 171, 172, 180])
TASK = bench.Task(horizon=3, season=5, seed=11)


def quick(name):
    return CALLS.get(name, [name])


@pytest.fixture(params=[call for spec in SPECS for call in quick(spec.name)])
def call(request, monkeypatch):
    """Every net takes a few steps only, also one inside a preset."""
    optimise = bench.Net.optimise
    monkeypatch.setattr(
        bench.Net, "optimise", lambda *args, **options: optimise(*args, **options | {"steps": 3})
    )
    return request.param


def market(y, kind="price", **covariates):
    """With a covariate that equals the same day's target."""
    columns = ohlcv(np.abs(y) + 1e-9) | {"close": y} | covariates
    return replace(history(y, kind, **columns), name="index")


Y = walk(260, seed=1)
DATA = market(Y)


def reading_covariates(call):
    """The call, told to read the target's copy if it can be told."""
    parsed = member(call)
    if "covariates" not in signature(parsed):
        return parsed
    return bench.Member(parsed.spec, parsed.args, parsed.kwargs | {"covariates": ["close", "low"]})


def signature(parsed):
    return {parameter.name: parameter for parameter in describe(parsed.factory())}


def block_for(call, data, ends):
    """A model for panels alone gets a member beside the series."""
    span = Span(data, 0, np.asarray(ends))
    work = Block.of(span)
    if hasattr(member(call).factory(), "predict_panel"):
        other = Span(replace(data, name="member", y=2 * data.y), 0, span.ends[:0])
        work = replace(work, spans=(span, other), pooled=True)
    return work


def outcome(call, data=DATA, ends=ENDS, update=None, **changes):
    work = block_for(call, data, ends)
    return run_block(reading_covariates(call), work, replace(TASK, **changes), update).outcome


def forecast(*args, **options):
    """The block has checked shapes and values, and `predict_many` against `predict`."""
    result = outcome(*args, **options)
    assert isinstance(result, bench.Forecast), result
    return result


def same(first, second):
    return all(np.array_equal(part, second.parts()[name]) for name, part in first.parts().items())


def test_when_all_after_a_cutoff_is_multiplied_then_no_forecast_up_to_it_changes(call):
    # The target day itself is disturbed too: a filter's fitted value can hold part of it.
    factor = np.where(np.arange(len(Y)) < ENDS[3], 1, 1000 + 100 * (np.arange(len(Y)) % 2))
    covariates = {name: values * factor for name, values in DATA.covariates.items()}
    real = forecast(call)
    changed = forecast(call, replace(DATA, y=Y * factor, covariates=covariates))
    assert same(real[:4], changed[:4])
    assert not same(real[4:], changed[4:])
    assert not list(Path().iterdir())


def test_when_a_covariate_is_the_same_days_target_then_no_model_gains(call):
    ends = np.arange(160, 257)
    result = forecast(call, ends=ends, update=50)
    if result.point is not None:
        assert rel_rmse(result, Y, ends) > 0.95
        assert np.abs(result.point / Y[ends - 1, None] - 1).max() < 0.3
    if result.p_up is not None:
        assert np.mean((result.p_up[:, 0] > 0.5) == (Y[ends] > Y[ends - 1])) < 0.7


def test_when_a_model_does_not_use_a_column_then_it_does_not_read_it(call):
    """A win is doubted if the model read a column of unknown timing."""
    work = block_for(call, market(Y, signal=walk(260, seed=2)), ENDS)
    result = run_block(member(call), work, TASK, 4)
    assert isinstance(result.outcome, bench.Forecast)
    assert ("signal" in result.columns_read) == (call in ("var", "sarimax"))


def is_learner(spec):
    return isinstance(spec.factory, type) and issubclass(spec.factory, bench.Learner)


@pytest.mark.parametrize("name", [spec.name for spec in SPECS if is_learner(spec)])
def test_when_a_training_windows_targets_change_then_its_scaled_inputs_stay(name):
    model = reading_covariates(name)()
    (scaling,), later = model.scalings([DATA]), np.where(np.arange(len(Y)) < 100, Y, 1.1 * Y)
    before, after = (
        bench.Examples.collect([(data, scaling, 0)], model.window, model.lead(TASK))
        for data in (DATA, market(later))
    )
    before, after = (examples[examples.rows == 100] for examples in (before, after))
    assert np.array_equal(before.inputs, after.inputs)
    assert before.targets != after.targets


AWKWARD = {
    "turns negative": market(np.where(np.arange(260) == 164, -37.0, Y)),
    "tiny, with holes": market(Y * 1e-7, open=0 * Y, low=np.where(np.median(Y) < Y, np.nan, Y)),
    "returns": market(np.diff(np.log(Y)), "stationary"),
}


def test_when_the_data_is_awkward_then_a_model_forecasts_or_says_why_not(call):
    """The audit adds a negative and a constant series."""
    for name, data in AWKWARD.items():
        result = outcome(call, data, ENDS[2:5], horizon=1)
        if not isinstance(result, bench.Forecast):
            assert call.startswith(("log", "boxcox", "from_members")), (name, result)
            assert result.status == "skipped", (name, result)


@pytest.mark.parametrize("rows", [3, 40])
def test_when_the_history_is_short_then_a_model_forecasts_or_asks_for_rows(call, rows):
    result = outcome(call, ends=[rows, rows + 1])
    if not isinstance(result, bench.Forecast):
        assert (result.status, "rows" in result.reason) == ("skipped", True), result


def test_when_a_model_is_audited_then_there_is_neither_finding_nor_note(call):
    checks = bench.audit(call, origins=6).checks
    assert [check for check in checks if check.result not in ("ok", "skipped")] == []


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.name)
def test_when_a_model_is_listed_then_it_and_its_parameters_are_explained(spec):
    assert summary(spec)
    assert spec.source
    assert all(parameter.doc for parameter in signature(member(quick(spec.name)[0])).values())
