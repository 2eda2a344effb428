"""Fits a model on the whole series in a worker, where it can neither print nor leave files."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.adapter import ModelAdapter, predict_each
from bench.backtest.barrier import until
from bench.backtest.block import Block
from bench.backtest.forecast_checks import checked
from bench.backtest.forecast_table import point_of
from bench.backtest.isolation import run_isolated
from bench.backtest.plan import Span, seen_by_models
from bench.backtest.results import Problem
from bench.commands.diagnose.subject import Subject
from bench.core.contract import Ahead, Details, Floats, Forecast, History, Task
from bench.core.errors import Decline
from bench.core.settings import Settings
from bench.registry.member import Member
from bench.registry.plugins import Registry
from bench.workers.batch import import_libraries
from bench.workers.process import Failure, WorkerStatus
from bench.workers.worker import WorkerOptions, local_workers

MOST_RESIDUALS = 25_000
MOST_RESIDUALS_ONE_BY_ONE = 1_000


@dataclass(frozen=True, eq=False)
class Fitted:
    chosen: dict[str, str | float]
    details: Details
    points: Floats | None  # the one-step forecasts of the last rows
    scale: float = 1.0  # the model saw the target multiplied by this, and forecast that


def fit_in_worker(
    member: Member, subject: Subject, settings: Settings, registry: Registry, verbose: bool
) -> Fitted | Problem:
    """Seeds, the time limit and crashes are handled as for a block of a backtest."""
    rows = len(subject.y)
    if rows < member.min_history:
        return Problem("skipped", f"needs {member.min_history:,} rows, and there are {rows:,}")
    history, factor = seen_by_models(subject.series, subject.dataset, rows)
    # No forecast goes past the last row, so `ahead` only needs the right shape.
    dates = history.dates
    known = {name: history.covariates[name][-1:] for name in history.ahead.covariates}
    ahead = Ahead(pd.DatetimeIndex([dates[-1] + (dates[-1] - dates[-2])]), known)
    history = replace(history, kind=subject.kind, ahead=ahead)
    task = Task(season=subject.season, seed=settings.seed, device=settings.device)
    with local_workers(1, WorkerOptions(settings.timeout, verbose, registry.files)) as (worker,):
        result = worker.run(partial(_run_there, member, history, task), lambda: False)
    return result.problem if isinstance(result, Failure) else replace(result, scale=factor)


def _run_there(member: Member, history: History, task: Task, status: WorkerStatus) -> Fitted:
    import_libraries(member)
    rows = len(history.y)
    # Other text here would give other seeds, and saved diagnoses could not be reproduced.
    identity = f"examiner(member={member.identity()})"
    seed = Block.of(Span(history, 0, np.array([rows]))).seed(task.seed, identity)
    status.start_stage(0)
    # Among links to the user's files, a model reads what it would in a run and leaves nothing.
    with suppress(OSError):  # Windows allows links to few users; the model then works in place
        (folder := status.folder / "links").mkdir()
        for path in Path.cwd().iterdir():
            (folder / path.name).symlink_to(path)
        os.chdir(folder)
    task = replace(task, seed=seed)
    return run_isolated(lambda: examine(member, until(history, rows, 1), task), seed)


def examine(member: Member, history: History, task: Task) -> Fitted:
    model = ModelAdapter(member())
    model.fit([history], task)
    chosen, details = _plain_values(model.chosen), _plain_details(model.details())
    rows = len(history.y)
    is_fast = model.has_fast_path and not model.predicts_panel
    most = MOST_RESIDUALS if is_fast else MOST_RESIDUALS_ONE_BY_ONE
    first = max(1, member.min_history if model.warmup is None else model.warmup, rows - most)
    if first >= rows:
        raise Decline(f"needs {first:,} rows before its first forecast, which leaves no residual")

    def predict_alone(known: History, task: Task) -> Forecast:
        return checked(model.predict_panel([known], task)[0], "predict_panel", known, task)

    roll = partial(predict_each, predict_alone) if model.predicts_panel else model.roll
    points = point_of(roll(history, np.arange(first, rows), task))
    return Fitted(chosen, details, None if points is None else points[:, 0])


def _plain_details(details: Details) -> Details:
    """A copy without the types of the model's library, which only the worker has loaded."""
    tables = {str(name): _columns(name, table, _plain) for name, table in details.tables.items()}
    curves = {str(name): _columns(name, curve, float) for name, curve in details.curves.items()}
    return Details(
        facts=_plain_values(details.facts),
        tables={name: table for name, table in tables.items() if any(table.values())},
        curves={
            name: curve for name, curve in curves.items() if sum(map(bool, curve.values())) > 1
        },
        estimated=max(0, int(details.estimated)),
    )


def _columns(
    name: str, table: Mapping[str, Any], cell: Callable[[Any], Any]
) -> dict[str, list[Any]]:
    columns = {str(title): [cell(value) for value in values] for title, values in table.items()}
    if len({len(values) for values in columns.values()}) > 1:
        raise ValueError(f"the columns of {name!r} in details() differ in length")
    return columns


def _plain_values(values: Mapping[str, Any]) -> dict[str, Any]:
    return {str(name): _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if type(value) in (bool, int, float, type(None)) else str(value)
