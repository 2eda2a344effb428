"""A loose plugin of models that misbehave, and of some that report what they were given."""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import bench


class Last:
    def fit(self, history, task):
        pass

    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, history.y[-1]))


class Fault(Last):
    """Goes wrong in one way once `series` has `rows` rows."""

    def __init__(self, how: str, rows: int = 0, series: str | None = None):
        self.how, self.rows, self.series = how, rows, series

    def predict(self, history, task):
        if len(history.y) < self.rows or self.series not in (None, history.name):
            return super().predict(history, task)
        if self.how in ("sleep", "exit", "exit0", "segfault"):
            # Without process groups nothing finds the child of a process that has died.
            seconds = 600 if self.how == "sleep" or hasattr(os, "killpg") else 0
            child = subprocess.Popen([sys.executable, "-c", f"import time; time.sleep({seconds})"])
            with Path("pids").open("a") as pids:
                print(os.getpid(), child.pid, file=pids)
        match self.how:
            case "raise":
                raise RuntimeError("no good")
            case "sys_exit":
                sys.exit(3)
            case "decline":
                raise bench.Decline("needs a volume column")
            case "sleep":
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                time.sleep(600)
            case "exit" | "exit0":
                os._exit(0 if self.how == "exit0" else 9)
            case "segfault":
                os.kill(os.getpid(), signal.SIGSEGV)
            case "nan" | "inf":
                return bench.Forecast(point=np.full(task.horizon, float(self.how)))
            case "short":
                return bench.Forecast(point=np.zeros(task.horizon - 1))
            case "other_part":
                return bench.Forecast(p_up=np.full(task.horizon, 0.5))
        return None


class Slow(Last):
    def __init__(self, seconds: float):
        self.seconds = seconds

    def fit(self, history, task):
        time.sleep(self.seconds)


class Dice(Last):
    """Draws from the task's seed and from the global generators."""

    def __init__(self, sides: int = 6):
        self.sides = sides

    def fit(self, history, task):
        draws = np.random.default_rng(task.seed).random(), np.random.rand()  # noqa: NPY002
        self.offset = sum(draws) + random.random()

    def predict(self, history, task):
        return bench.Forecast(point=super().predict(history, task).point + self.offset)


class Reports:
    """Forecasts, step by step: rows at the fit, rows now, the first value, and its process."""

    def fit(self, history, task):
        self.rows = len(history.y)

    def predict(self, history, task):
        report = [self.rows, len(history.y), history.y[0], os.getpid()]
        return bench.Forecast(point=np.array(report[: task.horizon], dtype=float))


class Logged(Dice):
    """Notes each fit in the file `fits`, and takes its time over it."""

    def __init__(self, seconds: float = 0.0):
        self.seconds = seconds

    def fit(self, history, task):
        super().fit(history, task)
        with Path("fits").open("a") as log:
            print(len(history.y), os.getpid(), os.getppid(), file=log)
        time.sleep(self.seconds)


class Updated:
    """Forecasts, step by step: rows at the fit, rows at the last estimate, and rows now."""

    def fit(self, history, task):
        self.fitted = self.estimated = len(history.y)

    def update(self, history, task):
        self.estimated = int(np.isfinite(history.y.base).sum())

    def predict(self, history, task):
        return self.predict_many(history, np.array([len(history.y)]), task)[0]

    def predict_many(self, history, ends, task):
        with Path("reach").open("a") as log:
            print(self.estimated, int(np.isfinite(history.y.base).sum()), file=log)
        rows = [[self.fitted, self.estimated, end] for end in ends]
        return bench.Forecast(point=np.array(rows, dtype=float)[:, : task.horizon])


class Pooled:
    """Forecasts, step by step: series learnt from, and rows since the newest date among them."""

    def fit(self, history, task):
        self.fit_panel([history], task)

    def fit_panel(self, histories, task):
        self.series, self.newest = len(histories), max(each.dates[-1] for each in histories)

    update_panel = fit_panel

    def predict(self, history, task):
        report = [self.series, len(history.dates[history.dates > self.newest])]
        if history.dates[-1] < self.newest:
            raise RuntimeError("learnt from a later date")
        return bench.Forecast(point=np.array(report[: task.horizon], dtype=float))


class Threads(Last):
    def predict(self, history, task):
        import scipy.linalg  # noqa: F401
        import torch
        from threadpoolctl import threadpool_info

        most = max(torch.get_num_threads(), *(pool["num_threads"] for pool in threadpool_info()))
        return bench.Forecast(point=np.full(task.horizon, most))


class LateTorch(Last):
    def fit(self, history, task):
        import torch

        self.draw = torch.rand(1).item()

    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, self.draw))


class Meddles(Last):
    def fit(self, history, task):
        import torch

        np.seterr(all="raise")
        torch.set_default_dtype(torch.float64)
        os.chdir("/")


class Noisy(Last):
    def fit(self, history, task):
        print("python chatter", flush=True)
        os.write(2, b"native chatter\n")


@bench.hookimpl
def bench_models():
    models = (Last, Fault, Slow, Dice, Reports, Logged, Updated, Threads, LateTorch, Meddles, Noisy)
    specs = [bench.ModelSpec(model.__name__.lower(), model, cached=True) for model in models]
    return [*specs, bench.ModelSpec("pooled", Pooled, pooled=True, cached=True)]
