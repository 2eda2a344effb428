import numpy as np
import pytest
from hybrid_members import Spy, fit, forecast, outcome
from hypothesis import given, strategies as st
from scipy import special, stats

from bench.core.contract import QUANTILES
from support import history, walk

Y = walk(200)
ENDS = np.arange(150, 160)


def test_log_maps_points_and_quantiles_back_and_keeps_p_up():
    result = forecast("log(full(0.1, p_up=0.7))", history(Y), ENDS, horizon=2)
    last = Y[ENDS - 1, None]
    assert np.allclose(result.point, last * np.exp(0.1))
    assert np.allclose(result.quantiles, last[..., None] * np.exp(np.array(QUANTILES) - 0.4))
    assert (result.p_up == 0.7).all()
    assert list(forecast("log(direction)", history(Y), ENDS).parts()) == ["p_up"]


def test_the_model_sees_logarithms_and_no_price():
    fit("log(spy)", history(Y))
    assert np.allclose(Spy.fits[0][0].y, np.log(Y))
    assert Spy.fits[0][0].kind == "level"


@given(st.floats(0, 2), st.floats(1e-9, 1e12))
def test_no_change_is_exactly_the_last_value(power, unit):
    point = forecast(f"boxcox(naive, power={power})", history(Y * unit), [150]).point
    assert point[0, 0] == Y[149] * unit


def test_it_is_scipys_box_cox_on_a_stationary_series():
    y = np.random.default_rng(0).normal(10, 2, 500) ** 2
    transformed, power = stats.boxcox(y[:400])
    data = history(y, "stationary")
    assert fit("boxcox(naive)", history(y[:400], "stationary")).chosen["power"] == round(power, 4)
    expected = special.inv_boxcox(transformed[-20:].mean(), power)
    assert forecast("boxcox(window_mean)", data, [400]).point[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_the_power_that_evens_out_a_walks_changes_is_found(power):
    even = np.random.default_rng(0).normal(0.002, 0.01, 3000).cumsum()
    found = fit("boxcox(naive)", history(special.inv_boxcox(even, power))).chosen["power"]
    assert found == pytest.approx(power, abs=0.08)


def test_a_forecast_below_the_transforms_range_is_zero():
    assert forecast("boxcox(shifted(-5), power=0.5)", history(Y), [150]).point[0, 0] == 0


@pytest.mark.parametrize("call", ["log(drift)", "boxcox(drift)"])
@pytest.mark.parametrize("row", [20, 157])
def test_a_value_that_is_not_positive_is_named_in_training_and_later(call, row):
    data = history(np.where(np.arange(200) == row, -37.6, Y))
    problem = outcome(call, data, ENDS)
    assert problem.status == "skipped"
    assert f"test is -37.6 on {data.dates[row].date()}" in problem.reason
