"""Trades on the direction that a model calls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.contract import Floats
from bench.scoring.outcomes import Origins
from bench.settings import Settings
from bench.specs.metrics import Outcome, Portfolio


def is_tradable(outcomes: Sequence[Outcome], origins: Origins) -> bool:
    """A return on a price at or below zero has no meaning."""
    return bool(origins.table["tradable"].all()) and all(
        min(outcome.y.min(), outcome.y_cutoff.min()) > 0 for outcome in outcomes
    )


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
        prompt, late = (self._traded(outcomes, positions, delay) for delay in (0, 1))
        return prompt and replace(prompt, late=late)

    def _traded(
        self, outcomes: Sequence[Outcome], positions: list[Floats], delay: int
    ) -> Portfolio | None:
        step, returns, traded = self.settings.step, [], []
        for outcome, position in zip(outcomes, positions, strict=True):
            entries = (outcome.y if delay else outcome.y_cutoff)[:, 0]
            # The last position counts only if the table holds the price at which it ends.
            last_exit = outcome.y[-1, step + delay - 1 : step + delay]
            exits = np.concatenate([entries[1:], last_exit, [np.nan]])[: len(entries)]
            change = np.abs(np.diff(position, prepend=0))
            returns.append(position * (exits / entries - 1) - change * self.settings.cost_bps / 1e4)
            traded.append(np.where(np.isnan(exits), np.nan, change))
        net = np.concatenate(returns)
        dates = self.origins.dates.values[np.unique(self.origins.date[~np.isnan(net)])]
        if len(dates) < 2:
            return None
        return Portfolio(
            dates=dates,
            returns=self.origins.by_date(net),
            traded=self.origins.by_date(np.concatenate(traded)),
            periods_per_year=self.origins_per_year,
        )
