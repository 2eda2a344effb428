"""What a fitted model reports about itself, and the tests of its residuals."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from math import isclose
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.results import Problem
from bench.commands.diagnose import patterns, plots
from bench.commands.diagnose.fitting import Fitted
from bench.commands.diagnose.subject import Subject
from bench.core.contract import Details
from bench.reports.page import Page

_MOST_TABLE_ROWS = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelFit(Details):
    label: str
    status: str = "ok"  # or skipped, failed or timeout
    reason: str = ""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    scale: float = 1.0  # the model saw the target multiplied by this
    residuals: patterns.Sample | None = None  # in sample, one step ahead
    rmse: float | None = None
    random_walk_rmse: float | None = None  # the random walk's, on the same rows


def assess(
    label: str, outcome: Fitted | Problem, subject: Subject
) -> tuple[ModelFit, pd.Series | None]:
    """The fit's statistics, and its residuals by date."""
    if isinstance(outcome, Problem):
        return ModelFit(label=label, status=outcome.status, reason=outcome.reason), None
    fit = ModelFit(label=label, chosen=outcome.chosen, scale=outcome.scale, **vars(outcome.details))
    if outcome.points is None:
        return fit, None
    last = slice(-len(outcome.points), None)
    residuals = subject.y[last] - outcome.points / outcome.scale
    sample = patterns.Sample(residuals, subject, fit.estimated)
    rmse, of_walk = map(patterns.root_mean_square, (residuals, np.diff(subject.y)[last]))
    fit = replace(fit, residuals=sample, rmse=rmse, random_walk_rmse=of_walk)
    return fit, pd.Series(residuals, subject.dates[last])


def add_section(page: Page, subject: Subject, fit: ModelFit, residuals: pd.Series | None) -> None:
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
