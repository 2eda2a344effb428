"""Trades on the direction that a model predicts."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.core.holding_returns import holding_returns
from bench.core.settings import Settings
from bench.core.specs.metrics import Outcome, Portfolio
from bench.scoring.outcomes import Outcomes


class Trader:
    """Simulates trading: a position is chosen at each origin and held until the series' next one.

    After a series' last origin, each open position is held until its forecast's target date.
    """

    def __init__(self, outcomes: Outcomes, settings: Settings, origins_per_year: float) -> None:
        self._settings, origins = settings, outcomes.origins
        self.can_trade = bool(outcomes.tradable.all())
        if not self.can_trade:
            return
        periods = _holding_periods(outcomes, settings.step)
        self._counts = np.bincount(periods["series"])
        self._is_first = np.diff(periods["series"], prepend=-1) != 0
        self._returns = periods["held_return"].to_numpy(), periods["late_return"].to_numpy()
        # Periods are numbered by date. A series keeps its weight on the dates that it lacks.
        self._opened, dates = pd.factorize(periods["cutoff"], sort=True)
        self._dates = dates.to_numpy()
        last = np.minimum(self._opened + origins.spacing, len(dates))
        self._closed = np.where(np.roll(self._is_first, -1), last, np.roll(self._opened, -1))
        self._per_year = origins_per_year
        if settings.step > 1 and len(dates) > 1:  # the last period may be short
            usual = (dates[-1] - dates[0]) / (len(dates) - 1)
            share = min((np.nanmax(outcomes.targets) - dates[-1]) / usual, 1)
            self._per_year *= len(dates) / (len(dates) - 1 + share)
        annual = periods["risk_free"].groupby(self._opened).first().to_numpy()
        self._cash = (1 + annual) ** (1 / self._per_year) - 1

    def follow(self, outcomes: Sequence[Outcome]) -> Portfolio | None:
        if not self.can_trade or not all(each.has("direction") for each in outcomes):
            return None
        return self._portfolio(np.concatenate([*map(self._positions, outcomes, self._counts)]))

    def buy_and_hold(self) -> Portfolio | None:
        return self._portfolio(np.ones(self._counts.sum())) if self.can_trade else None

    def _positions(self, outcome: Outcome, periods: int) -> Floats:
        """The position in each period: the mean of the directions whose horizons are still open.

        Each origin contributes the predicted direction of its last step.
        """
        last_steps = (~np.isnan(outcome.y)).sum(axis=1) - 1
        directions = outcome.calls()[np.arange(len(last_steps)), last_steps]
        wanted = directions.clip(-1 if self._settings.strategy == "long_short" else 0)
        life = np.ones(math.ceil(outcome.y.shape[1] / self._settings.step))
        return (np.convolve(wanted, life) / np.convolve(np.ones(len(wanted)), life))[:periods]

    def _portfolio(self, position: Floats) -> Portfolio | None:
        prompt, late = (self._traded(position, returns) for returns in self._returns)
        return prompt and replace(prompt, late=late)

    def _traded(self, position: Floats, returns: Floats) -> Portfolio | None:
        change = np.abs(position - np.where(self._is_first, 0, np.roll(position, 1)))
        interest = np.concatenate([[0], self._cash.cumsum()])
        forgone = interest[self._closed] - interest[self._opened]
        excess = position * (returns - forgone) - change * self._settings.cost_bps / 1e4

        counted = ~np.isnan(excess)
        opened, closed = self._opened[counted], self._closed[counted]
        total = partial(np.bincount, minlength=len(self._dates) + 1)
        holdings = np.cumsum(total(opened) - total(closed))
        periods = np.flatnonzero(holdings)
        if len(periods) < 2:
            return None
        cash = self._cash[periods]
        return Portfolio(
            dates=self._dates[periods],
            returns=cash + total(closed - 1, excess[counted])[periods] / holdings[periods],
            cash=cash,
            traded=total(opened, change[counted])[periods] / holdings[periods],
            periods_per_year=self._per_year,
        )


def _holding_periods(outcomes: Outcomes, step: int) -> pd.DataFrame:
    """A row per holding period: one per origin, plus those in each series' last horizon."""
    origins = outcomes.origins
    table = origins.table[["cutoff", "held_return", "late_return", "risk_free"]]
    tables = [table.assign(series=origins.series)]
    for number, last in enumerate(part.stop - 1 for part in origins.parts):
        if len(starts := np.arange(step, origins.steps[last], step) - 1):
            held, late = holding_returns(outcomes.y[last, : origins.steps[last]], starts, step)
            cutoffs, rate = outcomes.targets[last, starts], table["risk_free"].iloc[last]
            further = {"cutoff": cutoffs, "held_return": held, "late_return": late}
            tables.append(pd.DataFrame(further | {"risk_free": rate, "series": number}))
    return pd.concat(tables).sort_values("series", kind="stable", ignore_index=True)
