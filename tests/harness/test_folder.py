import json
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.reports.leaderboard.figures import FIGURES
from faulty_plugin import Last
from support import FAULTY, by_model, prices, write

pytestmark = pytest.mark.usefixtures("blank_figures")


@pytest.fixture(scope="module")
def run():
    models = ["drift", "window_mean", "fault('raise')", "fault('decline')"]
    return bench.run(models, "ar1", plugins=FAULTY, horizon=2, origins=200, refit=80, no_cache=True)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in Path(folder).rglob("*.*")
    }


def numbers(run):
    return run.scores.drop(columns="seconds")


def test_without_out_nothing_is_written():
    assert bench.run("drift", prices()).folder is None
    assert not list(Path().iterdir())


def test_a_saved_run_loads_whole(run):
    run.save("out")
    assert set(contents("out")) == {
        *("leaderboard.md", "scores.csv", "breakdowns.csv", "study.toml", "run.json"),
        *(f"figures/{name}.png" for name in FIGURES if name != "calibration"),
        *("forecasts.parquet", "origins.parquet", "losses.parquet", "errors.json"),
    }
    loaded = bench.load("out")
    for table in ("forecasts", "scores", "breakdowns", "origins", "losses"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(run, table), check_exact=True)
    assert (loaded.settings, loaded.record, loaded.errors) == (run.settings, run.record, run.errors)


def test_report_rebuilds_the_same_board_and_scores(run):
    before = contents(run.save("out").folder)
    shutil.rmtree("out/figures")
    Path("out/leaderboard.md").unlink()
    write("out/notes.txt", "mine")
    assert "No model is significantly better" in CliRunner().invoke(app, "report out").stdout
    assert contents("out") == before | {"notes.txt": b"mine"}
    pd.testing.assert_frame_equal(bench.report("out").scores, run.scores, check_exact=True)


def test_report_by_other_metrics_leaves_the_run_alone(run):
    before = contents(run.save("out").folder)
    done = CliRunner().invoke(app, "report out --metrics smape --rank-by r2 --out other")
    assert ("smape" in done.stdout, "rel_mae" in done.stdout) == (True, False)
    assert contents("out") == before
    assert list(bench.load("other").scores)[-3:] == ["r2", "smape", "rel_rmse"]


def test_when_a_script_asks_for_a_format_then_standard_output_holds_only_that(run):
    run.save("out")
    board = json.loads(CliRunner().invoke(app, "report out --format json").stdout)
    assert [row["model"] for row in board["scores"]] == list(run.scores["model"])
    assert board["scores"][-1]["rel_rmse"] is None
    markdown = CliRunner().invoke(app, "report out --format markdown").stdout
    assert set(markdown.splitlines()) < set(
        Path("out/leaderboard.md").read_text("utf-8").splitlines()
    )


def test_report_keeps_the_column_of_a_metric_that_is_not_installed():
    bias = bench.MetricSpec("bias", lambda outcome: (outcome.y_hat - outcome.y).mean())
    first = bench.run("drift", prices(), plugins=bias, out="out")
    again = bench.report("out", rank_by="mae", out="out")
    assert by_model(again)["bias"].to_dict() == by_model(first)["bias"].to_dict()


def test_report_does_not_depend_on_the_order_of_the_forecast_table(run):
    shuffled = replace(run, forecasts=run.forecasts.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(bench.report(shuffled).scores, run.scores)


def test_when_the_folder_is_taken_during_the_run_then_the_run_is_saved_beside_it():
    class Squatter(Last):
        def fit(self, history, task):
            Path("out").write_text("mine")

    with pytest.raises(bench.InputError, match=r"saved in .* instead"):
        bench.run(Squatter, prices(), out="out")
    (beside,) = Path().glob("*-out")
    assert (Path("out").read_text(), bench.load(beside).ok) == ("mine", True)


def test_loading_and_reporting_execute_no_plugin_that_the_run_names(run):
    run.save("out")
    write("out/trap.py", "open('sprung', 'w')")
    study = Path("out/study.toml")
    study.write_text(study.read_text().replace("plugins = [", 'plugins = ["./trap.py",'))
    assert len(bench.report("out").settings.plugins) == 2
    assert not Path("sprung").exists()


def test_a_runs_study_reruns_it_from_another_directory(monkeypatch):
    Path("data").mkdir()
    prices(300).to_csv("data/prices.csv", index=False)
    options = {
        "test_start": "2020-11-02",
        "start": "2020-02-01",
        "window": 90,
        "seed": 3,
        "step": 2,
    }
    first = bench.run("dice, drift", "data/prices.csv", plugins=FAULTY, out="runs/a", **options)
    assert str(Path.cwd()) not in Path("runs/a/study.toml").read_text()
    monkeypatch.chdir("data")
    again = bench.run(study="../runs/a/study.toml")
    pd.testing.assert_frame_equal(again.forecasts, first.forecasts, check_exact=True)
    pd.testing.assert_frame_equal(numbers(again), numbers(first), check_exact=True)
    assert again.record.data == first.record.data


def test_an_earlier_run_or_an_empty_folder_is_replaced(run):
    Path("out").mkdir()
    run.save("out")
    bench.run("naive", prices(), out="out")
    assert list(bench.load("out").scores["model"]) == ["naive"]
    assert not {"errors.json", "figures/advantage.png"} & set(contents("out"))
    assert [path.name for path in Path().iterdir()] == ["out"]


@pytest.mark.parametrize("own", ["out", "out/thesis.tex", "out/scores.csv", "out/run.json"])
def test_what_is_not_a_run_is_refused_before_any_fit(own):
    write(own, "{}")
    with pytest.raises(bench.InputError, match="Give --out a new folder"):
        bench.run("fault('exit')", prices(), plugins=FAULTY, out="out")
    assert Path(own).read_text() == "{}"
    assert not Path("pids").exists()


def test_a_run_with_a_users_file_in_it_is_not_replaced(run):
    run.save("out")
    write("out/figures/mine.png", "mine")
    with pytest.raises(bench.InputError, match=r"figures/mine\.png"):
        run.save("out")


@pytest.mark.parametrize("earlier", [False, True])
def test_when_the_disk_fills_then_no_partial_folder_appears(run, earlier, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    before = contents(run.save("out").folder) if earlier else {}
    monkeypatch.setattr(pd.DataFrame, "to_csv", full)
    with pytest.raises(bench.InputError, match="No space left"):
        run.save("out")
    assert contents("out") == before
    assert [path.name for path in Path().iterdir()] == ["out"] * earlier


def test_a_damaged_or_later_run_is_refused_with_its_cause(run):
    run.save("out")
    Path("out/forecasts.parquet").write_bytes(b"cut")
    with pytest.raises(bench.InputError, match="damaged"):
        bench.load("out")
    Path("out/forecasts.parquet").unlink()
    with pytest.raises(bench.InputError, match=r"lacks forecasts\.parquet"):
        bench.load("out")
    record = json.loads(Path("out/run.json").read_text())
    Path("out/run.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(bench.InputError, match="later version"):
        bench.load("out")


def test_the_fingerprint_follows_any_number():
    def fingerprint(frame):
        return bench.run("naive", frame).record.data.fingerprint

    frame = prices(volume=1.0)
    assert fingerprint(frame) == fingerprint(frame[::-1])
    assert fingerprint(frame) != fingerprint(frame.assign(volume=[2.0] + [1.0] * 99))
