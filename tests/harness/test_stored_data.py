"""What the released version wrote still opens, reruns and publishes."""

import shutil
import warnings
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.core.errors import DataWarning
from support import ROOT, by_model, cli

VERDICTS = {
    "momentum": "unverified",
    "pretrained": "unverified",
    "drift": "same",
    "naive": "baseline",
    "window_mean": "worse",
    "coin": "untested",
}


@pytest.fixture(autouse=True)
def _stored(blank_figures):
    shutil.copytree(ROOT / "tests/stored/format_1", ".", dirs_exist_ok=True)


def test_a_run_opens_whole_with_todays_words():
    run, stored = bench.load("run"), pd.read_csv("run/scores.csv")
    assert by_model(run)["verdict"].to_dict() == VERDICTS
    numbers = stored.select_dtypes("float").columns.drop(["rank", "detail"])
    pd.testing.assert_frame_equal(run.scores[numbers], stored[numbers])
    pd.testing.assert_frame_equal(run.forecasts, pd.read_parquet("run/forecasts.parquet"))
    assert "coin gives no point forecast" in " ".join(repr(run).split())


def test_a_runs_board_is_rebuilt_and_it_is_saved_in_todays_format():
    assert cli("report", "run").returncode == 0
    assert "| momentum | unverified |" in Path("run/leaderboard.md").read_text(encoding="utf-8")
    bench.load("run").save("copy")
    assert by_model(bench.report("copy"))["verdict"].to_dict() == VERDICTS


@pytest.mark.parametrize("study", ["study.toml", "run/study.toml"])
def test_a_study_reruns_to_the_stored_forecasts_and_scores(study):
    with warnings.catch_warnings(action="error", category=DataWarning):
        again = bench.run(study=study)
    pd.testing.assert_frame_equal(again.forecasts, bench.load("run").forecasts)
    columns = ["model", "verdict", "rel_rmse", "p_value", "accuracy", "sharpe"]
    pd.testing.assert_frame_equal(again.scores[columns], bench.report("run").scores[columns])
    pd.testing.assert_frame_equal(
        again.scores[columns[:-1]], bench.load("run").scores[columns[:-1]]
    )


def test_a_stored_run_is_published_together_with_a_new_one():
    bench.publish("run", bench.run("seasonal_naive", study="study.toml"), results="new")
    assert len(pd.read_csv("new/prices-h2/scores.csv")) == len(VERDICTS) + 1
    assert bench.check_published("new") == []


def test_a_published_board_is_rebuilt_joined_and_renewed():
    board = Path("published/prices-h2")
    scores = (board / "scores.csv").read_bytes()
    bench.publish(results="published")
    assert bench.check_published("published") == []
    assert (board / "scores.csv").read_bytes() == scores

    study = shutil.copy(board / "study.toml", "theirs.toml")
    bench.publish(bench.run("window_mean(3)", study=study), results="published")
    bench.publish(bench.run(study=study), results="published")
    assert bench.check_published("published") == []
    assert len([*board.glob("added/*")]) == 2


@pytest.mark.parametrize("name", ["scores.csv", "breakdowns.csv"])
@pytest.mark.parametrize("whole_lines", [True, False])
def test_when_a_table_is_cut_short_then_the_run_is_refused_and_its_board_kept(name, whole_lines):
    file, board = Path("run", name), Path("run/leaderboard.md").read_bytes()
    content = file.read_bytes()
    file.write_bytes(b"".join(content.splitlines(True)[:-1]) if whole_lines else content[:-3])
    with pytest.raises(bench.InputError, match=f"damaged.*{name}"):
        bench.load("run")
    assert Path("run/leaderboard.md").read_bytes() == board
