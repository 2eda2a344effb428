"""Correlates the target with each covariate: in levels, in changes, and one step ahead."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import partial

import numpy as np
import pandas as pd

from bench.commands.diagnose import plots
from bench.commands.diagnose.patterns import SIGNIFICANCE
from bench.commands.diagnose.subject import (
    Subject,
    changes_of,
    correlation,
    moves_in_proportion,
    standardised,
)
from bench.core.columns import DEFAULT_TARGETS, EVENT_COLUMNS, PRICE_COLUMNS
from bench.core.contract import Floats, Rows
from bench.data.covariates import CALENDAR_NAMES
from bench.data.kinds import kind_of
from bench.reports.page import Page

_FEWEST_ROWS = 12
_MOST_FIGURES = 4
_MOST_SHOWN = 30
# If the target is one of these columns, the others only repeat it.
_OWN_COLUMNS = {*PRICE_COLUMNS, *EVENT_COLUMNS, *DEFAULT_TARGETS}


@dataclass(frozen=True)
class Correlations:
    name: str
    rows: int  # those on which the covariate was compared
    levels_correlation: float
    changes_correlation: float
    changes_p_value: float
    lead_correlation: float  # with the target's next change, controlling for its last one
    lead_p_value: float


def compare_all(subject: Subject) -> tuple[Correlations, ...]:
    """The user's covariates first, then volume. The calendar is left to the seasonality test."""
    own = _OWN_COLUMNS if subject.dataset.target in _OWN_COLUMNS else EVENT_COLUMNS
    names = [name for name in subject.series.covariates if name not in (*own, *CALENDAR_NAMES)]
    names.sort(key=lambda name: name in ("volume", "adj_volume"))
    return tuple(filter(None, (_compare(subject, name) for name in names)))


def _compare(subject: Subject, name: str) -> Correlations | None:
    values = _on_own_dates(subject, name)
    # The lead is measured on the values that models see, so that a later close is not a lead.
    pair, seen = _paired(subject, values), _paired(subject, subject.series.covariates[name])
    if pair is None or seen is None:
        return None
    rows, target, covariate = pair
    levels, _ = correlation(subject.y[rows], values[rows])
    changes = correlation(target, covariate)
    target, covariate = map(standardised, seen[1:])
    last = standardised(target[:-1])
    lead = correlation(_residuals(target[1:], last), _residuals(covariate[:-1], last))
    return Correlations(name, len(rows), levels, *changes, *lead)


def _on_own_dates(subject: Subject, name: str) -> Floats:
    """Undoes the delay of one row with which models see some covariates."""
    values = subject.series.covariates[name]
    return np.append(values[1:], np.nan) if name in subject.dataset.held_back else values


def _paired(subject: Subject, values: Floats) -> tuple[Rows, Floats, Floats] | None:
    """The rows to compare on, and the target's and the covariate's changes between them.

    A stationary side is not differenced. None if the covariate is constant or has too few values.
    """
    rows = np.flatnonzero(np.isfinite(values))
    renewed = rows[np.diff(values[rows], prepend=np.nan) != 0]
    # A quarterly figure on daily rows is informative only on the days when it changes.
    if len(renewed) < len(rows) / 2 and len(np.unique(values[renewed])) >= _FEWEST_ROWS:
        rows = renewed
    if len(rows) < _FEWEST_ROWS or len(renewed) < 2:
        return None
    levels, covariate = subject.levels[rows], values[rows]
    if kind_of(standardised(covariate)) == "stationary":
        covariate = covariate[1:]
    else:
        covariate = changes_of(np.log(covariate) if moves_in_proportion(covariate) else covariate)
    return rows, levels[1:] if subject.kind == "stationary" else changes_of(levels), covariate


def _residuals(values: Floats, regressor: Floats) -> Floats:
    """What a regression on a standardised regressor leaves unexplained."""
    left = values - values.mean() - regressor * np.mean(values * regressor)
    return left if left.std() > 1e-8 else np.zeros_like(left)


def add_section(
    page: Page, subject: Subject, found: Sequence[Correlations], differenced: bool
) -> None:
    if not found:
        return
    page.heading("Does a covariate help?")
    level = SIGNIFICANCE / len(found)  # Bonferroni: among many, one would be significant by chance
    if len(found) > _MOST_SHOWN:
        page.text(f"These {_MOST_SHOWN} of {len(found):,} lead most clearly. The JSON has all.")
        found = sorted(found, key=lambda x: np.nan_to_num(x.lead_p_value, nan=2))[:_MOST_SHOWN]
    titles = ("correlation with", "rows", "levels", "changes", "p", "next change", "next p")
    formats = dict(zip(titles[2:], ("+.3f", "+.3f", ".3g", "+.3f", ".3g"), strict=True))
    page.table(pd.DataFrame(map(astuple, found), columns=titles), formats)
    if differenced:
        page.text(
            "The correlation of levels is misleading, since two unrelated non-stationary series "
            "often have a high one. Judge by the changes."
        )
    if subject.averaged:
        page.text("An average lags behind its period's last value, which can create a false lead.")
    page.items((each.name, _reading(each, subject, level, differenced)) for each in found)
    for name in (each.name for each in found[:_MOST_FIGURES]):
        values = _on_own_dates(subject, name)
        if pair := _paired(subject, values):
            draw = partial(plots.covariate, subject, name, values, *pair[1:])
            page.figure(f"covariate-{name}", f"{subject.dataset.target} and {name}.", draw, 3.4)


def _reading(found: Correlations, subject: Subject, level: float, differenced: bool) -> str:
    if found.changes_p_value < level:
        way = "with" if found.changes_correlation > 0 else "against"
        use = "which does not help to forecast it"
        if found.name in subject.dataset.known:
            use = "and is known in advance, so a model can use it"
        text = f"It moves {way} the target at the same time, {use}."
    elif differenced and abs(found.levels_correlation) > 0.5:
        text = "The levels look related, but the changes show no clear link."
    else:
        text = "It has no clear link with the target at the same time."
    if found.lead_p_value < level:
        return (
            f"{text} It leads the target by one step and explains {found.lead_correlation**2:.1%} "
            "of its variance. That is worth a backtest, if it was really known in time."
        )
    return f"{text} There is no sign that it leads the target."
