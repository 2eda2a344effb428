"""What is reused, and what is not. A dry run tells without starting a worker."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.cache import code
from faulty_plugin import Last
from processes import noted_fits, wait_until
from support import BENCH, FAULTY, ROOT, cli, panel, prices, write

DATA = prices(60, volume=np.arange(60.0) + 100)
OPTIONS = {"plugins": FAULTY, "test_start": str(DATA["ds"][40].date()), "refit": 5, "jobs": 1}
PLUGIN = """
import os
import numpy as np
import bench

class Mine:
    def fit(self, history, task):
        {}
    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, float(self.value)))

@bench.hookimpl
def bench_models():
    return [bench.ModelSpec("mine", Mine)]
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
    yield code._first_seen.clear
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
    source = PLUGIN.format("pass").replace("Mine)", "lambda: type('M', (Mine,), {'value': 1})())")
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


@pytest.mark.parametrize(
    "source",
    [
        PLUGIN.format("self.value = open('value.txt').read()"),
        PLUGIN.format("self.value = VALUE") + "VALUE = np.loadtxt('value.txt')",
        PLUGIN.format("self.value = os.environ['MINE_VALUE']"),
    ],
    ids=["file in fit", "file on import", "variable"],
)
def test_when_something_else_that_a_model_reads_changes_then_it_is_fitted_again(
    source, monkeypatch
):
    write("mine.py", source)
    write("value.txt", "1")
    monkeypatch.setenv("MINE_VALUE", "1")
    assert value_of_mine() == 1
    assert to_fit("mine", plugins="mine.py") == {"naive": 0, "mine": 0}
    write("value.txt", "2")
    monkeypatch.setenv("MINE_VALUE", "2")
    assert to_fit("mine", plugins="mine.py") == {"naive": 0, "mine": 4}


def test_when_a_models_code_cannot_be_pinned_down_then_it_is_not_cached():
    computed = write("mine.py", PLUGIN.format("self.value = __import__('ma' + 'th').pi"))
    models = [bench.ModelSpec("notebook", Last), "log(notebook)", "mine"]
    assert run(models, plugins=computed).ok
    table = run(models, plugins=computed, dry_run=True)
    assert list(table["to_fit"]) == [0, 4, 4, 4]
    assert list(table["kept"]) == [True, False, False, False]


def test_when_a_block_fails_then_it_is_not_kept_and_those_before_it_are():
    calls = ["fault('raise', rows=52)", "fault('decline', rows=52)"]
    run(calls)
    assert list(to_fit(calls).values()) == [0, 2, 2]


def test_when_all_is_cached_then_no_worker_starts_and_no_model_library_is_imported(restart):
    write("helper.py", "")
    source = PLUGIN.format("self.value = 1").replace("Mine)", "Mine, requires=('helper',))")
    bench.run("mine", "ar1", plugins=write("mine.py", source), origins=20, jobs=1)
    script = """
        import os, sys, bench
        bench.run("all", "ar1", dry_run=True)
        job = bench.api.prepare("mine", "ar1", {}, "mine.py", {"origins": 20}, False, False)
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
