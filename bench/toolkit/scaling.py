"""Turns a series and its covariates into the standardised changes that learners read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from bench.core.columns import EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.core.contract import Floats, History
from bench.core.errors import Decline, suggestion

_FEWEST_VALUES = 3
# Changes whose deviation is below this share of their mean are constant but for rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Changes:
    """Log returns of a positive series, differences of any other, and a stationary one as it is.

    All are standardised with the training data's mean and deviation, and none is ever clipped. On
    raw prices small nets score up to 96 times the random walk's RMSE.

    Oil has closed below zero. A later change from or to such a value has no log return, so it is
    the difference as a share of `typical`, the mean value in training.
    """

    differenced: bool
    typical: float | None = None  # None where no logarithm is taken
    mean: float = 0.0
    deviation: float = 1.0  # 0 if the training data did not vary; then every value encodes as 0

    @classmethod
    def fit(cls, history: History) -> Self:
        return cls.of(history.y, differenced=history.kind != "stationary")

    @classmethod
    def of(cls, y: Floats, differenced: bool) -> Self:
        unscaled = cls(differenced, float(y.mean()) if differenced and y.min() > 0 else None)
        changes = unscaled.encode(y)[1:]
        mean, deviation = float(changes.mean()), float(changes.std())
        varies = deviation > _ROUNDING * abs(mean)
        return replace(unscaled, mean=mean, deviation=deviation if varies else 0.0)

    def encode(self, y: Floats) -> Floats:
        """One value per row, each from that row and the one before. The first is a placeholder."""
        before = np.concatenate([y[:1], y[:-1]])
        changes = y - before if self.differenced else y
        if self.typical is not None:
            positive = (y > 0) & (before > 0)
            ratios = np.divide(y, before, out=np.ones(len(y)), where=positive)
            changes = np.where(positive, np.log(ratios), changes / self.typical)
        return (changes - self.mean) / (self.deviation or np.inf)

    def decode(self, encoded: Floats, y_cutoff: Floats) -> Floats:
        """Forecasts in the target's units from encoded ones: (origins, horizon) and (origins,)."""
        changes = np.asarray(encoded, dtype=np.float64) * self.deviation + self.mean
        if not self.differenced:
            return changes
        start, moves = y_cutoff[:, None], changes.cumsum(axis=1)
        if self.typical is None:
            return start + moves
        return start + np.where(start > 0, start * np.expm1(moves), self.typical * moves)


class Scaling(Protocol):
    """Turns one series into channels, using statistics of the training rows only."""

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
    def fit(cls, histories: Sequence[History], names: Iterable[str]) -> list[Self]:
        """Fits one scaling for each history. A covariate is differenced in all or in none."""
        scalings: list[dict[str, Changes | None]] = [{} for _ in histories]
        for name in (_find(histories[0], given) for given in names):
            columns = [history.covariates[name] for history in histories]
            known = [column[_is_known(name, column)] for column in columns]
            votes = [_has_unit_root(values) for values in known if len(values) >= _FEWEST_VALUES]
            differenced = name in MARKET_COLUMNS or 2 * sum(votes) > len(votes)
            for scaling, values in zip(scalings, known, strict=True):
                enough = len(values) >= _FEWEST_VALUES
                scaling[name] = Changes.of(values, differenced) if enough else None
        return [cls(Changes.fit(h), s) for h, s in zip(histories, scalings, strict=True)]

    def table(self, history: History, start: int = 0) -> Floats:
        """A missing value becomes 0, which is the training mean."""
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
    """The covariates that a model reads by default. They are chosen by their names alone.

    A split is not a price move, so past splits and dividends are left out. So are raw prices and
    volumes that the data also has in adjusted form.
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


def _has_unit_root(values: Floats) -> bool:
    """Whether the lag-1 autocorrelation is as near to 1 as a random walk's of this length is."""
    centred = values - values.mean()
    # Dickey and Fuller's n(1 - rho) exceeds 30 in about one random walk of a thousand.
    return bool(centred[1:] @ centred[:-1] > max(1 - 30 / len(values), 0.5) * (centred @ centred))
