import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import bench
from bench.workers.interrupts import uninterrupted
from bench.workers.worker import Worker, WorkerOptions, local_workers
from faulty_plugin import Last, Logged, Meddles
from processes import is_running, noted_fits, noted_pids, posix_only, wait_until
from support import BENCH, FAULTY, block, by_model, history, panel, prices, write

DATA = prices(50)  # row 45 is 2020-03-03
FAULTS = {
    "raise": ("failed", "RuntimeError: no good"),
    "sys_exit": ("failed", "SystemExit: 3"),
    "exit": ("failed", "its process died (exit status 9)"),
    "exit0": ("failed", "its process died (exit status 0)"),
    "segfault": (
        "failed",
        f"its process died ({'signal' if os.name == 'posix' else 'exit status'} 11",
    ),
    "sleep": ("timeout", "still running after 3 s"),
    "nan": ("failed", "returned NaN in point"),
    "inf": ("failed", "returned inf in point"),
    "short": ("failed", "point of shape (1,), where (2,) is needed"),
    "nothing": ("failed", "returned NoneType, not a bench.Forecast"),
    "other_part": ("failed", "gave p_up after giving point"),
    "decline": ("skipped", "needs a volume column"),
}


def test_when_models_go_wrong_then_each_is_named_and_the_others_finish():
    calls = [f"fault({how!r}, rows=45)" for how in FAULTS]
    run = bench.run([*calls, "drift"], DATA, plugins=FAULTY, horizon=2, timeout=3, jobs=2)
    scores = by_model(run)
    for call, (status, reason) in zip(calls, FAULTS.values(), strict=True):
        assert scores.loc[call, "status"] == status
        assert scores.loc[call, "detail"].startswith(f"{call} on data at cutoff 2020-03-03: ")
        assert reason in scores.loc[call, "detail"]
    assert scores.loc[calls, ["rank", "verdict", "rmse"]].isna().all().all()
    assert set(run.forecasts["model"]) == set(scores.index[:2]) == {"naive", "drift"}
    assert "no good" in run.errors["fault('raise', rows=45)"]
    assert len(noted_pids()) == 8
    wait_until(lambda: not any(map(is_running, noted_pids())), seconds=10)


@pytest.mark.parametrize("jobs", [1, 2])
def test_when_several_blocks_fail_then_the_earliest_is_reported(jobs):
    call = "fault('raise', rows=45, series='B')"
    three = panel(A=DATA, B=DATA, C=DATA)
    run = bench.run(call, three, plugins=FAULTY, refit=1, jobs=jobs)
    row = by_model(run).loc[call]
    assert row["detail"] == f"{call} on B at cutoff 2020-03-03: RuntimeError: no good"
    assert row["fits"] == 15
    assert call not in set(run.forecasts["model"])


def test_when_a_part_is_missing_from_a_whole_block_then_the_model_fails():
    run = bench.run("fault('other_part', rows=45)", DATA, plugins=FAULTY, refit=5)
    assert "at cutoff 2020-03-03: gave p_up after giving point" in run.scores["detail"][1]


def test_the_time_limit_is_per_block_and_leaves_out_loading():
    write("slow_library.py", "import time; time.sleep(3)")
    plugin = write(
        "plugin.py",
        """
        import bench
        from faulty_plugin import Slow

        @bench.hookimpl
        def bench_models():
            return [bench.ModelSpec("slow", Slow, requires=("slow_library",))]
        """,
    )
    # 9 blocks make batches of two, which together take longer than the limit.
    run = bench.run("slow(0.6)", prices(45), plugins=plugin, refit=1, timeout=1.1, jobs=1)
    assert run.ok, run.scores["detail"].tolist()


@posix_only
@pytest.mark.parametrize(
    ("name", "status"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGHUP", 129), ("SIGKILL", -9)]
)
def test_when_the_command_is_stopped_then_no_process_or_folder_is_left(name, status):
    signal_number = getattr(signal, name)
    arguments = ["run", "--dataset", "ar1", "--models", "fault('sleep')", "--plugin", FAULTY]
    process = subprocess.Popen(
        [*BENCH, *arguments, "--jobs", "2", "--out", "out"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    try:
        wait_until(lambda: len(noted_pids()) == 4)
        family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        if signal_number == signal.SIGINT:
            os.killpg(process.pid, signal_number)  # as a terminal sends it
        else:
            process.send_signal(signal_number)
        _, errors = process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode == status
    assert "Traceback" not in errors
    wait_until(lambda: not any(map(is_running, family)), seconds=10)
    assert os.listdir() == ["pids"]  # noqa: PTH208


def test_a_models_forecasts_depend_on_neither_the_other_models_nor_the_workers():
    def dice(models, label="dice", **options):
        run = bench.run(models, DATA, plugins=FAULTY, refit=4, no_cache=True, **options)
        return run.forecasts.query("model == @label").eval("y_hat - y_cutoff").to_numpy()

    alone = dice("dice", jobs=1)
    for models in ("dice(20), dice", "dice, dice(20)"):
        for jobs in (1, 2):
            assert np.array_equal(dice(models, jobs=jobs), alone)
    assert np.array_equal(dice("dice(sides=6)", "dice(sides=6)"), alone)
    assert len(np.unique(alone.round(9))) == 3
    assert not np.isin(dice("dice(20)", "dice(20)"), alone).any()
    assert not np.isin(dice("dice", seed=1), alone).any()


def test_when_a_model_imports_torch_itself_then_its_first_block_is_seeded_too():
    options = {"plugins": FAULTY, "refit": 4, "no_cache": True}
    one, two = (bench.run("latetorch", DATA, jobs=jobs, **options) for jobs in (1, 2))
    assert one.forecasts.equals(two.forecasts)


def test_global_settings_that_a_model_changes_end_with_its_block():
    import torch

    before = np.geterr(), torch.get_default_dtype(), Path.cwd()
    assert isinstance(block(Meddles, history(DATA["close"]), [40]), bench.Forecast)
    assert (np.geterr(), torch.get_default_dtype(), Path.cwd()) == before


def test_when_a_model_has_declined_then_its_hanging_block_is_not_waited_for():
    class DeclinesThenHangs(Last):
        def fit(self, history, task):
            if len(history.y) == 40:
                raise bench.Decline("not this")
            time.sleep(600)

    run = bench.run(DeclinesThenHangs, DATA, refit=5, jobs=2, timeout=100)
    assert (run.scores["status"][1], run.scores["seconds"][1] < 100) == ("skipped", True)


def test_when_one_series_has_many_refits_then_every_worker_gets_some():
    run = bench.run("reports", DATA, plugins=FAULTY, horizon=4, refit=1, jobs=2)
    pids = set(run.forecasts.query("model == 'reports' and step == 4")["y_hat"])
    assert len(pids) == 2
    assert os.getpid() not in pids


def test_when_blocks_are_tiny_then_they_are_sent_in_few_batches_and_all_finish(monkeypatch):
    batches, original = [], Worker.run

    def counting(worker, batch, is_cancelled):
        batches.append(batch)
        return original(worker, batch, is_cancelled)

    monkeypatch.setattr(Worker, "run", counting)
    many = panel(**{f"T{number}": DATA[:8] for number in range(400)})
    run = bench.run("naive", many, jobs=2, metrics="rmse", rank_by="rmse")
    assert run.forecasts["unique_id"].nunique() == 400
    assert 0 < len(batches) <= 16


def test_when_a_spec_understates_its_cost_then_its_blocks_are_shared_out_all_the_same():
    run = bench.run(
        bench.ModelSpec("slow", partial(Logged, 0.7), cost=0), DATA[:35], refit=1, jobs=2
    )
    assert run.ok
    assert sorted(rows for rows, *_ in noted_fits()) == list(range(28, 35))
    assert len({process for _, process, _ in noted_fits()}) == 2


def test_a_worker_uses_one_thread_whatever_the_environment_says(monkeypatch):
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(variable, "4")
    run = bench.run("threads", DATA, plugins=FAULTY, jobs=2)
    assert set(run.forecasts.query("model == 'threads'")["y_hat"]) == {1}


@pytest.mark.parametrize("verbose", [False, True])
def test_what_models_print_is_shown_only_on_request(verbose, capfd):
    bench.run("noisy", DATA, plugins=FAULTY, verbose=verbose)
    printed = capfd.readouterr()
    assert ("python chatter" in printed.out) == ("native chatter" in printed.err) == verbose


SCRIPT = """
import numpy as np
import bench

print("top level")
BONUS = 2.0

class Mine:
    def __init__(self, extra=0.0):
        self.extra = extra
    def fit(self, history, task):
        pass
    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, history.y[-1] + BONUS + self.extra))

models = [Mine, bench.ModelSpec("mine", Mine), "mine(extra=1)", "residual(mine, window_mean)"]
run = bench.run(models, "ar1", origins=20)
offsets = run.forecasts.eval("y_hat - y_cutoff").groupby(run.forecasts["model"]).mean()
print(run.ok, offsets[["Mine", "mine", "mine(extra=1)"]].round(6).tolist())
"""


@pytest.mark.parametrize("source", ["file", "stdin"])
def test_when_models_are_defined_in_an_unguarded_main_then_it_runs_once(source):
    """On standard input `__main__` has no file, as in a notebook."""
    arguments = [write("script.py", SCRIPT)] if source == "file" else ["-"]
    done = subprocess.run(
        [sys.executable, *arguments], input=SCRIPT, capture_output=True, text=True, timeout=300
    )
    assert (done.stdout, done.stderr) == ("top level\nTrue [2.0, 2.0, 3.0]\n", "")
    assert {path.name for path in Path().iterdir()} <= {"script.py"}


def test_when_a_model_cannot_be_pickled_then_only_it_fails():
    import threading

    lock = threading.Lock()
    run = bench.run([bench.ModelSpec("locked", lambda: lock), "drift"], DATA)
    assert by_model(run)["status"].to_dict() == {"naive": "ok", "drift": "ok", "locked": "failed"}
    assert "cannot be sent to a worker" in by_model(run).loc["locked", "detail"]


def test_a_worker_runs_any_function_and_is_replaced_only_when_it_dies():
    def process_id(status):
        return os.getpid()

    def at_stage_two(action, status):
        status.start_stage(2)
        action()

    with local_workers(1, WorkerOptions(timeout_s=60, verbose=False, plugins=())) as (worker,):
        run = partial(worker.run, is_cancelled=lambda: False)
        first = run(process_id)
        raised = run(partial(at_stage_two, lambda: 1 / 0))
        assert run(process_id) == first != os.getpid()
        died = run(partial(at_stage_two, lambda: os._exit(7)))
        second = run(process_id)
    assert raised.problem.reason == "ZeroDivisionError: division by zero"
    assert died.problem.reason == "its process died (exit status 7)"
    assert raised.position[0] == died.position[0] == 2
    assert second != first
    assert not is_running(second)


def test_a_model_may_start_processes_of_its_own():
    class StartsOne(Last):
        def fit(self, history, task):
            child = multiprocessing.get_context("spawn").Process(target=int)
            child.start()
            child.join()

    assert bench.run(StartsOne, DATA, jobs=1).ok


def test_when_a_library_would_swallow_ctrl_c_then_it_comes_afterwards():
    def swallow():
        with uninterrupted(), suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            swallow()
    finally:
        signal.signal(signal.SIGINT, before)
