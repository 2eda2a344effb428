"""Compares the target with each covariate: in levels, in changes, and one step ahead."""

import math
from dataclasses import dataclass

import numpy as np

from bench.commands.diagnose.subject import (
    Subject,
    changes_of,
    correlation,
    moves_in_proportion,
    standardised,
)
from bench.core.columns import DEFAULT_TARGETS, EVENT_COLUMNS, PRICE_COLUMNS
from bench.core.contract import Floats, Rows
from bench.data.kinds import kind_of
from bench.data.known import CALENDAR_NAMES

FEWEST_ROWS = 12
# These are the target itself in another guise.
_OWN_COLUMNS = {*PRICE_COLUMNS, *EVENT_COLUMNS, *DEFAULT_TARGETS}


@dataclass(frozen=True)
class Comparison:
    name: str
    rows: int  # those on which the covariate was compared
    levels_correlation: float
    changes_correlation: float
    changes_p_value: float
    lead_correlation: float  # with the target's next change, beyond what its last one says
    lead_p_value: float


@dataclass(frozen=True, eq=False)
class Pair:
    """The target and a covariate on the rows that they share, and their changes between them."""

    rows: Rows
    target: Floats
    covariate: Floats


def covariate_names(subject: Subject) -> list[str]:
    """The user's own first, then volume. Months and weekdays are left to the test of seasons."""
    own = _OWN_COLUMNS if subject.dataset.target in _OWN_COLUMNS else set(EVENT_COLUMNS)
    names = (name for name in subject.series.covariates if name not in (*own, *CALENDAR_NAMES))
    return sorted(names, key=lambda name: name in ("volume", "adj_volume"))


def on_own_dates(subject: Subject, name: str) -> Floats:
    """The covariate without the day by which it is held back from models."""
    values = subject.series.covariates[name]
    return np.append(values[1:], np.nan) if name in subject.dataset.held_back else values


def paired(subject: Subject, values: Floats) -> Pair | None:
    """None if the covariate is constant or has too few values. A stationary side stays as it is."""
    rows = np.flatnonzero(np.isfinite(values))
    renewed = rows[np.diff(values[rows], prepend=np.nan) != 0]
    # A quarterly figure on daily rows says something only on the days when it is renewed.
    if len(renewed) < len(rows) / 2 and len(np.unique(values[renewed])) >= FEWEST_ROWS:
        rows = renewed
    if len(rows) < FEWEST_ROWS or len(renewed) < 2:
        return None
    levels, covariate = subject.levels[rows], values[rows]
    if kind_of(standardised(covariate)) == "stationary":
        covariate = covariate[1:]
    else:
        covariate = changes_of(np.log(covariate) if moves_in_proportion(covariate) else covariate)
    return Pair(rows, levels[1:] if subject.kind == "stationary" else changes_of(levels), covariate)


def compare(subject: Subject, name: str) -> Comparison | None:
    """A lead is looked for in what a model would see, so that a later close cannot pass for one."""
    values = on_own_dates(subject, name)
    pair, seen = paired(subject, values), paired(subject, subject.series.covariates[name])
    if pair is None or seen is None:
        return None
    target, covariate = standardised(seen.target), standardised(seen.covariate)
    last = standardised(target[:-1])
    following, leading = (_beyond(each, last) for each in (target[1:], covariate[:-1]))
    return Comparison(
        name,
        len(pair.rows),
        correlation(subject.y[pair.rows], values[pair.rows]),
        *_tested_correlation(pair.target, pair.covariate),
        *_tested_correlation(following, leading),
    )


def _beyond(values: Floats, regressor: Floats) -> Floats:
    """What a standardised regressor leaves unexplained."""
    left = values - values.mean() - regressor * np.mean(values * regressor)
    return left if left.std() > 1e-8 else np.zeros_like(left)


def _tested_correlation(first: Floats, second: Floats) -> tuple[float, float]:
    """With a p-value that allows for changing volatility."""
    products = standardised(first) * standardised(second)
    if not products.any():
        return math.nan, math.nan
    z = products.sum() / math.sqrt(np.sum(products**2))
    return float(products.mean()), math.erfc(abs(z) / math.sqrt(2))
