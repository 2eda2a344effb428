import numpy as np
import pytest
from hybrid_members import Spy, fit, forecast, linear_and_not, outcome, rmse
from hypothesis import given, strategies as st

import bench
from support import history, walk

Y = walk(200)
ENDS = np.arange(150, 160)
LINE = history(np.arange(200.0), "level")


@pytest.mark.parametrize(("method", "shift", "p_up"), [("mean", 3, 0.4), ("median", 1, 0.2)])
def test_mean_and_median_join_every_part(method, shift, p_up):
    call = f"ensemble(full(0, 0.1), full(1, 0.2), full(8, 0.9), method={method!r})"
    result = forecast(call, history(Y), ENDS, horizon=2)
    assert np.allclose(result.point, Y[ENDS - 1, None] + shift)
    assert np.allclose(result.quantiles[..., 1], result.point - 0.4)
    assert np.allclose(result.p_up, p_up)


def test_only_parts_that_all_members_give_are_kept():
    assert list(forecast("ensemble(full, naive)", LINE, ENDS).parts()) == ["point"]
    assert list(forecast("ensemble(full, direction)", LINE, ENDS).parts()) == ["p_up"]
    assert outcome("ensemble(naive, direction)", LINE, ENDS).status == "skipped"
    assert "point" in outcome("ensemble(full, direction, method='stacking')", LINE, ENDS).reason


def test_weights_are_inverse_squared_errors_for_each_step():
    """The members miss step 1 by 1 and 2, and step 2 by 3 and 1."""
    call = "ensemble(shifted((2, 5)), shifted((3, 3)), method='weighted')"
    point = forecast(call, LINE, ENDS, horizon=2).point
    assert np.allclose(point - (ENDS[:, None] - 1), [0.8 * 2 + 0.2 * 3, 0.1 * 5 + 0.9 * 3])
    assert fit(call, LINE, horizon=2).chosen == {"shifted_1.weight": 0.45, "shifted_2.weight": 0.55}


def test_a_member_without_error_gets_all_the_weight():
    chosen = fit("ensemble(naive, drift, method='weighted')", LINE).chosen
    assert chosen == {"naive.weight": 0, "drift.weight": 1}


def test_directions_are_weighted_by_their_brier_scores():
    call = "ensemble(direction(p_up=0.9), direction(p_up=0.8), method='weighted')"
    assert np.allclose(forecast(call, LINE, ENDS).p_up, 0.8 * 0.9 + 0.2 * 0.8)


@given(st.lists(st.floats(-5, 5), min_size=2, max_size=4))
def test_weights_are_positive_and_sum_to_one(shifts):
    members = ", ".join(f"shifted({shift})" for shift in shifts)
    model = fit(f"ensemble({members}, method='weighted')", history(Y[:40]), horizon=2)
    _, *weights = model.details().tables["weights"].values()
    assert np.min(weights) > 0
    assert np.allclose(np.sum(weights, axis=0), 1)


@pytest.mark.parametrize(("refit", "rows"), [(True, [118, 150]), (False, [118])])
def test_weights_come_from_rows_that_the_members_were_not_fitted_on(refit, rows):
    forecast(f"ensemble(spy, naive, method='weighted', refit={refit})", LINE, ENDS, horizon=3)
    assert [len(seen.y) for seen, _ in Spy.fits] == rows


def test_stacking_reaches_beyond_its_members_and_moves_the_quantiles_along():
    data = history(np.arange(2000.0), "level")
    result = forecast("ensemble(full(2), full(3), method='stacking')", data, [1990])
    assert result.point[0, 0] == pytest.approx(1990, abs=0.01)
    assert result.quantiles[0, 0, 5] == pytest.approx(result.point[0, 0])


def test_stacking_on_prices_does_not_learn_their_level():
    """Later prices are ten times those in training, and the forecast moves are too."""
    y, task = walk(600, autocorrelation=0.4), bench.Task(horizon=2)
    model = fit("ensemble(naive, residual(naive, naive), method='stacking')", history(y), horizon=2)
    scaled = model.predict(history(10 * y), task).point
    assert np.allclose(scaled, 10 * model.predict(history(y), task).point)


def test_stacking_finds_the_share_of_a_move_that_recurs():
    data = history(walk(3000, autocorrelation=0.2))
    chosen = fit("ensemble(naive, residual(naive, naive), method='stacking')", data).chosen
    assert chosen["residual.weight"] == pytest.approx(0.2, abs=0.08)


@pytest.mark.parametrize("method", ["mean", "weighted", "stacking"])
def test_it_beats_its_linear_member_at_every_step(method):
    data, ends = history(linear_and_not(1200), "stationary"), np.arange(1000, 1198)
    joined = rmse(f"ensemble(polynomial, polynomial(4), method={method!r})", data, ends, 2)
    assert (joined < 0.95 * rmse("polynomial", data, ends, 2)).all()
