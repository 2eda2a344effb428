import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

import bench
from bench.commands.new_plugin import new_plugin
from processes import posix_only
from support import ROOT, write


def shell(script, **environment):
    """pip installs into `site`, and from nothing but the folder that it is given."""
    site = str(Path("site").resolve())
    settings = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": site,
        "PIP_TARGET": site,
        "PIP_NO_DEPS": "1",
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this as the value of `build_isolation`
    }
    done = subprocess.run(
        ["bash", "-ec", script],
        capture_output=True,
        text=True,
        env=os.environ | settings | environment,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("kind", ["model", "dataset", "metric", "task"])
def test_when_a_plugin_is_scaffolded_then_its_own_tests_pass(kind, monkeypatch):
    new_plugin(f"my-{kind}", kind)
    project = tomllib.loads(Path(f"my-{kind}/pyproject.toml").read_text())["project"]
    assert project["entry-points"] == {"bench": {f"my_{kind}": f"bench_my_{kind}"}}
    monkeypatch.syspath_prepend(f"my-{kind}")
    names = runpy.run_path(f"my-{kind}/tests/test_my_{kind}.py")
    tests = [function for name, function in names.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test()


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        ("../up", "model", "cannot name a plugin"),
        ('a"); evil("', "model", "cannot name a plugin"),
        ("My", "metric", "lower-case"),
        ("lambda", "model", "meaning of its own"),
        ("rank", "metric", "meaning of its own"),
        ("drift", "model", "baselines has a model called 'drift'"),
        ("files", "model", "bench_files is installed"),
        ("mine", "model", "holds notes.txt"),
    ],
)
def test_when_a_name_cannot_work_then_nothing_is_written(name, kind, message):
    notes = write("mine/notes.txt", "mine")
    with pytest.raises(bench.InputError, match=message):
        new_plugin(name, kind)
    assert set(Path.cwd().rglob("*")) == {notes, notes.parent}


@posix_only
def test_when_the_contributing_guide_is_followed_then_a_result_is_ready_to_send_in():
    shutil.copytree(ROOT / "results", "results", ignore=shutil.ignore_patterns("runs"))
    shutil.copy(ROOT / ".gitignore", ".")
    git = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_AUTHOR_NAME": "a", "GIT_COMMITTER_NAME": "a"}
    git["EMAIL"] = "a@example.org"
    shell("git init && git add . && git commit --message start", **git)
    guide = (ROOT / "CONTRIBUTING.md").read_text("utf-8")
    for file, code in re.findall(
        r"(?:`(\S+)` with:\n\n```python|```sh)\n(.*?)```", guide, re.DOTALL
    ):
        if file:
            assert Path(file).exists()
            write(file, code)
        else:
            shell(code, **git)
    sent = shell("git show --name-only --format=", **git).split()
    added = "results/sp500/added/reversal/scores.csv"
    assert {"results/README.md", "results/sp500/leaderboard.md", added} <= set(sent)
    assert not [name for name in sent if name.endswith(".parquet")]
    assert "reversal,ok" in Path(added).read_text()
    assert "reversal" in shell("bench run --models all --dataset sp500 --dry-run")


@posix_only
def test_when_the_wheel_is_built_then_it_holds_every_plugin_and_works_outside_the_checkout():
    shell('pip wheel --quiet "$ROOT"', ROOT=str(ROOT))
    (wheel,) = Path().glob("market_bench-*.whl")
    zipfile.ZipFile(wheel).extractall("site")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    packages = {path.name for path in Path("site").iterdir() if not path.suffix}
    assert packages == {"bench", *project["entry-points"]["bench"].values()}
    assert Path("site/bench/py.typed").exists()
    script = "import bench.cli; print(bench.__file__); bench.cli.main()"
    assert "/site/bench/" in shell(f"python -c '{script}' new-plugin mine")
    assert Path("mine/bench_mine/__init__.py").exists()
