"""What is reused, and what is not. A dry run tells without starting a worker."""

import importlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.commands.run import prepare
from bench.workers.cache import installation
from bench_hybrids.transforms import Log
from faulty_plugin import Dice, Last, Slow
from processes import noted_fits, wait_until
from support import BENCH, FAULTY, ROOT, cli, panel, prices, registry, write

DATA = prices(60, volume=np.arange(60.0) + 100)
SETTINGS = {"test_start": str(DATA["ds"][40].date()), "refit": 5, "jobs": 1}
OPTIONS = SETTINGS | {"plugins": FAULTY}
PLUGIN = """
import numpy as np
import bench

class Mine:
    def fit(self, history, task):
        {}
    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, float(self.value)))

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("mine", Mine, cached=True)]
"""


def run(models, data=DATA, **options):
    return bench.run(models, data, **OPTIONS | options)


def to_fit(models, data=DATA, **options):
    return run(models, data, dry_run=True, **options).set_index("model")["to_fit"].to_dict()


def value_of_mine(**options):
    return run("mine", **{"plugins": "mine.py"} | options).forecasts["y_hat"].iloc[-1]


def changed(column, row):
    return DATA.assign(**{column: DATA[column].where(DATA.index != row, DATA[column] * 1.001)})


def install(name, version, entry_point=""):
    """In the folder `site`, as far as importlib.metadata can tell."""
    folder = f"site/{name}-0.dist-info"
    write(f"{folder}/METADATA", f"Name: {name}\nVersion: {version}\n")
    write(f"{folder}/RECORD", f"{name}/__init__.py,sha256={version},1\n")
    write(f"{folder}/entry_points.txt", entry_point and f"[bench]\n{name} = {entry_point}\n")


@pytest.fixture
def restart(monkeypatch):
    """Forgets what this process saw of any package, as a new one would not know."""
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path("site").resolve())])
    Path("site").mkdir()
    modules = set(sys.modules)
    yield installation._first_seen.clear
    for name in {"helper", "shop"} - modules:
        sys.modules.pop(name, None)


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE_DIR", str(folder))
        return folder, run("dice, drift, ensemble(dice, drift)")


@pytest.fixture
def first_run(filled):
    shutil.copytree(filled[0], os.environ["BENCH_CACHE_DIR"], dirs_exist_ok=True)
    return filled[1]


def test_when_models_are_reordered_then_none_is_fitted_and_the_numbers_are_the_same(first_run):
    models = "ensemble(dice, drift), drift, dice"
    assert set(to_fit(models, jobs=2).values()) == {0}
    again = run(models)
    pd.testing.assert_frame_equal(again.scores, first_run.scores)
    ours, theirs = (each.forecasts.groupby("model") for each in (again, first_run))
    for model, table in ours:
        assert np.array_equal(table.to_numpy(), theirs.get_group(model).to_numpy())


def test_when_a_model_or_a_parameter_is_added_then_only_that_is_fitted(first_run):
    assert to_fit("dice, last, dice(7), ensemble(dice(7), drift)") == {
        "naive": 0,
        "dice": 0,
        "last": 4,
        "dice(7)": 4,
        "ensemble(dice(7), drift)": 4,
    }


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 1},
        {"horizon": 2},
        {"season": 3},
        {"window": 30},
        {"update": 2},
        {"refit": 4},
        {"step": 2},
        {"kind": "level"},
        {"target": "volume"},
        {"start": "2020-01-02"},
        {"device": "auto"},
        {"timeout": 1e-9},
        {"no_cache": True},
    ],
    ids=str,
)
def test_when_a_setting_changes_then_nothing_is_reused(first_run, options):
    assert not run("dice", dry_run=True, **options)["cached"].any()


@pytest.mark.parametrize(
    ("data", "blocks"),
    [
        (changed("close", 0), 4),
        (changed("close", 48), 3),  # the second block's last cutoff
        (changed("close", 49), 2),
        (changed("close", 59), 0),  # only ever a target
        (changed("volume", 49), 2),
        (DATA.assign(ds=DATA["ds"].where(DATA.index != 59, "2020-03-25")), 1),  # known ahead
        (DATA.rename(columns={"volume": "open"}), 4),
        (DATA.assign(unique_id="other"), 4),
    ],
)
def test_when_the_data_changes_then_the_blocks_that_saw_it_are_fitted(first_run, data, blocks):
    assert to_fit("dice", data)["dice"] == blocks


def test_when_new_days_come_under_a_fixed_start_then_only_the_last_blocks_are_fitted():
    run("logged", DATA[:53])
    Path("fits").unlink()
    resumed = run("logged")
    assert [rows for rows, *_ in noted_fits()] == [50, 55]
    assert resumed.forecasts.equals(run("logged", no_cache=True).forecasts)


def test_when_one_series_changes_then_its_pool_is_fitted_again_and_no_other():
    def market(first):
        frames = panel(A=first, B=prices(60, 1), C=prices(60, 2), D=prices(60, 3))
        return frames[["unique_id", "ds", "close"]]

    groups = write("groups.csv", "ticker,sector\nA,x\nB,x\nC,y\nD,y\n")
    models = "pooled, pooled(pool='group'), pooled(pool='series')"
    assert run(models, market(DATA), groups=groups).ok
    assert list(to_fit(models, market(changed("close", 49)), groups=groups).values()) == [2] * 4
    write("groups.csv", "ticker,sector\nA,x\nB,y\nC,x\nD,y\n")
    assert to_fit(models, market(DATA), groups=groups)["pooled(pool='group')"] == 8


def test_when_a_plugin_file_is_edited_then_it_and_what_holds_it_are_fitted_again():
    write("mine.py", PLUGIN.format("self.value = 1"))
    models = "mine, drift, log(mine), log(drift)"
    run(models, plugins="mine.py")
    write("mine.py", PLUGIN.format("self.value = 2"))
    waiting = to_fit(models, plugins="mine.py")
    assert [model for model, blocks in waiting.items() if blocks] == ["mine", "log(mine)"]


def test_when_a_module_that_a_plugin_imports_is_edited_then_it_is_fitted_again(restart):
    write("mine.py", PLUGIN.format("import helper; self.value = helper.VALUE"))
    write("helper.py", "VALUE = 1")
    assert value_of_mine() == 1
    for value, blocks in ((20, 4), (1, 0)):
        write("helper.py", f"VALUE = {value}")
        restart()
        assert to_fit("mine", plugins="mine.py") == {"naive": 0, "mine": blocks}


def test_when_workers_would_import_another_module_of_that_name_then_nothing_is_kept(restart):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(write("earlier/helper.py", "VALUE = 0").parent)
        importlib.import_module("helper")
    write("mine.py", PLUGIN.format("import helper; self.value = helper.VALUE"))
    for value in (1, 20):
        write("helper.py", f"VALUE = {value}")
        assert value_of_mine() == value


def test_when_a_model_finds_a_module_by_changing_the_path_then_an_edit_of_it_counts():
    fit = "import sys; sys.path.append('aside'); import hidden; self.value = hidden.VALUE"
    write("mine.py", PLUGIN.format(fit))
    for value in (1, 20):
        write("aside/hidden.py", f"VALUE = {value}")
        assert value_of_mine() == value


def test_when_any_file_of_an_installed_plugin_changes_then_it_is_fitted_again(restart):
    install("shop", "1", entry_point="shop")
    write("site/shop/__init__.py", PLUGIN.format("self.value = 1"))
    run("mine", plugins=())
    assert to_fit("mine", plugins=()) == {"naive": 0, "mine": 0}
    write("site/shop/deep/weights.txt", "2")
    restart()
    assert to_fit("mine", plugins=()) == {"naive": 0, "mine": 4}


def test_when_a_plugin_was_edited_after_its_import_then_the_old_code_fills_no_new_entry(restart):
    install("shop", "1", entry_point="shop")
    source = PLUGIN.format("pass").replace("Mine,", "lambda: type('M', (Mine,), {'value': 1})(),")
    write("site/shop/__init__.py", source)
    importlib.import_module("shop")
    write("site/shop/__init__.py", source.replace("'value': 1", "'value': 20"))
    assert value_of_mine(plugins=()) == 1
    del sys.modules["shop"]
    restart()
    assert to_fit("mine", plugins=()) == {"naive": 0, "mine": 4}


def test_when_a_library_has_another_version_then_nothing_is_reused(restart):
    install("library", "1")
    run("naive")
    for version, blocks in (("2", 4), ("1", 0)):
        install("library", version)
        assert to_fit("naive") == {"naive": blocks}


def test_when_the_source_of_bench_changes_then_nothing_is_reused():
    arguments = ("run", "--models", "naive", "--dataset", "ar1", "--dry-run")
    bench.run("naive", "ar1", jobs=1)
    shutil.copytree(ROOT / "bench", "bench")  # found first, as it is in the working folder
    assert "0 fits to do" in cli(*arguments).stdout
    with Path("bench/backtest/execution.py").open("a") as source:
        source.write("# edited\n")
    assert "and 0 in the cache" in cli(*arguments).stdout


READERS = """
import os, sqlite3
import numpy as np
import pyarrow.parquet
import bench

class Reader:
    def __init__(self, how):
        self.how = how
    def fit(self, history, task):
        self.value = {
            "sqlite": lambda: sqlite3.connect("v.db").execute("PRAGMA user_version").fetchone()[0],
            "pyarrow": lambda: pyarrow.parquet.read_table("v.parquet")["v"][0].as_py(),
            "memmap": lambda: np.memmap("v.bin", float, "r")[0],
            "variable": lambda: os.environ["V"],
        }[self.how]()
    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, float(self.value)))

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("reader", Reader)]
"""


def test_when_a_plugin_reads_a_number_from_outside_and_it_changes_then_so_do_the_forecasts(
    monkeypatch,
):
    models = [f"reader({how!r})" for how in ("sqlite", "pyarrow", "memmap", "variable")]
    models += ["ensemble(reader('sqlite'), reader('memmap'))"]
    for value in (1, 2):
        with closing(sqlite3.connect("v.db")) as database:
            database.execute(f"PRAGMA user_version = {value}")
        pd.DataFrame({"v": [value]}).to_parquet("v.parquet")
        np.array([float(value)]).tofile("v.bin")
        monkeypatch.setenv("V", str(value))
        table = run(models, plugins=write("readers.py", READERS)).forecasts
        assert set(table["model"]) == {"naive", *models}
        assert set(table.query("model != 'naive'")["y_hat"]) == {value}


def test_when_a_nested_member_is_pooled_otherwise_then_it_gets_its_own_forecasts():
    market = panel(IX=DATA, A=prices(60, 1), B=prices(60, 2))[["unique_id", "ds", "close"]]
    for member, series_learnt_from in (("pooled", 2), ("pooled(pool='series')", 1)):
        table = run(f"from_members({member}, index='IX')", market).forecasts
        of_members = table.query("model != 'naive' and unique_id != 'IX'")
        assert set(of_members["y_hat"]) == {series_learnt_from}


def test_when_a_model_cannot_be_identified_then_neither_it_nor_its_composite_is_kept():
    class Local(Last):
        pass

    def in_a_notebook():
        return Last()

    in_a_notebook.__module__ = "__main__"
    computed = write("mine.py", PLUGIN.format("self.value = __import__('ma' + 'th').pi"))
    unmarked = bench.ModelSpec("unmarked", Last)
    reasons = {
        "mine": "mine.py imports a module by a computed name",
        "unmarked": "the ModelSpec of unmarked does not say cached=True",
        "ensemble(drift, log(unmarked))": "the ModelSpec of unmarked",
        "preset": "the ModelSpec of unmarked",
        "holder": "the ModelSpec of unmarked",
        "log(local)": "the class Local is not at the top level",
        "notebook": "a script or a notebook",
    }
    factories = {
        "preset": bench.Preset("log(unmarked)"),
        "holder": partial(Log, bench.Member(unmarked)),
        "local": Local,
        "notebook": in_a_notebook,
    }
    specs = [bench.ModelSpec(name, factory, cached=True) for name, factory in factories.items()]
    plugins = [computed, unmarked, *specs]
    assert run([*reasons], plugins=plugins).ok
    work = prepare([*reasons], DATA, {}, plugins, SETTINGS, False, False).work
    assert [len(result.waiting) for result in work.results] == [0] + [4] * len(reasons)
    for result in work.results[1:]:
        assert reasons[result.label] in work.why_not_kept(result)


def test_when_a_callers_spec_says_cached_then_it_is_kept_by_its_factorys_state():
    def spec(sides):
        return bench.ModelSpec("own", partial(Dice, sides), cached=True)

    sides = np.zeros(2000)
    run(spec(sides))
    assert to_fit(spec(sides.copy()))["own"] == 0
    sides[1000] = 1  # which its repr leaves out
    assert to_fit(spec(sides))["own"] == 4


def test_when_blocks_come_from_the_cache_then_the_columns_that_they_read_are_still_known():
    write("mine.py", PLUGIN.format("self.value = history.covariates['volume'][-1]"))
    run("mine", plugins="mine.py")
    result = prepare("mine", DATA, {}, "mine.py", SETTINGS, False, False).work.results[1]
    assert [block.columns_read for block in result.done.values()] == [["volume"]] * 4


def test_every_built_in_model_is_kept():
    built_in = [spec for spec in registry().models if not spec.name.startswith("chronos")]
    assert [spec.name for spec in built_in if callable(spec.factory) and not spec.cached] == []
    table = bench.run("all", "ar1", dry_run=True)
    assert set(table["model"][~table["kept"]]) <= {"chronos"}


@pytest.mark.parametrize("no_cache", [False, True])
def test_when_a_slow_model_is_not_kept_then_the_progress_says_why_and_the_board_does_not(
    no_cache, capsys, monkeypatch
):
    monkeypatch.setattr("bench.reports.progress._WORTH_KEEPING_S", 0.3)
    models = [bench.ModelSpec("stranger", partial(Slow, 0.1)), "slow(0.1)"]
    board = run(models, progress=True, no_cache=no_cache).page().markdown()
    said = [line for line in capsys.readouterr().err.splitlines() if "not kept" in line]
    assert len(said) == (0 if no_cache else 1)
    assert all(line.startswith("stranger took") and "cached=True" in line for line in said)
    assert "cached=True" not in board


def test_when_a_block_fails_then_it_is_not_kept_and_those_before_it_are():
    calls = ["fault('raise', rows=52)", "fault('decline', rows=52)"]
    run(calls)
    assert list(to_fit(calls).values()) == [0, 2, 2]


def test_when_all_is_cached_then_no_worker_starts_and_no_model_library_is_imported(restart):
    write("helper.py", "")
    source = PLUGIN.format("self.value = 1").replace("Mine,", "Mine, requires=('helper',),")
    bench.run("mine", "ar1", plugins=write("mine.py", source), origins=20, jobs=1)
    script = """
        import os, sys, bench
        from bench.commands.run import prepare
        bench.run("all", "ar1", dry_run=True)
        job = prepare("mine", "ar1", {}, "mine.py", {"origins": 20}, False, False)
        job.complete(job.work, False, False)
        libraries = {"helper", "statsforecast", "neuralforecast", "darts", "lightgbm", "torch"}
        print(job.work.results[1].cached, os.times().children_user, libraries & sys.modules.keys())
    """
    said = subprocess.check_output([sys.executable, write("script.py", script)], text=True)
    assert said == "1 0.0 set()\n"


def test_when_runs_are_killed_at_random_moments_then_resuming_equals_one_run():
    DATA.to_csv("data.csv", index=False)
    command = [*BENCH, "run", "--models", "logged(0.05)", "--dataset", "data.csv"]
    command += ["--plugin", FAULTY, "--origins", "30", "--refit", "1", "--jobs", "1"]
    for fits in np.random.default_rng(0).integers(5, 12, 2).cumsum():
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_until(lambda fits=fits: len(noted_fits()) >= fits)
            process.kill()
    options = {"plugins": FAULTY, "origins": 30, "refit": 1, "jobs": 1}
    assert 0 < bench.run("logged(0.05)", "data.csv", dry_run=True, **options)["to_fit"][1] < 30
    resumed = bench.run("logged(0.05)", "data.csv", **options)
    whole = bench.run("logged(0.05)", "data.csv", no_cache=True, **options)
    assert resumed.forecasts.equals(whole.forecasts)


def test_when_blocks_are_slower_than_their_spec_says_then_each_is_kept_as_it_ends():
    command = [*BENCH, "run", "--models", "logged(2.1)", "--dataset", "ar1", "--plugin", FAULTY]
    with subprocess.Popen([*command, "--refit", "1", "--jobs", "1"]) as process:
        wait_until(lambda: len(noted_fits()) == 2)
        process.kill()
    assert bench.run("logged(2.1)", "ar1", plugins=FAULTY, refit=1, dry_run=True)["cached"][1] == 1


def test_when_a_dry_run_is_asked_for_then_it_shows_the_work_and_does_none(first_run):
    DATA.to_csv("data.csv", index=False)
    arguments = ["--models", "dice, logged, lstm", "--dataset", "data.csv", "--plugin", FAULTY]
    arguments += ["--test-start", OPTIONS["test_start"], "--refit", 5, "--window", 20]
    done = cli("run", *arguments, "--dry-run", columns=200)
    rows = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert done.returncode == 0
    assert "12 fits to do, and 0 in the cache." in rows
    assert "logged 4 0 4 yes" in rows
    assert "lstm 4 0 0 yes needs at least 32 rows and has 20" in rows
    assert os.listdir() == ["data.csv"]  # noqa: PTH208
