"""Fits a model on the whole series in a worker, where it can neither print nor leave files."""

import pickle
import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextlib import ExitStack, chdir, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from bench.backtest.block import Block
from bench.backtest.plan import Span, seen_by_models
from bench.backtest.results import Problem
from bench.backtest.rolling import has_fast_path, roll
from bench.commands.diagnose.subject import Subject
from bench.core.contract import Ahead, Details, Floats, Forecast, History, Task
from bench.core.errors import Decline
from bench.core.settings import Settings
from bench.core.specs.models import ModelSpec
from bench.registry.member import Member
from bench.registry.plugins import Registry
from bench.workers.pool import workers
from bench.workers.worker import Bundle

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
    """Runs as a block of a backtest does, so seeds, time limits and crashes are handled alike."""
    rows = len(subject.y)
    if rows < member.min_history:
        return Problem("skipped", f"needs {member.min_history:,} rows, and there are {rows:,}")
    history, factor = _history(subject)
    task = Task(season=subject.season, seed=settings.seed, device=settings.device)
    with (
        tempfile.TemporaryDirectory(prefix="bench-") as scratch,
        workers(1, settings.timeout, verbose) as (worker,),
    ):
        report = Path(scratch, "fitted")
        examiner = Member(ModelSpec("examiner", partial(_Examiner, report, Path.cwd())), (member,))
        block = Block.of(Span(history, 0, np.array([rows])))
        files = tuple(registry.files)
        worker.start(Bundle(cloudpickle.dumps(examiner), files, (block,), task, None, None))
        while (result := worker.poll()) is None:
            wait([worker.future], timeout=0.2)
        if isinstance(problem := result.blocks[0].outcome, Problem):
            return problem
        fitted: Fitted = pickle.loads(report.read_bytes())
    return replace(fitted, scale=factor)


def _history(subject: Subject) -> tuple[History, float]:
    """No forecast goes past the last row, so what is ahead of it only has the right shape."""
    history, factor = seen_by_models(subject.series, subject.dataset, len(subject.y))
    dates = history.dates
    known = {name: history.covariates[name][-1:] for name in history.ahead.covariates}
    ahead = Ahead(pd.DatetimeIndex([dates[-1] + (dates[-1] - dates[-2])]), known)
    return replace(history, kind=subject.kind, ahead=ahead), factor


class _Examiner:
    """Stands in for a model in the worker, and writes what it finds to the file `report`."""

    def __init__(self, report: Path, working_folder: Path, member: Member) -> None:
        self._report, self._working_folder, self._member = report, working_folder, member

    def fit(self, history: History, task: Task) -> None:
        # Among links to the user's files, a model reads what it would in a run and leaves nothing.
        with tempfile.TemporaryDirectory(dir=self._report.parent) as folder, ExitStack() as undo:
            with suppress(OSError):  # Windows allows links to few users; it then works in place
                for path in self._working_folder.iterdir():
                    Path(folder, path.name).symlink_to(path)
                undo.enter_context(chdir(folder))
            self._report.write_bytes(pickle.dumps(examine(self._member, history, task)))

    def predict(self, history: History, task: Task) -> Forecast:
        """A block must end in a forecast. Nobody reads this one."""
        return Forecast(point=history.y[-1:])


def examine(member: Member, history: History, task: Task) -> Fitted:
    model: Any = member()
    if hasattr(model, "fit"):
        model.fit(history, task)
    else:
        model.fit_panel([history], task)
    chosen = _plain_values(getattr(model, "chosen", {}))
    details = _plain_details(model.details() if hasattr(model, "details") else Details())
    rolled: Any = _AsPanel(model) if hasattr(model, "predict_panel") else model
    rows = len(history.y)
    most = MOST_RESIDUALS if has_fast_path(rolled) else MOST_RESIDUALS_ONE_BY_ONE
    first = max(1, getattr(model, "warmup", member.min_history), rows - most)
    if first >= rows:
        raise Decline(f"needs {first:,} rows before its first forecast, which leaves no residual")
    forecast = roll(rolled, history, np.arange(first, rows), task)
    points = forecast.point
    if points is None and forecast.quantiles is not None:
        points = forecast.quantiles[..., task.quantiles.index(0.5)]
    return Fitted(chosen, details, None if points is None else points[:, 0])


class _AsPanel:
    def __init__(self, model: Any) -> None:
        self._model = model

    def predict(self, history: History, task: Task) -> Any:
        return self._model.predict_panel([history], task)[0]


def _plain_details(details: object) -> Details:
    """Checked, and free of the types of the model's library, which only the worker has loaded."""
    if not isinstance(details, Details):
        raise TypeError(f"details() returned {type(details).__name__}, not a bench.Details")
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
