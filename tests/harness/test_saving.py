"""Finished work outlives a save that fails, and a save that is killed leaves nothing for good."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.core.folders import FolderKind, new_folder
from support import prices, write

pytestmark = pytest.mark.usefixtures("blank_figures")

NOTES = FolderKind("note", lambda folder: ["note.txt"])
# Saves a note, and waits for a line of input before the step that is named.
SAVER = """
import sys
from pathlib import Path
from bench.core.folders import FolderKind

def pause(step):
    if step == sys.argv[2]:
        print(flush=True)
        input()

def hear(event, arguments):
    if event == "os.rename":
        pause("moving in" if Path(arguments[0]).parent.name == "new" else "moving out")
    if event == "shutil.rmtree":
        pause("tidying")

def fill(new, final):
    (new / "note.txt").write_text("second")
    pause("writing")

sys.addaudithook(hear)
FolderKind("note", lambda folder: ["note.txt"]).write(Path(sys.argv[1]), fill)
"""


def save_note(folder, text):
    NOTES.write(Path(folder), lambda new, final: (new / "note.txt").write_text(text))


def notes():
    return {path.name: (path / "note.txt").read_text() for path in Path().iterdir()}


@contextmanager
def paused_save(folder, step):
    command = [sys.executable, "-c", SAVER, str(folder), step]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as saver:
        try:
            assert saver.stdout.readline()
            yield saver
        finally:
            saver.kill()


def kill_a_save(folder, step):
    with paused_save(folder, step):
        pass
    (hidden,) = Path(folder).parent.glob(".bench-*")
    return hidden


@pytest.mark.parametrize(
    ("step", "survivor"),
    [("writing", "first"), ("moving out", "first"), ("moving in", "first"), ("tidying", "second")],
)
def test_when_a_save_is_killed_then_the_next_clears_up_and_one_copy_stays(step, survivor):
    save_note("a", "first")
    kill_a_save("a", step)
    save_note("b", "other")
    assert notes() == {"a": survivor, "b": "other"}


def test_when_the_earlier_folders_name_is_taken_since_the_kill_then_it_comes_back_beside_it():
    save_note("a", "first")
    kill_a_save("a", "moving in")
    write("a/note.txt", "mine")
    save_note("b", "other")
    assert sorted(notes().values()) == ["first", "mine", "other"]


@pytest.mark.parametrize("step", ["writing", "moving in"])
def test_when_another_process_is_saving_then_its_save_is_not_harmed(step):
    save_note("a", "first")
    with paused_save("a", step) as saver:
        save_note("b", "other")
        saver.communicate(b"\n", timeout=60)
    assert notes() == {"a": "second", "b": "other"}


def test_when_a_save_is_another_machines_then_it_is_cleared_only_after_a_day():
    hidden = kill_a_save("a", "writing")
    foreign = hidden.rename(f".bench-00000000{hidden.name[15:]}")
    users = write(".bench-cache/new/data", "mine").parents[1]
    for hours, stays in ((23, True), (25, False)):
        for folder in (foreign, users):
            os.utime(folder, (time.time() - hours * 3600,) * 2)
        save_note("b", "other")
        assert (foreign.exists(), users.exists()) == (stays, True)


def test_when_a_study_was_killed_while_saving_then_the_next_run_clears_up():
    hidden = kill_a_save("results/runs/study/board", "writing")
    assert CliRunner().invoke(app, "run ar1 --models naive --origins 20").exit_code == 0
    assert not hidden.exists()


def test_when_two_saves_want_one_new_folder_then_neither_replaces_the_other():
    def fill(new, final):
        (new / "note.txt").write_text("slow")
        save_note("a", "quick")

    with pytest.raises(bench.InputError, match=r"created by something else.*saved in"):
        NOTES.write(Path("a"), fill)
    assert sorted(notes().values()) == ["quick", "slow"]


def test_when_two_runs_end_in_one_second_then_each_is_given_its_own_folder(monkeypatch):
    monkeypatch.setattr("bench.core.folders.datetime", type("Clock", (), {"now": lambda: date.min}))

    def fill(new, final):
        (new / "note.txt").write_text("slow")
        save_note(new_folder(Path(), "data"), "quick")

    NOTES.write(new_folder(Path(), "data"), fill)
    assert sorted(notes().values()) == ["quick", "slow"]


@pytest.fixture
def full_disk(monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    frame = prices(200)
    frame.to_csv("p.csv", index=False)
    bench.run("drift", "p.csv", out="saved").forecasts.to_csv("made.csv", index=False)
    write("study.toml", 'models = "drift"\ndatasets = ["./p.csv", "ar1"]')
    with monkeypatch.context() as patch:
        patch.setattr("bench.reports.page.Page.save", full)
        yield patch


@pytest.mark.parametrize("out", ["", "--out out"])
@pytest.mark.parametrize(
    "command",
    [
        "run p.csv --models drift",
        "run p.csv --models drift --format markdown",
        "run --study study.toml",
        "forecast p.csv --models drift",
        "score made.csv --dataset p.csv",
        "report saved",
        "diagnose p.csv --model drift",
    ],
)
def test_when_saving_fails_then_the_board_is_printed_all_the_same(full_disk, command, out):
    done = CliRunner().invoke(app, f"{command} {out}")
    assert isinstance(done.exception, bench.InputError)
    assert "No space left" in str(done.exception)
    assert "drift" in done.stdout
    assert not [*Path().rglob(".bench-*"), *Path().glob("out/*")]


def test_json_names_the_folder_only_if_the_run_is_in_it(full_disk):
    def folder_named():
        done = CliRunner().invoke(app, "run p.csv --models drift --format json --out out")
        return json.loads(done.stdout)["folder"]

    assert folder_named() is None
    full_disk.undo()
    assert folder_named() == "out"


def test_when_printing_fails_then_the_run_is_saved_all_the_same(monkeypatch):
    def closed(page):
        raise BrokenPipeError

    monkeypatch.setattr("bench.reports.page.Page.print", closed)
    assert CliRunner().invoke(app, "run ar1 --models drift --origins 20 --out out").exit_code
    assert bench.load("out").ok


def test_when_saving_fails_in_python_then_the_error_holds_the_finished_work(full_disk):
    with pytest.raises(bench.InputError, match="No space left") as one:
        bench.run("drift", "p.csv", out="out")
    with pytest.raises(bench.InputError, match="No space left") as study:
        bench.run_study("study.toml", out="boards")
    with pytest.raises(bench.InputError, match="No space left") as scored:
        bench.score("made.csv", "p.csv", out="out")
    with pytest.raises(bench.InputError, match="No space left") as ahead:
        bench.forecast("drift", "p.csv", out="out")
    assert "drift" in set(scored.value.result.scores["model"])
    full_disk.undo()
    for run in (one.value.result, *study.value.result, ahead.value.result.backtest):
        assert bench.load(run.save("elsewhere").folder).forecasts.equals(
            bench.load("saved").forecasts
        )
