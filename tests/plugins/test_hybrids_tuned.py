import logging

import numpy as np
import pytest
from hybrid_members import Spy, fit, forecast, linear_and_not, outcome, rmse
from hypothesis import given, strategies as st

from bench_hybrids.search import Dimension
from support import history

LINE = history(np.arange(100.0), "level")
SEARCHES = pytest.mark.parametrize("search", ["tpe", "evolution"])


def test_a_small_grid_is_tried_in_full_and_the_best_is_fitted_on_all_rows():
    model = fit("tuned(spy, by=[3, 0, 1.5])", LINE)
    assert [len(seen.y) for seen, _ in Spy.fits] == [80, 80, 80, 100]
    assert model.chosen == {"by": 1.5}
    table = model.details().tables["candidates tuned"]
    assert table == {"by": [1.5, 0, 3], "validation loss": [0.25, 1, 4]}


@SEARCHES
def test_a_range_is_searched_silently_within_the_budget_and_by_the_seed(search, capfd, caplog):
    call = f"tuned(spy, by=(-20.0, 20.0), trials=40, search={search!r})"
    with caplog.at_level(logging.INFO):
        first, again, other = (fit(call, LINE, seed=seed).chosen["by"] for seed in (1, 1, 2))
    assert len(Spy.fits) == 41
    assert first == again != other
    assert np.allclose([first, other], 1, atol=0.5)
    assert not any(capfd.readouterr())


@SEARCHES
def test_choices_and_whole_numbers_are_searched_together(search):
    call = f"tuned(full, by=(1, 64, 'log'), p_up=[0.1, 0.2], trials=15, search={search!r})"
    table = fit(call, LINE).details().tables["candidates tuned"]
    assert len(set(zip(table["by"], table["p_up"], strict=True))) == len(table["by"]) > 8
    assert all(type(by) is int and 1 <= by <= 64 for by in table["by"])
    assert table["by"][0] <= 2


@given(st.integers(1, 50), st.integers(1, 1000), st.booleans(), st.booleans(), st.floats(0, 1))
def test_evolution_stays_inside_a_range(low, width, whole, log, share):
    dimension = Dimension("x", low, low + width, whole, log)
    assert dimension.at(0) == low <= dimension.at(share) <= low + width
    assert dimension.at(1) == pytest.approx(low + width)


@pytest.mark.parametrize("options", ["", ", trials=4", ", trials=5, search='evolution'"])
def test_a_candidate_that_declines_is_passed_over(options):
    call = f"tuned(window_mean, window=[90, 95, 99, 2, 3, 4]{options})"
    assert fit(call, LINE).chosen["window"] < 5


@pytest.mark.parametrize("options", ["", ", trials=4", ", trials=6, search='evolution'"])
def test_when_all_candidates_decline_then_the_reason_is_given(options):
    problem = outcome(f"tuned(window_mean, window=(85, 95){options})", LINE, [99])
    assert problem.status == "skipped"
    assert "before the validation tail, window_mean: needs" in problem.reason


def test_a_direction_is_tuned_by_its_brier_score():
    assert fit("tuned(direction, p_up=[0.2, 0.9, 0.5])", LINE).chosen == {"p_up": 0.9}


def test_models_can_be_the_choices():
    model = fit(
        "tuned(residual(drift, naive), corrector=[shifted(1), window_mean(window=3)])", LINE
    )
    assert model.chosen == {"corrector": "window_mean(window=3)"}


def test_it_beats_its_linear_candidate_at_every_step():
    data, ends = history(linear_and_not(1200), "stationary"), np.arange(1000, 1198)
    tuned = rmse("tuned(polynomial, degree=(1, 5))", data, ends, 2)
    assert (tuned < 0.95 * rmse("polynomial", data, ends, 2)).all()


def test_every_part_of_the_forecast_is_passed_on():
    assert len(forecast("tuned(full, by=[0, 1])", LINE, [90]).parts()) == 3


def test_a_brier_score_is_never_compared_with_a_squared_error():
    call = "tuned(residual(naive, naive, predicts='value'), corrector=[full, direction])"
    assert "cannot be compared" in outcome(call, LINE, [90]).reason
