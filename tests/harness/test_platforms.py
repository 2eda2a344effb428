"""bench without what Windows lacks. The stand-in is tests/like_windows, in workers too."""

import os
import re
import subprocess
from pathlib import Path

import psutil
import pytest

import bench
from processes import is_running, noted_pids, posix_only, wait_until
from support import BENCH, FAULTY, ROOT, by_model, cli, prices, write

pytestmark = posix_only

PROBE = """
import os, signal
import bench
from faulty_plugin import Last

class Probe(Last):
    def fit(self, history, task):
        assert not hasattr(os, "setsid") and not hasattr(signal, "SIGKILL")
        print("日経")

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("probe", Probe)]
"""


@pytest.fixture(autouse=True)
def _like_windows(monkeypatch, tmp_path):
    paths = [ROOT / "tests/like_windows", ROOT / "tests", os.environ.get("PYTHONPATH")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, filter(None, paths))))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    Path("temp").mkdir()


def test_a_run_is_saved_over_an_earlier_one_and_leaves_no_temporary_file():
    prices().rename(columns={"close": "日経"}).to_csv("p.csv", index=False)
    bench.run("naive", "p.csv", out="out")
    options = ["--models", "drift, probe", "--plugin", write("probe.py", PROBE), "--out", "out"]
    done = subprocess.run(
        [*BENCH, "run", "p.csv", *options, "--format", "markdown"], capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert by_model(bench.load("out"))["status"].to_dict() == dict.fromkeys(
        ["naive", "drift", "probe"], "ok"
    )
    saved = Path("out/leaderboard.md").read_text("utf-8")
    assert not done.stdout.isascii()
    assert set(done.stdout.decode("utf-8").splitlines()) < set(saved.splitlines())
    assert not list(Path("temp").iterdir())


def test_when_blocks_hang_or_crash_then_they_are_named_and_their_processes_end():
    models = "fault('sleep'), fault('exit'), drift"
    options = ["--plugin", FAULTY, "--timeout", 2, "--refit", "never", "--out", "out"]
    done = cli("run", "ar1", "--models", models, *options, PYTHONIOENCODING="ascii")
    statuses = by_model(bench.load("out"))["status"]
    assert done.returncode == 1, done.stderr
    assert list(statuses[models.split(", ")]) == ["timeout", "failed", "ok"]
    assert len(noted_pids()) == 4
    wait_until(lambda: not any(map(is_running, noted_pids())), seconds=10)


def test_when_the_command_is_killed_then_its_workers_end_with_what_they_started():
    command = [*BENCH, "run", "ar1", "--models", "fault('sleep')", "--plugin", FAULTY]
    with subprocess.Popen([*command, "--jobs", "1"]) as process:
        try:
            wait_until(lambda: len(noted_pids()) == 2)
            family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        finally:
            process.kill()
        wait_until(lambda: not any(map(is_running, family)), seconds=10)


def test_no_source_imports_a_module_that_windows_lacks():
    modules = "fcntl|grp|posix|pty|pwd|readline|resource|syslog|termios|tty"
    pattern = re.compile(rf"^\s*(import|from) ({modules})\b", re.MULTILINE)
    files = [
        file for top in ("bench", "plugins", "datasets") for file in ROOT.glob(f"{top}/**/*.py")
    ]
    assert files
    assert [file for file in files if pattern.search(file.read_text("utf-8"))] == []
