"""One series as the table that a learner reads: the target's changes, then its covariates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bench.core.columns import EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.core.contract import Floats, History
from bench.core.errors import Decline, suggestion
from bench.toolkit.changes import Changes

_FEWEST_VALUES = 3


class Scaling(Protocol):
    """Turns one series into channels, by what it learnt from the training rows alone."""

    @property
    def target(self) -> Changes: ...

    def table(self, history: History, start: int = 0) -> Floats:
        """The rows from `start` on, (rows, channels), with the target's changes first."""


@dataclass(frozen=True)
class Channels:
    """The usual scaling: the target's changes, and each covariate's changes or values."""

    target: Changes
    covariates: Mapping[str, Changes | None]  # None for one without values in training

    @classmethod
    def fit(cls, histories: Sequence[History], names: Iterable[str]) -> list[Channels]:
        """One for each history. A covariate is differenced in all of them or in none."""
        scalings: list[dict[str, Changes | None]] = [{} for _ in histories]
        for name in (_find(histories[0], given) for given in names):
            columns = [history.covariates[name] for history in histories]
            known = [column[_is_known(name, column)] for column in columns]
            votes = [_wanders(values) for values in known if len(values) >= _FEWEST_VALUES]
            differenced = name in MARKET_COLUMNS or 2 * sum(votes) > len(votes)
            for scaling, values in zip(scalings, known, strict=True):
                enough = len(values) >= _FEWEST_VALUES
                scaling[name] = Changes.of(values, differenced) if enough else None
        return [cls(Changes.fit(h), s) for h, s in zip(histories, scalings, strict=True)]

    def table(self, history: History, start: int = 0) -> Floats:
        """What is unknown is 0, the training mean."""
        table = np.zeros((len(history.y) - start, 1 + len(self.covariates)))
        # The first row has no change. Every later one needs the row before it.
        first = max(start, 1)
        table[first - start :, 0] = self.target.encode(history.y[first - 1 :])[1:]
        for channel, (name, changes) in enumerate(self.covariates.items(), start=1):
            if changes is not None:
                values = history.covariates[name]
                rows = np.flatnonzero(_is_known(name, values))
                rows = rows[max(int(rows.searchsorted(start)), 1) - 1 :]
                table[rows[1:] - start, channel] = changes.encode(values[rows])[1:]
        return table


def default_covariates(history: History) -> list[str]:
    """What a model reads if it is told no columns. They are chosen by their names alone.

    A split is no move. So past splits and dividends are left out, and so are the raw prices and
    volumes that the data also has adjusted.
    """
    names = list(history.covariates)
    raw = {name for name in MARKET_COLUMNS if f"adj_{name}" in names}
    if raw:
        raw.add("close")  # whose adjusted form is usually the target
    left_out = (raw | set(EVENT_COLUMNS)) - set(history.ahead.covariates)
    return [name for name in names if name not in left_out]


def _find(history: History, given: str) -> str:
    for name in (given, column_name(given)):
        if name in history.covariates:
            return name
    raise Decline(
        f"the data has no covariate {given!r}.{suggestion(given, history.covariates)} "
        f"It has: {', '.join(history.covariates) or 'none'}"
    )


def _is_known(name: str, values: Floats) -> NDArray[np.bool_]:
    # Vendors write 0 for an open or a volume that they lack.
    return np.isfinite(values) & ((values != 0) | (name not in MARKET_COLUMNS))


def _wanders(values: Floats) -> bool:
    """Whether the lag-1 autocorrelation is as near to 1 as a random walk's of this length is."""
    centred = values - values.mean()
    # Dickey and Fuller's n(1 - rho) passes 30 in about one random walk of a thousand.
    return bool(centred[1:] @ centred[:-1] > max(1 - 30 / len(values), 0.5) * (centred @ centred))
