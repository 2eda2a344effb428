"""Every row of a table of forecasts is scored, or counted as left out."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
from support import by_model, days, panel, prices, walk

DATA = prices(160)
CLOSES = DATA.set_index("ds")["close"]
QUICK = {"metrics": "rmse"}


def prophet(period="15D", horizon="30D", closes=CLOSES):
    """As its cross_validation cuts: back from the end in calendar days, whatever the weekday."""
    cutoffs = pd.date_range(end=closes.index[-1] - pd.Timedelta(horizon), periods=9, freq=period)
    tables = []
    for cutoff in cutoffs:
        y = closes[(closes.index > cutoff) & (closes.index <= cutoff + pd.Timedelta(horizon))]
        last = closes[:cutoff].iloc[-1]
        tables.append(pd.DataFrame({"ds": y.index, "yhat": last + 1, "y": y, "cutoff": cutoff}))
    return pd.concat(tables, ignore_index=True)


def rolling(cutoffs, horizon, dates=DATA["ds"]):
    """Forecasts from the rows `cutoffs`, as far as `dates` go."""
    pairs = [(at, at + step) for at in cutoffs for step in range(1, horizon + 1)]
    rows = [(dates[at], dates[to], 100.0) for at, to in pairs if to < len(dates)]
    return pd.DataFrame(rows, columns=["cutoff", "ds", "y_hat"])


def notes(run):
    return " ".join(run.record.notes)


def left_out(run):
    return sum(map(int, re.findall(r"Left out (\d+) forecast", notes(run))))


def test_when_cutoffs_are_calendar_days_then_all_origins_are_scored_on_the_steps_they_share():
    table = prophet()
    run, shared = bench.score(table, DATA, **QUICK), table.groupby("cutoff").size().min()
    kept = table.groupby("cutoff").head(shared)
    assert (len(run.origins), run.settings.horizon) == (9, shared)
    assert left_out(run) == len(table) - len(kept) > 0
    assert "the row before" in notes(run)
    errors = {"model": kept["y"] - kept["yhat"], "naive": kept["y"] - (kept["yhat"] - 1)}
    for model, error in errors.items():
        assert by_model(run).loc[model, "rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))


def test_when_a_horizon_is_asked_for_then_the_origins_that_reach_it_are_scored():
    run = bench.score(prophet(), DATA, horizon=22, **QUICK)
    assert len(run.origins) == (prophet().groupby("cutoff").size() == 22).sum() < 9


def test_when_a_holiday_leaves_the_last_origin_the_fewest_steps_then_it_is_still_scored():
    closes = CLOSES.drop(CLOSES.index[-6:-3])
    assert len(bench.score(prophet(closes=closes), closes, **QUICK).origins) == 9


@pytest.mark.parametrize("has_y_cutoff", [False, True])
def test_when_no_dataset_is_given_then_overlapping_origins_show_the_row_before(has_y_cutoff):
    table = prophet()
    if has_y_cutoff:
        table["y_cutoff"] = CLOSES.asof(table["cutoff"]).to_numpy()
    rows = bench.score(table, **QUICK).forecasts
    assert rows["cutoff"].nunique() == 8 + has_y_cutoff
    np.testing.assert_array_equal(rows["y_cutoff"], CLOSES.asof(rows["cutoff"]))


def test_when_the_table_hides_the_rows_before_its_cutoffs_then_no_older_value_stands_in():
    with pytest.raises(bench.InputError, match=r"value is not known.*--dataset"):
        bench.score(prophet(horizon="7D"))


def test_when_the_dataset_lacks_a_cutoffs_row_that_the_model_saw_then_that_origin_is_left_out():
    table = rolling(range(100, 150), 1).assign(y=lambda t: CLOSES[t["ds"]].to_numpy())
    run = bench.score(table, DATA.drop(120), **QUICK)
    assert (len(run.origins), left_out(run)) == (48, 2)


def test_when_the_dataset_has_a_time_of_day_that_the_table_lacks_then_no_day_is_shifted():
    table = rolling(range(100, 150), 1).assign(step=1)
    with pytest.raises(bench.InputError, match="Do its dates match"):
        bench.score(table, DATA.assign(ds=DATA["ds"] + pd.Timedelta(hours=16)))


def test_when_friday_saturday_and_sunday_are_cutoffs_then_fridays_forecasts_are_scored():
    table = prophet(period="1D", horizon="7D")
    table["yhat"] = table["cutoff"].dt.dayofweek
    run = bench.score(table, DATA, **QUICK)
    rows = run.forecasts.query("model == 'model'")
    assert (rows["y_hat"] == rows["cutoff"].dt.dayofweek).all()
    assert left_out(run) == len(table) - len(rows) > 0


@pytest.mark.parametrize(("known", "cause"), [(160, "not yet due"), (150, "lack some")])
def test_when_the_last_origins_are_cut_short_then_the_others_keep_their_horizon(known, cause):
    table = rolling(range(100, known - 1), 5, DATA["ds"][:known])
    run = bench.score(table, DATA, **QUICK)
    assert (run.settings.horizon, left_out(run), cause in notes(run)) == (5, 10, True)


def test_when_no_origin_is_wholly_due_then_the_steps_that_are_due_are_scored():
    run = bench.score(rolling([156], 5, days(200)), DATA, **QUICK)
    assert (run.settings.horizon, left_out(run)) == (3, 2)


def test_when_a_model_or_a_series_has_no_forecast_left_then_the_board_says_so():
    due, late = rolling(range(100, 110), 1), rolling([170], 1, days(200))
    table = pd.concat([due.assign(model="a", unique_id="A"), late.assign(model="b", unique_id="B")])
    run = bench.score(table, panel(A=DATA, B=DATA), **QUICK)
    assert by_model(run).loc["b", "status"] == "failed"
    assert "No forecast of B could be scored" in notes(run)


def test_when_the_forecasts_are_of_two_series_and_the_dataset_is_one_then_it_is_refused():
    with pytest.raises(bench.InputError, match="'A' and 'B', but data is a single series"):
        bench.score(panel(A=rolling([100], 1), B=rolling([100], 1)), DATA)


def test_when_rows_repeat_or_names_are_merged_or_assumed_then_it_says_so():
    table = rolling(range(100, 110), 1).assign(model=["M", *"m" * 9], unique_id="AAPL")
    found = notes(bench.score(pd.concat([table, table.tail(2)]), DATA, **QUICK))
    for text in ("2 exact duplicates", "'M' as 'm'", "AAPL are scored against data"):
        assert text in found


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(1, 4), st.booleans())
def test_when_rows_are_missing_anywhere_then_every_forecast_is_scored_rightly_or_counted(
    seed, horizon, has_dataset
):
    random = np.random.default_rng(seed)
    table = rolling(range(120, 163), horizon, days(170))
    table = table[random.random(len(table)) > 0.03].sample(frac=1, random_state=seed)
    table = table.assign(y_hat=random.normal(100, 1, len(table)), y=table["ds"].map(CLOSES))
    data = DATA[random.random(160) > 0.03] if has_dataset else None
    run = bench.score(table, data, **QUICK)
    rows = run.forecasts.query("model == 'model'")
    assert len(rows) + left_out(run) == len(table)
    given = table.set_index("y_hat").loc[rows["y_hat"]]
    np.testing.assert_array_equal(rows[["ds", "y"]], given[["ds", "y"]])
    np.testing.assert_array_equal(rows["y_cutoff"], CLOSES[rows["cutoff"]])


def test_when_no_dataset_is_given_then_a_missing_value_code_is_no_value():
    y = CLOSES.mask(CLOSES.index == CLOSES.index[130], -99.99)
    table = rolling(range(100, 159), 1).assign(y=lambda t: y[t["ds"]].to_numpy())
    run = bench.score(table, **QUICK)
    assert run.forecasts[["y", "y_cutoff"]].min(axis=None) > 0
    assert "count as missing" in notes(run)


@pytest.mark.parametrize(("split", "is_suspect"), [(101, True), (110, False)])
def test_when_no_dataset_is_given_then_only_a_jump_that_is_scored_is_suspect(split, is_suspect):
    y = CLOSES / np.where(np.arange(160) >= split, 2, 1)
    table = rolling(range(0, 150, 20), 2)
    table = table.assign(y=y[table["ds"]].to_numpy(), y_cutoff=y[table["cutoff"]].to_numpy())
    run = bench.score(table, kind="price", **QUICK)
    assert (run.origins["suspect"].sum(), "jump" in notes(run)) == (is_suspect, is_suspect)


def test_when_returns_come_without_history_then_the_mean_is_no_easy_rival():
    returns = pd.Series(np.diff(np.log(walk(161))), CLOSES.index)
    returns.iloc[0] = 0.05
    table = rolling(range(159), 1).assign(y_hat=0.0, y=returns[1:].to_numpy())
    run = bench.score(table.assign(y_cutoff=returns[:-1].to_numpy()), metrics="rel_rmse")
    assert by_model(run).loc["model", "rel_rmse"] == pytest.approx(1, abs=0.01)


def test_when_the_sample_is_prophets_then_all_its_origins_are_scored(real_data):
    cases = real_data / "cases"
    run = bench.score(cases / "calendar_cutoffs_30d.csv", cases / "prices_for_score.csv")
    assert (len(run.origins), run.settings.horizon, left_out(run)) == (20, 20, 29)
