"""Trades on the direction that a model calls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bench.contract import Floats
from bench.scoring.outcomes import Origins
from bench.settings import Settings
from bench.specs.metrics import Outcome, Portfolio


def tradable(outcomes: Sequence[Outcome], origins: Origins) -> NDArray[np.bool_]:
    """For each origin. A return on a price at or below zero has no meaning."""
    positive = [min(outcome.y.min(), outcome.y_cutoff.min()) > 0 for outcome in outcomes]
    return origins.table["tradable"].to_numpy() & np.array(positive)[origins.series]


@dataclass(frozen=True, eq=False)
class Trader:
    """A position is chosen at each origin and held until the series' next."""

    origins: Origins
    settings: Settings
    origins_per_year: float

    def follow(self, outcomes: Sequence[Outcome]) -> Portfolio | None:
        return self._portfolio(outcomes, [self._positions(outcome) for outcome in outcomes])

    def buy_and_hold(self, outcomes: Sequence[Outcome]) -> Portfolio | None:
        return self._portfolio(outcomes, [np.ones(len(outcome.y)) for outcome in outcomes])

    def _positions(self, outcome: Outcome) -> Floats:
        """Each call for the last step gets an equal part of the capital until it is due."""
        calls = outcome.calls()[:, -1]
        wanted = calls if self.settings.strategy == "long_short" else np.maximum(calls, 0)
        parts = math.ceil(outcome.y.shape[1] / self.settings.step)
        open_calls = np.minimum(np.arange(1, len(wanted) + 1), parts)
        return np.convolve(wanted, np.ones(parts))[: len(wanted)] / open_calls

    def _portfolio(self, outcomes: Sequence[Outcome], positions: list[Floats]) -> Portfolio | None:
        position = np.concatenate(positions)
        prompt, late = (self._traded(outcomes, position, delay) for delay in (0, 1))
        return prompt and replace(prompt, late=late)

    def _traded(
        self, outcomes: Sequence[Outcome], position: Floats, delay: int
    ) -> Portfolio | None:
        origins, column = self.origins, self.settings.step + delay - 1
        is_last = np.diff(origins.series, append=-1) != 0
        is_first = np.roll(is_last, 1)
        entries = np.concatenate([(each.y if delay else each.y_cutoff)[:, 0] for each in outcomes])
        exits = np.roll(entries, -1)
        # The last position counts only if the table holds the price at which it ends.
        has_exit = column < outcomes[0].y.shape[1]
        exits[is_last] = [each.y[-1, column] for each in outcomes] if has_exit else np.nan
        change = np.abs(position - np.where(is_first, 0, np.roll(position, 1)))
        net = position * (exits / entries - 1) - change * self.settings.cost_bps / 1e4

        # A series keeps its weight on the dates that it lacks, and its gain shows when it is back.
        closed = np.where(is_last, origins.date + origins.spacing, np.roll(origins.date, -1))
        counted = ~np.isnan(net) & (closed <= len(origins.dates))
        opened, closed = origins.date[counted], closed[counted]
        total = partial(np.bincount, minlength=len(origins.dates) + 1)
        holdings = np.cumsum(total(opened) - total(closed))
        periods = np.flatnonzero(holdings)
        if len(periods) < 2:
            return None
        return Portfolio(
            dates=origins.dates.values[periods],
            returns=total(closed - 1, net[counted])[periods] / holdings[periods],
            traded=total(opened, change[counted])[periods] / holdings[periods],
            periods_per_year=self.origins_per_year,
        )
