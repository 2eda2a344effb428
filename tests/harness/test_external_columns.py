"""Every column of a table of forecasts is used, or named as unused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
from bench.commands.score.reading import read_forecasts
from bench.runs.csv_files import write_csv
from support import by_model, prices, registry

DATA = prices(120)
Y, DATES = DATA["close"].to_numpy(), DATA["ds"].to_numpy()
TABLE = pd.DataFrame({"cutoff": DATES[59:-1], "ds": DATES[60:], "y_hat": Y[59:-1] + 0.01})
LOW, HIGH = TABLE["y_hat"] - 0.5, TABLE["y_hat"] + 0.5
COVERAGE = np.mean((Y[60:] >= LOW) & (Y[60:] <= HIGH))


def scored(table):
    """The board's notes, the model's scores, and whether its intervals count as its own."""
    run = bench.score(table, DATA, metrics="coverage_80")
    is_own = "model" in run.record.metadata.own_intervals
    return " ".join(run.record.notes), by_model(run).loc["model"], is_own


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (f"q{float(np.float32(0.1))}", f"q{float(np.float32(0.9))}"),
        ("Q0.10", "Q0.90"),
        (0.1, 0.9),
        ("low_80", "high_80"),
        ("yhat_lower_80", "yhat_upper_80"),
    ],
)
def test_when_a_header_gives_the_level_in_any_spelling_then_the_interval_is_scored(low, high):
    notes, scores, is_own = scored(pd.concat([TABLE, pd.DataFrame({low: LOW, high: HIGH})], axis=1))
    assert (scores["coverage_80"], is_own, notes) == (pytest.approx(COVERAGE), True, "")


@pytest.mark.parametrize(
    ("low", "high"),
    [
        ("model-lo-80.0", "model-hi-80.0"),
        ("model_ql0.1", "model_ql0.9"),
        ("model lo 80", "model.hi.80"),
    ],
)
def test_when_a_header_names_the_model_and_the_level_then_the_interval_is_that_models(low, high):
    table = TABLE.assign(**{low: LOW, high: HIGH}).rename(columns={"y_hat": "model-median"})
    assert scored(table)[1]["coverage_80"] == pytest.approx(COVERAGE)


@pytest.mark.parametrize(
    ("columns", "note"),
    [
        ({"q0.01": LOW, "q0.99": HIGH}, "not used: q0.01 and q0.99. All models are scored on"),
        ({"yhat_lower": LOW, "yhat_upper": HIGH}, "their level: yhat_lower and yhat_upper."),
        ({"q0.1": LOW}, "No built-in metric uses these quantiles of model: q0.1."),
        ({"q0.5": LOW}, "No built-in metric uses these quantiles of model: q0.5."),
        ({"q0.1": LOW.mask(LOW.index == 3), "q0.9": HIGH}, "some forecasts lack them: q0.1."),
        ({f"x{n}": 1 for n in range(7)}, "not used: x0, x1, x2, x3, x4, x5 and x6."),
        ({"{comment}": "text"}, "not used: {comment}."),
        ({"bands": "wide"}, "not used: bands."),
        ({"kind": "level"}, "overrules the column kind"),
    ],
)
def test_when_a_column_is_unused_then_it_is_named_and_the_intervals_are_from_errors(columns, note):
    notes, scores, is_own = scored(TABLE.assign(**columns))
    assert note in notes
    assert (scores["coverage_80"], is_own) == (scored(TABLE)[1]["coverage_80"], False)


def test_when_a_column_of_nixtlas_layout_is_not_used_then_it_is_named():
    table = TABLE.rename(columns={"y_hat": "A"}).assign(**{"A-lo-90": LOW, "q0.01": LOW, "B": "x"})
    run = bench.score(table.reset_index(), DATA, metrics="rmse")
    assert set(run.scores["model"]) == {"A", "naive"}
    assert all(text in repr(run) for text in ("A-lo-90 and q0.01", "numbers: B.", "used: index."))


@pytest.mark.parametrize(
    ("points", "owner"), [(["ets"], "ets"), (["ETS", "ets"], "ETS"), (["ets-median"], "ETS")]
)
def test_when_bounds_spell_their_model_in_another_case_then_they_are_that_models(points, owner):
    columns = dict.fromkeys(points, TABLE["y_hat"]) | {"ETS-lo-80": LOW, "ETS-hi-80": HIGH}
    if len(points) > 1:
        columns["ets"] = columns["ets"] + 1
    run = bench.score(TABLE.drop(columns="y_hat").assign(**columns), DATA, metrics="coverage_80")
    assert (run.ok, len(run.scores)) == (True, len(points) + 1)
    assert run.record.metadata.own_intervals == [owner]
    assert by_model(run).loc[owner, "coverage_80"] == pytest.approx(COVERAGE)


def test_when_quantiles_cross_then_they_are_sorted_and_it_says_so():
    notes, scores, _ = scored(TABLE.assign(**{"q0.1": HIGH, "q0.9": LOW}))
    assert (scores["coverage_80"], "were put in order" in notes) == (pytest.approx(COVERAGE), True)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"q0.1": LOW, "low_80": LOW}, r"two columns for q0\.1: q0\.1 and low_80"),
        ({"cutoff": range(60)}, "both hold dates"),
        ({"cutoff": range(60), "ds": range(1, 61), "y": np.nan}, "give y"),
        ({"kind": "stock"}, "'kind' has 'stock'"),
        ({"kind": ["price", "level"] * 30}, "'kind' has 'level'"),
    ],
)
def test_when_columns_contradict_or_mean_nothing_then_the_table_is_refused(columns, message):
    with pytest.raises(bench.InputError, match=message):
        bench.score(TABLE.assign(**columns), DATA)


def test_when_an_option_describes_a_dataset_and_none_is_given_then_it_is_refused():
    with pytest.raises(bench.InputError, match="--start describes a dataset"):
        bench.score(TABLE.assign(y=Y[60:]), start="2020-04-01")


@settings(max_examples=40)
@given(st.text("=+-@';a1", min_size=1).filter(lambda name: name.strip("-")) | st.just("NA"))
def test_when_a_name_was_escaped_for_spreadsheets_then_it_is_read_as_it_was(name):
    write_csv(TABLE.head(3).assign(unique_id=name, model=name), Path("table.csv"))
    rows = read_forecasts("table.csv", bench.Layout(), registry(), [])[1]
    assert {*rows["unique_id"], *rows["model"]} == {name}


def test_when_the_sample_has_float32_headers_then_its_interval_is_scored(real_data):
    cases = real_data / "cases"
    run = bench.score(cases / "float_quantile_headers.csv", cases / "prices_for_score.csv")
    assert by_model(run).loc["model", "coverage_80"] == pytest.approx(0.74)
