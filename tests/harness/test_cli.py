import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.core.settings import make_settings
from processes import posix_only
from support import BENCH, FAULTY, cli, prices, write


def test_every_option_reaches_the_run():
    prices(400, open=1.0).to_csv("p.csv", index=False)
    options = {
        "target": "Close",
        "kind": "level",
        "start": "2020-02-01",
        "end": "2021-06-01",
        "horizon": 3,
        "origins": 12,
        "step": 2,
        "refit": 5,
        "window": 100,
        "season": 4,
        "seed": 7,
        "timeout": 60,
        "metrics": "mae,mase",
        "rank_by": "mase",
    }
    flags = [
        word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)
    ]
    models = ["--models", "dice", "--models", "seasonal_naive", "--plugin", FAULTY]
    done = cli("run", "--dataset", "p.csv", *models, *flags, "--jobs", 1, "--no-cache")
    assert done.returncode == 0, done.stderr
    (folder,) = Path("results/runs").iterdir()
    assert str(folder / "leaderboard.md") in done.stdout
    saved, direct = (
        bench.load(folder),
        bench.run("dice, seasonal_naive", "p.csv", plugins=FAULTY, **options),
    )
    assert saved.settings == direct.settings
    assert saved.forecasts.equals(direct.forecasts)


@pytest.mark.parametrize(("how", "status"), [("raise", 1), ("decline", 0)])
def test_when_a_model_fails_then_the_status_is_one_and_the_board_is_written(how, status):
    done = cli(
        "run", "--dataset", "ar1", "--models", f"fault({how!r})", "--plugin", FAULTY, "--out", "o"
    )
    assert done.returncode == status
    assert Path("o/leaderboard.md").exists()
    assert "Traceback" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "Name a dataset"),
        ("run --dataset sp50", "Did you mean 'sp500'"),
        ("run --dataset ar1 --models nave", "Did you mean 'naive'"),
        ("run --dataset ar1 --rank-by rsme", "Did you mean"),
        ("run --dataset ar1 --plugin gone.py", "gone.py"),
        ("run --study gone.toml", "gone.toml"),
        ("run --dataset ar1 --dataset vix", "--dataset is given 2 times"),
        ("run --dataset ar1 --models drift theta", "'theta' belongs to no option"),
        ("run ar1 --models arima(5,1,0)", "Write it as arima(order=(3, 1, 2),"),
        ("audit my_model.py", "Load a file with --plugin"),
        ("inspect", "Name a dataset"),
        ("report .", "not a run's folder"),
        ("publish", "Name a run's folder"),
        ("new-plugin ../up", "cannot name a plugin"),
        ("list models nope", "no model called 'nope'"),
    ],
)
def test_bad_input_gives_status_two_and_one_line(arguments, message):
    done = cli(*arguments.split())
    assert done.returncode == 2
    assert message in done.stderr
    assert len(done.stderr.splitlines()) == 1
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": "two"}, "--horizon 'two' is not valid"),
        ({"horizon": 10**9}, "less than or equal to 10000"),
        ({"refit": "0"}, "or 'never'"),
        ({"start": "01/02/2018"}, "YYYY-MM-DD"),
        ({"start": 2018}, "YYYY-MM-DD"),
        ({"origins": 5, "test_start": "2018-01-01"}, "not both"),
        ({"start": "2019-01-01", "end": "2018-01-01"}, "after --end"),
        ({"kind": "returns"}, "'stationary'"),
        ({"jobs": 0}, "--jobs 0"),
        ({"timeout": float("nan")}, "--timeout nan"),
        ({"refits": 3}, "Did you mean 'refit'"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(bench.InputError, match=message):
        make_settings(options)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("models", ["sarima_lstm", "order=(3,1,2)", "window=60"]),
        ("models lstm", ["patience", "Units in each layer."]),
        ("datasets", ["sp500", "wti", "ar1:..."]),
        ("metrics", ["rel_rmse", "higher"]),
        ("plugins", ["statsforecast", "market-bench"]),
    ],
)
def test_when_a_topic_is_listed_then_what_is_installed_is_shown(arguments, expected):
    listing = cli("list", *arguments.split()).stdout
    assert all(text in listing for text in expected)


def test_when_a_plugin_offers_a_task_then_it_is_listed_with_its_plugin_and_summary():
    source = """
        import bench

        @bench.hookimpl
        def bench_tasks():
            baselines = [bench.Baseline("drift", "the drift")]
            return [bench.TaskSpec("absolute", abs, baselines, summary="Uses [b]absolute errors.")]
        """
    listing = cli("list", "tasks", "--plugin", write("mine.py", source)).stdout
    assert re.search(r"absolute +mine\.py +Uses \[b\]absolute errors\.", listing)


@pytest.mark.parametrize("command", ["run", "forecast", "score x.csv", "audit drift"])
def test_when_a_task_is_given_then_the_command_passes_it_on(command, monkeypatch):
    def stop(*_, **options):
        raise bench.InputError(options["task"])

    monkeypatch.setattr(bench, command.split()[0], stop)
    assert str(CliRunner().invoke(app, f"{command} --task direction").exception) == "direction"


@pytest.mark.parametrize("command", ["inspect --json", "run --models drift --dry-run"])
def test_when_the_dataset_is_an_argument_or_an_option_then_the_output_is_the_same(command):
    bare, named = cli(*command.split(), "vix"), cli(*command.split(), "--dataset", "vix")
    assert bare.returncode == 0, bare.stderr
    assert bare.stdout == named.stdout


@pytest.mark.parametrize("command", ["", "run", "audit", "publish", "replicate"])
def test_when_help_is_shown_then_it_names_no_python_type(command):
    text = cli(*command.split(), "-h").stdout
    assert "--help" in text
    assert not re.search("<(bool|str|path|list)", text)


def test_when_a_plugin_file_is_broken_then_nothing_runs_without_it():
    Path("mine.py").write_text("import numpi")
    done = cli("run", "ar1", "--models", "drift", "--plugin", "mine.py")
    assert done.returncode == 2
    assert "No module named 'numpi' (mine.py, line 1)" in done.stderr
    assert not Path("results").exists()


@posix_only
def test_in_a_terminal_each_model_has_a_live_bar():
    reader, terminal = os.openpty()
    arguments = [
        "run",
        "--dataset",
        "ar1",
        "--models",
        "slow(1)",
        "--plugin",
        FAULTY,
        "--jobs",
        "1",
    ]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen([*BENCH, *arguments], stderr=terminal, stdout=terminal, env=environment):
        os.close(terminal)
        screen = b""
        with suppress(OSError):  # how a closed terminal ends its output
            while chunk := os.read(reader, 65536):
                screen += chunk
    os.close(reader)
    assert all(text in screen for text in (b"slow(1)", b"running", b" 25%", b" 75%", b"waiting"))
