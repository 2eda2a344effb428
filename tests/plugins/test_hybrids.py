"""What holds for every composite, and the presets with their real members."""

from dataclasses import replace

import numpy as np
import pytest
from hybrid_members import Spy, called, fit, forecast, linear_and_not, outcome, rmse

import bench
from bench.backtest.adapter import predict_each
from support import history, walk

Y = walk(260, autocorrelation=0.3)
ENDS = np.array([220, 221, 222, 230, 231, 250])
CALLS = [
    "residual(polynomial, polynomial(2))",
    "residual(drift, polynomial, predicts='value')",
    "residual(polynomial, calendar_tree(evidence=0))",
    "residual(residual(polynomial, window_mean(30)), residual(naive, polynomial))",
    "ensemble(polynomial, full(1), drift, method='median')",
    "ensemble(polynomial, full(1), method='weighted')",
    "ensemble(polynomial, window_mean, method='stacking', refit=False)",
    "boosted(polynomial, rounds=3)",
    "tuned(polynomial, degree=[1, 2])",
    "log(polynomial)",
    "boxcox(residual(ensemble(drift, polynomial), boosted(polynomial, rounds=2)))",
    "residual(boosted(log(tuned(polynomial, degree=[1, 2])), rounds=2), window_mean)",
    "tuned(residual(drift, naive), corrector=[naive, polynomial(degree=2)])",
]


@pytest.mark.parametrize("call", CALLS)
def test_the_fast_path_is_predict_and_the_future_changes_nothing(call):
    data, task = history(Y), bench.Task(horizon=3)
    model = fit(call, bench.until(data, 220, 3), horizon=3)
    fast = bench.roll(model, data, ENDS, task).point
    assert np.allclose(
        fast, predict_each(model.predict, data, ENDS, task).point, rtol=1e-11, atol=0
    )

    other = replace(data, y=np.where(np.arange(260) < ENDS[3], Y, 0.9 * Y))
    changed = bench.roll(model, other, ENDS, task).point
    assert np.array_equal(changed[:4], fast[:4])
    assert not np.allclose(changed[4:], fast[4:])


@pytest.mark.parametrize("call", CALLS[:-1])
def test_updates_reach_the_members(call):
    ends = np.arange(220, 236)
    fixed = forecast(call, history(Y), ends, horizon=2).point
    for every in (1, 8):
        updated = forecast(call, history(Y), ends, horizon=2, update=every).point
        assert np.allclose(updated[:every], fixed[:every], rtol=1e-11, atol=0)
        assert not np.allclose(updated[every:], fixed[every:], rtol=1e-9, atol=0)


@pytest.mark.parametrize("call", ["residual(shifted, full)", "log(ensemble(shifted, full))"])
def test_when_no_member_updates_then_the_composite_says_so(call):
    assert not fit(call, history(Y)).can_update


@pytest.mark.filterwarnings("ignore:Polyfit")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("rows", [2, 9, 14])
def test_a_short_history_gives_forecasts_or_a_reason(call, rows):
    result = outcome(call, history(Y), [rows], horizon=3)
    assert isinstance(result, bench.Forecast) or "rows of history" in result.reason


AWKWARD = {
    "flat": history(np.full(260, 5.0)),
    "tiny": history(Y * 1e-9),
    "huge": history(Y * 1e12),
    "negative": history(Y - Y.mean(), "level"),
    "turns negative": history(np.where(np.arange(260) == 221, -37.0, Y)),
    "returns": history(np.diff(np.log(Y)), "stationary"),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gives_forecasts(name):
    for call in (
        "residual(drift, calendar_tree, if_nonlinear=True)",
        "residual(window_mean, calendar_tree)",
        "ensemble(naive, drift, window_mean, method='stacking')",
        "boosted(calendar_tree, rounds=3)",
        "tuned(window_mean, window=(1, 30), trials=6, search='evolution')",
    ):
        y = AWKWARD[name].y
        point = forecast(call, AWKWARD[name], ENDS, horizon=3).point
        assert np.abs(point).max() < 3 * np.abs(y).max()


def test_members_get_different_seeds_at_any_depth():
    seeds = []
    for seed in (0, 1):
        fit("ensemble(spy, residual(spy, spy), ensemble(spy, spy))", history(Y), seed=seed)
        seeds += [task.seed for _, task in Spy.fits]
    assert len(set(seeds)) == 10


def test_choices_and_details_are_passed_on_under_the_members_roles():
    model = fit("boxcox(residual(polynomial, ensemble(polynomial, polynomial(2))))", history(Y))
    assert list(model.chosen)[:2] == ["power", "base.rows"]
    assert model.chosen["corrector.polynomial_2.rows"] == 260 - 26
    details = model.details()
    assert details.facts["corrector.polynomial_2.degree"] == 2
    assert len(details.tables["base.fit"]["value"]) == 2
    assert details.estimated == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("ensemble(drift)", "two or more models"),
        ("ensemble([drift, naive])", "two or more models"),
        ("ensemble(drift, 'naive')", "two or more models"),
        ("ensemble(drift, naive, method='best')", "'weighted' or 'stacking'"),
        ("boosted(drift)", "drift does not"),
        ("boosted(log(drift))", "takes sample weights"),
        ("tuned(window_mean)", "needs a parameter to search"),
        ("tuned(window_mean, windw=[1, 2])", "Did you mean 'window'"),
        ("tuned(window_mean, window=[5, 0])", "window=0 is not valid"),
        ("tuned(window_mean, window=(1, 2.5))", "window=2.5 is not valid"),
        ("tuned(window_mean, window=(1.0, 9.0))", "valid integer"),
        ("tuned(window_mean, window=5)", "nothing to search"),
        ("tuned(window_mean, window=[])", "nothing to search"),
        ("tuned(window_mean, window=(1, 2, 3))", "nothing to search"),
        ("tuned(window_mean, window=(9, 2))", "must rise"),
        ("tuned(shifted, by=(0, 1, 'log'))", "above zero"),
        ("boxcox(drift, power=3)", "power=3 is not valid"),
    ],
)
def test_a_bad_call_is_refused_before_any_fit(call, message):
    with pytest.raises(bench.InputError, match=message):
        called(call)()


MIXED, LATER = history(linear_and_not(1500), "stationary"), np.arange(1200, 1498)
LINEAR = "arima(order=(1,0,1))"


@pytest.mark.parametrize(
    "call",
    [
        f"arima_lstm(base={LINEAR}, corrector=lstm(window=5, steps=200))",
        f"sarima_lstm_value(base={LINEAR}, corrector=lstm(window=5, steps=200))",
        "weighted_ensemble",
        "stacked_lstm",
        "adaboost_lstm(model=lstm(window=5, steps=150), rounds=3)",
    ],
)
def test_each_preset_beats_a_linear_model_on_a_partly_non_linear_series(call):
    ratios = rmse(call, MIXED, LATER, 2) / rmse(LINEAR, MIXED, LATER, 2)
    assert ratios[0] < 0.8
    assert ratios[1] < 0.97


@pytest.mark.parametrize(("preset", "swing"), [("sarima_lstm", 2), ("sarima_lstm_value", 0)])
def test_the_seasonal_presets_beat_sarima_with_their_defaults(preset, swing):
    """A net that forecasts the value would have to learn a season again, so it gets none."""
    data = history(100 + MIXED.y.cumsum() + swing * np.resize([0, 1, 3, 1, -2], 1500), "level")
    hybrid, base = (rmse(call, data, LATER, 2, season=5) for call in (preset, "sarima"))
    assert (hybrid < 0.95 * base).all()
