"""Fits a model on the whole series, shows its details, and tests its residuals."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from math import isclose
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.adapter import ModelAdapter, checked, predict_each
from bench.backtest.barrier import until
from bench.backtest.block import Block
from bench.backtest.forecast_table import point_of
from bench.backtest.isolation import run_isolated
from bench.backtest.plan import Span, seen_by_models
from bench.backtest.results import Problem
from bench.commands.diagnose import patterns, plots
from bench.commands.diagnose.subject import Subject
from bench.core.contract import Ahead, Details, Floats, Forecast, History, Task
from bench.core.errors import Decline
from bench.core.settings import Settings
from bench.registry.member import Member
from bench.registry.plugins import Registry
from bench.reports.page import Page
from bench.workers.batch import import_libraries
from bench.workers.process import Failure, WorkerStatus
from bench.workers.worker import WorkerOptions, local_workers

MOST_RESIDUALS = 25_000
MOST_RESIDUALS_ONE_BY_ONE = 1_000
_MOST_TABLE_ROWS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFit(Details):
    label: str = ""
    status: str = "ok"  # or skipped, failed or timeout
    reason: str = ""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    scale: float = 1.0  # the model saw the target multiplied by this
    residuals: patterns.Sample | None = None  # in sample, one step ahead
    rmse: float | None = None
    random_walk_rmse: float | None = None  # the random walk's, on the same rows


# A fit whose residuals are not yet tested, and its one-step forecasts of the last rows.
Fitted = tuple[ModelFit, Floats | None]


def fit_in_worker(
    member: Member, subject: Subject, settings: Settings, registry: Registry, verbose: bool
) -> Fitted | Problem:
    """There it cannot print or leave files. Seeds, time limits and crashes are as in a backtest."""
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
    if isinstance(result, Failure):
        return result.problem
    fit, points = result
    return replace(fit, scale=factor), points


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
    chosen, details = model.chosen, model.details()
    # The copies have none of the types of the model's library, which only the worker has loaded.
    fit = ModelFit(
        chosen={str(name): _plain(value) for name, value in chosen.items()},
        facts={str(name): _plain(value) for name, value in details.facts.items()},
        tables=_plain_tables(details.tables, _plain, fewest_columns=1),
        curves=_plain_tables(details.curves, float, fewest_columns=2),
        estimated=max(0, int(details.estimated)),
    )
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
    return fit, None if points is None else points[:, 0]


def _plain_tables(
    tables: Mapping[str, Mapping[str, Any]], cell: Callable[[Any], Any], fewest_columns: int
) -> dict[str, dict[str, list[Any]]]:
    copies = {}
    for name, table in tables.items():
        columns = {str(title): [*map(cell, values)] for title, values in table.items()}
        if len({len(values) for values in columns.values()}) > 1:
            raise ValueError(f"the columns of {name!r} in details() differ in length")
        if sum(map(bool, columns.values())) >= fewest_columns:
            copies[str(name)] = columns
    return copies


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    return value if type(value) in (bool, int, float, type(None)) else str(value)


def assess(
    label: str, outcome: Fitted | Problem, subject: Subject
) -> tuple[ModelFit, pd.Series | None]:
    """The fit's statistics, and its residuals by date."""
    if isinstance(outcome, Problem):
        return ModelFit(label=label, status=outcome.status, reason=outcome.reason), None
    fit, points = replace(outcome[0], label=label), outcome[1]
    if points is None:
        return fit, None
    last = slice(-len(points), None)
    residuals = subject.y[last] - points / fit.scale
    sample = patterns.Sample(residuals, subject, fit.estimated)
    rmse, of_walk = map(patterns.root_mean_square, (residuals, np.diff(subject.y)[last]))
    fit = replace(fit, residuals=sample, rmse=rmse, random_walk_rmse=of_walk)
    return fit, pd.Series(residuals, subject.dates[last])


def add_model_section(
    page: Page, subject: Subject, fit: ModelFit, residuals: pd.Series | None
) -> None:
    page.heading(f"Model: {fit.label}")
    if fit.status != "ok":
        page.items([(fit.status, fit.reason)])
        return
    page.text(f"It was fitted on all {len(subject.y):,} rows, so these results are in sample.")
    if not isclose(fit.scale, 1):
        page.text(
            f"As in a run, the model sees the target times {fit.scale:,.6g}, which hides later "
            "splits and dividends. Its details are in those units, and the residuals in yours."
        )
    _add_details(page, fit)
    page.heading("Residuals", 3)
    sample = fit.residuals
    if sample is None or residuals is None:
        page.text("The model predicts only the direction, so it has no residuals.")
        return
    page.text(f"They are the actual values minus the one-step forecasts, on {sample.rows:,} rows.")
    patterns.add_ljung_box(page, {"residuals": sample})
    items = [_error_reading(fit), patterns.autocorrelation_reading(sample, "residuals")]
    page.items(items + patterns.other_readings(sample) if sample.deviation else items)
    if sample.correlogram:
        caption = "Ideal residuals are normal, with a steady spread and an ACF within the band."
        if subject.logged:
            caption += " A price's residuals grow with it, which alone makes their tails heavier."
        draw = partial(plots.residuals, subject, residuals.to_numpy(), sample.correlogram)
        page.figure("residuals", caption, draw, 6)


def _error_reading(fit: ModelFit) -> tuple[str, str]:
    rmse, of_walk = fit.rmse, fit.random_walk_rmse
    text = f"The RMSE is {rmse:,.6g}, against {of_walk:,.6g} for the random walk."
    if rmse is not None and of_walk:
        verdict = "The model is no better even on the rows that it was fitted on."
        if rmse < of_walk:
            verdict = "In-sample errors are optimistic, so only a backtest can confirm a gain."
        text += f" The ratio is {rmse / of_walk:.4f}. {verdict}"
    return "Error", text


def _add_details(page: Page, fit: ModelFit) -> None:
    facts = {**fit.chosen, **fit.facts}
    page.items((name, _fact(value)) for name, value in facts.items())
    if any(re.search("aic|bic", name.lower()) for name in facts):
        page.text("A lower AIC or BIC is better, among fits to the same rows and differences.")
    for title, table in fit.tables.items():
        page.heading(title, 3)
        page.table({name: values[:_MOST_TABLE_ROWS] for name, values in table.items()})
        if (rows := max(map(len, table.values()))) > _MOST_TABLE_ROWS:
            page.text(f"These are the first {_MOST_TABLE_ROWS} of {rows:,} rows. The JSON has all.")
        if any(re.search(r"(std|standard)\W?.?err", name.lower()) for name in table):
            page.text(
                "A coefficient within two standard errors of zero could well be zero. Changing "
                "volatility can make these errors too small."
            )
    for title, curve in fit.curves.items():
        page.heading(title, 3)
        # Five points are also given as a table, since a terminal shows no figure.
        shown = np.unique(np.linspace(0, max(map(len, curve.values())) - 1, 5, dtype=int))
        page.table(pd.DataFrame(curve).iloc[shown], {next(iter(curve)): ",g"})
        if any("valid" in name.lower() for name in curve):
            page.text("When only the training curve improves, the model is overfitting.")
        page.figure(f"curve-{title}", f"{title}, in full.", partial(plots.curve, title, curve), 3.4)


def _fact(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}" if 1_000 <= abs(value) < 1e12 else f"{value:.6g}"
    return str(value)
