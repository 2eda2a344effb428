import json

import numpy as np
import pandas as pd
import pytest
from statsforecast import StatsForecast
from statsforecast.models import Naive, RandomWalkWithDrift
from utilsforecast import losses

import bench
from support import by_model, cli, panel, prices

DATA = panel(A=prices(300), B=prices(300, seed=1))
SAME = ["rank", "verdict", "rel_rmse", "rmse", "accuracy", "p_value", "mcs_p", "rel_rmse_low"]


@pytest.fixture(scope="module")
def run():
    return bench.run("drift, window_mean", DATA, horizon=2, origins=60, no_cache=True)


def cross_validated(data=DATA, freq="B", step_size=1):
    models = StatsForecast([Naive(), RandomWalkWithDrift()], freq=freq)
    frame = data.rename(columns={"close": "y"})
    return models.cross_validation(2, frame, n_windows=60, step_size=step_size, level=[80, 95])


def assert_alike(first, second, columns):
    pd.testing.assert_frame_equal(*(by_model(run).sort_index()[columns] for run in (first, second)))


def test_a_runs_own_table_scores_as_the_run_did(run):
    assert_alike(bench.score(run.forecasts), run, [*SAME, "sharpe", "coverage_80", "pinball"])
    assert_alike(bench.score(run.forecasts.sample(frac=1, random_state=0), DATA), run, ["mase"])


@pytest.mark.parametrize("step", [1, 7])
def test_when_a_series_ends_early_then_its_runs_table_scores_as_the_run_did(step):
    data = panel(A=prices(300), B=prices(283, seed=1))
    run = bench.run("drift", data, horizon=5, step=step, origins=60 // step, jobs=1)
    assert run.origins["steps"].min() < 5
    for scored in (bench.score(run.forecasts), bench.score(run.forecasts, data)):
        pd.testing.assert_frame_equal(scored.forecasts, run.forecasts)
        assert_alike(scored, run, SAME)
    assert_alike(scored, run, ["mase", "sharpe", "pinball"])


def test_when_a_run_spans_a_split_then_its_table_scores_alike_with_y_in_either_units():
    data = prices(200, split=1.0)
    data.loc[170:, "close"] /= 7
    data.loc[170, "split"] = 7
    run = bench.run("drift", data, horizon=3, origins=60, jobs=1)
    as_filed = run.forecasts.assign(y=run.forecasts["ds"].map(data.set_index("ds")["close"]))
    row = pd.Series(data.index, data["ds"])
    numbered = as_filed.assign(ds=as_filed["ds"].map(row), cutoff=as_filed["cutoff"].map(row))
    for table in (run.forecasts, as_filed, numbered):
        assert_alike(bench.score(table, data), run, [*SAME, "mase", "sharpe", "pinball"])
    with pytest.raises(bench.InputError, match=r"across a split\. Give the series with --dataset"):
        bench.score(run.forecasts)


def test_when_only_forecasts_are_given_then_the_dataset_supplies_the_rest(run):
    bare = run.forecasts.query("model != 'naive'")[["model", "unique_id", "cutoff", "ds", "y_hat"]]
    assert_alike(bench.score(bare, DATA), run, [*SAME, "mase", "sharpe", "coverage_95"])
    with pytest.raises(bench.InputError, match="--dataset"):
        bench.score(bare)


def test_when_y_is_absent_or_empty_then_the_values_at_the_cutoffs_do_not_stand_in(run):
    for table in (run.forecasts.drop(columns="y"), run.forecasts.assign(y=np.nan)):
        with pytest.raises(bench.InputError, match="no actual values in a column y"):
            bench.score(table)


def test_nixtlas_table_scores_as_its_own_library_scores_it():
    table = cross_validated()
    run = bench.score(table, DATA)
    scores, flat = by_model(run), table.drop(columns="cutoff")
    assert scores.loc["RWD", "rmse"] == pytest.approx(losses.rmse(flat, ["RWD"])["RWD"].mean())
    coverage = losses.coverage(flat, ["RWD"], 80)["RWD"].mean()
    assert scores.loc["RWD", "coverage_80"] == pytest.approx(coverage)
    assert scores.loc["Naive", "rel_rmse"] == pytest.approx(1)
    assert scores.loc["Naive", "accuracy"] == 0.5
    assert "not checked for look-ahead" in repr(run)


def test_when_no_dataset_is_given_then_the_first_origin_lacks_its_cutoff_and_is_left_out():
    run = bench.score(cross_validated())
    assert run.origins["cutoff"].nunique() == 59
    assert "Left out 8 forecasts" in repr(run)


def test_when_ds_holds_row_numbers_then_the_dataset_dates_them():
    numbered = DATA.assign(ds=DATA.groupby("unique_id").cumcount() + 1)
    by_number = bench.score(cross_validated(numbered, freq=1), DATA)
    pd.testing.assert_frame_equal(
        by_number.forecasts, bench.score(cross_validated(), DATA).forecasts
    )


def test_when_origins_are_apart_then_the_step_is_recognised():
    assert bench.score(cross_validated(step_size=3), DATA).settings.step == 3


def test_when_forecasts_saw_the_answer_then_they_are_flagged(run):
    table = run.forecasts.query("model == 'drift'").eval("y_hat = (y + y_cutoff) / 2")
    assert by_model(bench.score(table)).loc["drift", "flag"] == "too good"


def test_when_the_table_names_something_else_naive_then_the_true_one_is_the_baseline(run):
    scores = by_model(
        bench.score(run.forecasts.query("model == 'window_mean'").assign(model="naive"))
    )
    assert (
        scores.loc["naive (as given)", "rel_rmse"] == by_model(run).loc["window_mean", "rel_rmse"]
    )


def test_when_the_tables_own_naive_has_holes_then_the_baseline_stands(run):
    table = run.forecasts.drop(run.forecasts.index[run.forecasts["model"] == "naive"][5])
    statuses = by_model(bench.score(table))["status"]
    assert (statuses["naive"], statuses["naive (as given)"]) == ("ok", "failed")


def test_when_the_task_is_direction_then_a_runs_own_table_scores_as_the_run_did():
    run = bench.run("drift", DATA, task="direction", horizon=2, origins=60, jobs=1)
    columns = ["verdict", "rel_brier", "accuracy", "p_value"]
    assert_alike(bench.score(run.forecasts, DATA, task="direction"), run, columns)
    bare = run.forecasts.query("model == 'drift'")[["model", "unique_id", "cutoff", "ds", "y_hat"]]
    assert_alike(bench.score(bare, DATA, task="direction"), run, columns)


def test_when_a_baseline_needs_rows_that_the_table_lacks_then_it_still_runs(run):
    def loss(panel):
        return panel.stack(lambda outcome: np.abs(outcome.y - outcome.y_hat))

    task = bench.TaskSpec("absolute", loss, [bench.Baseline("drift", "the drift")])
    table = run.forecasts.query("model == 'window_mean'")
    scored = bench.score(table, task="absolute", plugins=[task])
    assert by_model(scored).loc["drift", "verdict"] == "baseline"
    assert "so drift learns from all" in " ".join(scored.record.notes)


def test_when_a_name_is_typed_in_another_case_once_then_the_scores_stay(run):
    table = run.forecasts.astype({"model": str, "unique_id": str})
    table.loc[3, ["model", "unique_id"]] = table.loc[3, "model"].upper(), "a"
    assert_alike(bench.score(table), run, SAME)


@pytest.mark.parametrize("hole", [np.nan, np.inf, "dropped"])
def test_when_a_model_lacks_a_forecast_then_it_fails_and_is_not_ranked(run, hole):
    table = run.forecasts.copy()
    row = table.index[table["model"] == "drift"][5]
    if hole == "dropped":
        table = table.drop(row)
    else:
        table.loc[row, "y_hat"] = hole
    drift = by_model(bench.score(table)).loc["drift"]
    assert (drift["status"], drift["rank"]) == ("failed", pd.NA)
    assert "drift on A at cutoff" in drift["detail"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="cutoff"), "no column 'cutoff'"),
        (lambda t: t.assign(cutoff=t["ds"]), "must follow the cutoff"),
        (lambda t: t.assign(y=t["y"] * 2), "differs from the series"),
        (lambda t: pd.concat([t, t.head(1).assign(y_hat=1.0)]), "given twice"),
        (lambda t: t.assign(unique_id=t["unique_id"] + "x"), "has no series"),
        (lambda t: t.head(0), "empty"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused_with_the_cause(run, change, message):
    with pytest.raises(bench.InputError, match=message):
        bench.score(change(run.forecasts), DATA)


def test_the_command_reads_a_spreadsheets_file_and_saves_a_run_that_reports_alike():
    table = cross_validated()
    table.to_csv("cv.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    DATA.to_csv("prices.csv", index=False)
    done = cli("score", "cv.csv", "--dataset", "prices.csv", "--out", "out", "--format", "json")
    assert done.returncode == 0, done.stderr
    assert "not checked for look-ahead" in json.loads(done.stdout)["warnings"][0]
    assert_alike(bench.report("out"), bench.score(table, DATA), SAME)
