import subprocess
import sys

import numpy as np
import pytest

import bench
from bench.core.errors import PluginWarning
from bench.registry.plugins import Registry
from support import by_model, cli, prices, write

PLUGIN = """
import numpy as np
import pandas as pd
import bench

class Momentum:
    '''Extends the mean change.'''

    def __init__(self, lookback: int = 20) -> None:
        self.lookback = lookback

    def fit(self, history, task):
        pass

    def predict(self, history, task):
        slope = np.diff(history.y[-self.lookback - 1 :]).mean()
        return bench.Forecast(point=history.y[-1] + slope * np.arange(1, task.horizon + 1))

def line(slope="1"):
    y = np.arange(60) * float(slope)
    return pd.DataFrame({"ds": pd.bdate_range("2020", periods=60), "y": y})

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("momentum", Momentum)]

@bench.hookimpl
def bench_datasets():
    return [bench.DatasetSpec("line", line), bench.SourceSpec("slope", line)]

@bench.hookimpl
def bench_metrics():
    return [bench.MetricSpec("bias", lambda outcome: (outcome.y_hat - outcome.y).mean())]
"""


def install(name, source):
    """A distribution with an entry point, for a process that has `site` on its path."""
    write(f"site/{name}.py", source)
    write(
        f"site/{name}-1.0.dist-info/METADATA",
        f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
    )
    write(f"site/{name}-1.0.dist-info/entry_points.txt", f"[bench]\n{name} = {name}\n")


@pytest.mark.parametrize(("name", "slope"), [("line", 1), ("slope:3", 3)])
def test_a_loose_file_adds_models_datasets_prefixes_and_metrics(name, slope):
    scores = by_model(bench.run("momentum", name, plugins=write("mine.py", PLUGIN)))
    assert scores["bias"].to_dict() == {"momentum": 0, "naive": -slope}


def test_when_an_entry_point_raises_on_import_then_it_is_listed_and_all_else_works():
    install("a_broken_one", "raise RuntimeError('missing key')")
    install("a_strangers", PLUGIN)
    listing = cli("list", "plugins", PYTHONPATH="site")
    assert listing.returncode == 0
    assert "Plugin a_broken_one failed to load: RuntimeError: missing key" in listing.stdout
    done = cli(
        "run", "--models", "momentum", "--dataset", "line", "--out", "out", PYTHONPATH="site"
    )
    assert done.returncode == 0
    assert "a_broken_one" in done.stderr
    assert bench.load("out").record.versions["a_strangers"] == "1.0"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(1)", "SystemExit"),
        ("def bench_models(): return []", "is @bench.hookimpl missing"),
        ("@bench.hookimpl\ndef bench_model(): return []", "Did you mean 'bench_models'"),
        ("@bench.hookimpl\ndef bench_models(): return 1 / 0", "by zero (bad.py, line 3)"),
        ("import absent_library", "No module named 'absent_library'"),
        ("@bench.hookimpl\ndef bench_models(): return bench.ModelSpec('a', list)", "a list of"),
        ("@bench.hookimpl\ndef bench_models(): return ['lstm']", "list of ModelSpec"),
        ("@bench.hookimpl\ndef bench_models(): return [bench.ModelSpec('=a', list)]", "identifier"),
        ("@bench.hookimpl\ndef bench_metrics(): return [bench.MetricSpec('A', len)]", "lower-case"),
        ("bench.MetricSpec('a', len, needs=('band',))", "needs must be"),
        ("bench.ModelSpec('a', list, requires='numpy')", "requires must be"),
    ],
)
def test_a_broken_file_is_listed_with_its_cause_and_spoils_no_later_one(source, reason):
    registry = Registry([write("bad.py", f"import bench\n{source}"), write("good.py", PLUGIN)])
    (problem,) = registry.problems()
    assert "bad.py" in problem
    assert reason in problem
    assert "momentum" in registry.models
    with pytest.raises(bench.InputError, match=r"bad\.py failed to load"):
        registry.models["what_it_offered"]


def test_when_plugins_add_commands_then_a_bad_one_is_left_out_and_the_others_run():
    source = """
        import bench

        def greet(name: str, times: int = 1):
            print(f"hello {name}" * times)

        def odd(history: bench.History, pair: list[list[int]]):
            pass

        @bench.hookimpl
        def bench_commands():
            named = {"greet": greet, "odd": odd, "run": greet}
            return [bench.CommandSpec(name, function) for name, function in named.items()]
        """
    install("commands", source)
    done = cli("greet", "you", "--times", 2, PYTHONPATH="site")
    assert (done.returncode, done.stdout) == (0, "hello youhello you\n")
    assert all(f"command {name!r} is left out" in done.stderr for name in ("odd", "run"))


def test_when_two_plugins_claim_a_name_then_neither_is_picked():
    files = [write("one.py", PLUGIN), write("two.py", PLUGIN)]
    with (
        pytest.warns(PluginWarning),
        pytest.raises(bench.InputError, match=r"claimed by one\.py and two\.py"),
    ):
        bench.run("momentum", prices(), plugins=files)


def test_when_a_file_is_edited_then_the_next_run_uses_the_new_code():
    def offset(source):
        run = bench.run("momentum", "line", plugins=write("mine.py", source))
        return by_model(run).loc["momentum", "bias"]

    assert offset(PLUGIN) == 0
    assert offset(PLUGIN.replace("] + slope", "] - slope")) == -2


def test_a_lazy_factory_is_imported_by_workers_alone():
    write("lazy_heavy.py", PLUGIN)
    plugin = write(
        "light.py",
        """
        import bench

        @bench.hookimpl
        def bench_models():
            return [bench.ModelSpec("lazy", "lazy_heavy:Momentum"), bench.ModelSpec("lost", "no:X")]
        """,
    )
    run = bench.run("lazy(lookback=1), lazy(lookbak=1), lost", prices(), plugins=plugin)
    assert "lazy_heavy" not in sys.modules
    details = by_model(run)["detail"]
    assert "Did you mean 'lookback'" in details["lazy(lookbak=1)"]
    assert "No module named 'no'" in details["lost"]
    y = prices()["close"].to_numpy()
    assert np.allclose(run.forecasts.query("model != 'naive'")["y_hat"], 2 * y[79:99] - y[78:98])


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["list", "models"]])
def test_help_and_listing_import_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "bench", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "bench.cli" in imported
    assert not imported & {"torch", "pandas", "darts", "statsforecast", "neuralforecast", "scipy"}
