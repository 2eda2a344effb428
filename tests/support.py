"""Small builders that the tests share."""

import os
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import bench
from bench.backtest.block import Block
from bench.backtest.execution import run_block
from bench.backtest.plan import Span, make_plan
from bench.core.settings import make_settings
from bench.data.loading import load_dataset
from bench.registry.calls import read_call
from bench.registry.plugins import Registry

ROOT = Path(__file__).parents[1]
BENCH = [sys.executable, "-m", "bench"]
FAULTY = str(ROOT / "tests" / "faulty_plugin.py")

registry = cache(Registry)


def walk(rows, seed=0, autocorrelation=0.0):
    shocks = np.random.default_rng(seed).normal(0, 0.01, rows)
    for row in range(1, rows):
        shocks[row] += autocorrelation * shocks[row - 1]
    return 100 * np.exp(shocks.cumsum())


def days(rows, start="2020-01-01"):
    return pd.bdate_range(start, periods=rows)


def prices(rows=100, seed=0, start="2020-01-01", **columns):
    return pd.DataFrame({"ds": days(rows, start), "close": walk(rows, seed), **columns})


def panel(**frames):
    return pd.concat([frame.assign(unique_id=name) for name, frame in frames.items()])


def history(y, kind="price", **covariates):
    calendar = days(len(y) + 30)
    return bench.History(
        name="test",
        kind=kind,
        y=np.asarray(y, dtype=float),
        dates=calendar[: len(y)],
        ahead=bench.Ahead(calendar[len(y) :]),
        covariates=covariates,
    )


def ohlcv(y, seed=0):
    """Covariates that go with the closes `y`."""
    noise = np.abs(np.random.default_rng(seed).normal(0, 0.004, (4, len(y))))
    opens = np.concatenate([y[:1], y[:-1]]) * (1 + noise[0] - 0.003)
    return {
        "open": opens,
        "high": np.maximum(opens, y) * (1 + noise[1]),
        "low": np.minimum(opens, y) * (1 - noise[2]),
        "volume": 1e6 * (1 + 100 * noise[3]),
    }


def dataset(source, **options):
    """The Dataset that a run would make of a name, a path or a DataFrame."""
    frame = source if isinstance(source, pd.DataFrame) else None
    named = {"dataset": str(source)} if frame is None else {}
    return load_dataset(make_settings(options | named), frame, registry())


def plan(source, **options):
    return make_plan(dataset(source, **options), make_settings(options))


def member(model):
    if isinstance(model, str):
        return read_call(model, registry().models)
    return bench.Member(bench.ModelSpec("model", model))


def block(model, data, ends, update=None, **task):
    """One block run in this process: its Forecast, or its Problem."""
    work = Block.of(Span(data, 0, np.asarray(ends)))
    return run_block(member(model), work, bench.Task(**task), update).outcome


def with_analytic_bands(call):
    return f"{call[:-1]}, bands='analytic')" if "(" in call else f"{call}(bands='analytic')"


def fitted(model, data, **task):
    built = member(model)()
    built.fit(data, bench.Task(**task))
    return built


def rel_rmse(forecast, y, ends, step=1):
    """Computed here, apart from the metrics plugin."""
    actual, last = y[ends + step - 1], y[ends - 1]
    errors, naive = (actual - forecast.point[:, step - 1]) / last, (actual - last) / last
    return np.sqrt(np.mean(errors**2) / np.mean(naive**2))


def cli(*arguments, columns=100, **environment):
    return subprocess.run(
        [*BENCH, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=900,
        env=os.environ | {"COLUMNS": str(columns)} | environment,
    )


def write(name, text):
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def by_model(run):
    return run.scores.set_index("model")
