"""Turns covariates into regressors whose values on the forecast steps are known at the cutoff."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import bench
from bench_statsforecast.arima_engine.equation import Orders

# Above this lag-1 autocorrelation a covariate counts as a level, and is differenced.
_LEVEL_AUTOCORRELATION = 0.9
# A column is dropped if earlier ones leave less than this share of its deviation unexplained.
_SMALLEST_NEW_SHARE = 1e-3


def _carried_forward(values: bench.Floats) -> bench.Floats:
    rows = np.where(np.isfinite(values), np.arange(len(values)), 0)
    return values[np.maximum.accumulate(rows)]


@dataclass(frozen=True)
class Known:
    """A column that is known in advance, and so is used without a lag."""

    name: str
    origin: float
    unit: float

    @classmethod
    def fit(cls, name: str, values: bench.Floats) -> Iterator[Known]:
        given = values[np.isfinite(values)]
        if len(given) > 1 and np.ptp(given):
            # Like the target, it must start at zero.
            yield cls(name, float(given[0]), float(np.sqrt(np.mean(np.diff(given) ** 2))))

    def column(self, history: bench.History, horizon: int) -> bench.Floats:
        ahead = history.ahead.covariates[self.name][:horizon]
        values = _carried_forward(np.concatenate([history.covariates[self.name], ahead]))
        return np.nan_to_num((values - self.origin) / self.unit)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Lagged:
    """A lag of a past-only column, or of its changes. A missing value counts as the mean."""

    name: str
    lag: int
    differenced: bool
    mean: float
    unit: float

    @classmethod
    def fit(cls, name: str, values: bench.Floats, lags: range) -> Iterator[Lagged]:
        given = values[np.isfinite(values)]
        if len(given) < 3 or not np.ptp(given):
            return
        autocorrelation = 1 - np.mean(np.diff(given) ** 2) / (2 * given.var())
        differenced = bool(autocorrelation > _LEVEL_AUTOCORRELATION)
        signal = np.diff(given) if differenced else given
        mean, unit = float(signal.mean()), float(signal.std())
        if unit > 1e-9 * abs(mean):  # otherwise it is a straight line, which duplicates the drift
            yield from (cls(name, lag, differenced, mean, unit) for lag in lags)

    def column(self, history: bench.History, horizon: int) -> bench.Floats:
        if horizon > self.lag:
            raise ValueError(f"fitted for {self.lag} steps, and asked for {horizon}")
        signal = history.covariates[self.name]
        if self.differenced:
            signal = np.diff(_carried_forward(signal), prepend=np.nan)
        signal = np.nan_to_num(signal - self.mean) / self.unit
        lagged = np.concatenate([np.zeros(self.lag), signal])[: len(signal) + horizon]
        # For a non-stationary target it is summed, so that it explains the target's changes.
        return lagged if history.kind == "stationary" else lagged.cumsum()

    def __str__(self) -> str:
        return f"{'change in ' if self.differenced else ''}{self.name}, lag {self.lag}"


Regressor = Known | Lagged


def regressors_for(history: bench.History, names: Sequence[str], lags: range) -> list[Regressor]:
    """The regressors for the named covariates that vary. Those known in advance come first."""
    found: list[Regressor] = []
    for name in names:
        if name in history.ahead.covariates:
            found += Known.fit(name, history.covariates[name])
    for name in names:
        if name not in history.ahead.covariates:
            found += Lagged.fit(name, history.covariates[name], lags)
    return found


def independent(
    regressors: list[Regressor], history: bench.History, orders: Orders
) -> list[Regressor]:
    """Drops regressors that are collinear with earlier ones, as close is with adj_close."""
    rows = len(history.y) - orders.lost_rows
    basis, kept = np.full((rows, 1), rows**-0.5), []
    for regressor in regressors:
        column = orders.differenced(regressor.column(history, 0))
        new = column - basis @ (basis.T @ column)
        if new.std() > _SMALLEST_NEW_SHARE * max(column.std(), _SMALLEST_NEW_SHARE):
            basis = np.column_stack([basis, new / np.linalg.norm(new)])
            kept.append(regressor)
    return kept
