"""Fits models outside bench's backtest, and so without its checks for look-ahead."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import loky
import numpy as np
import pandas as pd

import bench
from bench_replicate.catalogue import Effort
from bench_replicate.inputs import target_of

Result = TypeVar("Result")

# As in bench's workers, so that no result depends on the number of cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def history_of(frame: pd.DataFrame) -> bench.History:
    """All the rows of one series."""
    target, dates = target_of(frame), pd.DatetimeIndex(frame["ds"])
    columns = [name for name in bench.MARKET_COLUMNS if name in frame and name != target]
    return bench.History(
        name=frame["unique_id"].iloc[0],
        kind="price",
        y=frame[target].to_numpy(float),
        dates=dates,
        ahead=bench.Ahead(dates[:0]),
        covariates={name: frame[name].to_numpy(float) for name in columns},
    )


def fitted(model: bench.Model, history: bench.History, rows: int, seed: int = 0) -> Any:
    """The model, fitted on the first rows."""
    model.fit(bench.until(history, rows, 1), bench.Task(seed=seed))
    return model


def points(model: bench.Model, history: bench.History, ends: bench.Rows, step: int) -> bench.Floats:
    """The forecasts of steps 1 to `step` from each end."""
    point = bench.roll(model, history, ends, bench.Task(horizon=step)).point
    assert point is not None
    return point


def error_sizes(errors: Any) -> dict[str, float]:
    mse = float(np.mean(np.square(errors)))
    return {"mae": float(np.mean(np.abs(errors))), "mse": mse, "rmse": mse**0.5}


def in_parallel(
    function: Callable[..., Result], arguments: Iterable[tuple[Any, ...]], effort: Effort
) -> list[Result]:
    pool = loky.ProcessPoolExecutor(effort.jobs or loky.cpu_count(), env=_ONE_THREAD)
    try:
        futures = [pool.submit(function, *each) for each in arguments]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(kill_workers=True)
