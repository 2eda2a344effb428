"""Turns covariates into regressors whose values on the forecast steps are known at the cutoff."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import bench
from bench_statsforecast.arima_engine.equation import Orders

# Above this lag-1 autocorrelation a covariate counts as a level, whose changes are the news.
_WANDERS = 0.9
# A column is dropped if earlier ones leave less than this share of its deviation unexplained.
_SMALLEST_NEW_SHARE = 1e-3


def _carried_forward(values: bench.Floats) -> bench.Floats:
    rows = np.where(np.isfinite(values), np.arange(len(values)), 0)
    return values[np.maximum.accumulate(rows)]


@dataclass(frozen=True)
class Known:
    """A column that is known in advance, as it is."""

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
    """The news in a past-only column, some rows later. A missing value is no news."""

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
        differenced = bool(1 - np.mean(np.diff(given) ** 2) / (2 * given.var()) > _WANDERS)
        news = np.diff(given) if differenced else given
        mean, unit = float(news.mean()), float(news.std())
        if unit > 1e-9 * abs(mean):  # or it is a straight line, as the drift is
            yield from (cls(name, lag, differenced, mean, unit) for lag in lags)

    def column(self, history: bench.History, horizon: int) -> bench.Floats:
        if horizon > self.lag:
            raise ValueError(f"fitted for {self.lag} steps, and asked for {horizon}")
        news = history.covariates[self.name]
        if self.differenced:
            news = np.diff(_carried_forward(news), prepend=np.nan)
        news = np.nan_to_num(news - self.mean) / self.unit
        lagged = np.concatenate([np.zeros(self.lag), news])[: len(news) + horizon]
        # Summed, it explains the changes of a target that wanders.
        return lagged if history.kind == "stationary" else lagged.cumsum()

    def __str__(self) -> str:
        return f"{'change in ' * self.differenced}{self.name}, lag {self.lag}"


Regressor = Known | Lagged


def regressors_for(history: bench.History, names: Sequence[str], lags: range) -> list[Regressor]:
    """Those of the named covariates that vary, the known ones first."""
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
    """Without those that, once differenced, repeat earlier ones, as close does adj_close."""
    rows = len(history.y) - orders.lost_rows
    basis, kept = np.full((rows, 1), rows**-0.5), []
    for regressor in regressors:
        column = orders.differenced(regressor.column(history, 0))
        new = column - basis @ (basis.T @ column)
        if new.std() > _SMALLEST_NEW_SHARE * max(column.std(), _SMALLEST_NEW_SHARE):
            basis = np.column_stack([basis, new / np.linalg.norm(new)])
            kept.append(regressor)
    return kept
