"""The standardised changes that learners work on, and windows of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.contract import Floats, History, Rows


@dataclass(frozen=True)
class Changes:
    """Log returns of a positive series, differences of any other, and a stationary one as it is.

    All are standardised with the training data's mean and deviation. On raw prices small nets
    score up to 96 times naive's RMSE.
    """

    differenced: bool
    floor: float | None  # where the logarithm gives way to a straight line; None for no logarithm
    mean: float = 0.0
    deviation: float = 1.0
    limit: float = np.inf

    @classmethod
    def fit(cls, history: History) -> Changes:
        return cls.of(history.y, differenced=history.kind != "stationary")

    @classmethod
    def of(cls, y: Floats, differenced: bool) -> Changes:
        lowest = float(y.min())
        # Oil has closed below zero, so the logarithm must not be the end of a later forecast.
        floor = lowest / 4 if differenced and lowest > 0 else None
        unscaled = cls(differenced, floor)
        changes = unscaled.encode(y)[1:]
        scaled = replace(unscaled, mean=float(changes.mean()), deviation=float(changes.std()))
        # Fed a change far beyond any it has seen, a learner would forecast nonsense.
        return replace(scaled, limit=2 * float(np.abs(scaled.encode(y)[1:]).max()))

    def encode(self, y: Floats) -> Floats:
        """One value per row, each from that row and the one before. The first is a placeholder."""
        levels = self._to_levels(y)
        changes = np.diff(levels, prepend=levels[:1]) if self.differenced else levels
        return ((changes - self.mean) / (self.deviation or 1.0)).clip(-self.limit, self.limit)

    def decode(self, encoded: Floats, y_cutoff: Floats) -> Floats:
        """Forecasts in the target's units from encoded ones: (origins, horizon) and (origins,)."""
        changes = np.asarray(encoded, dtype=np.float64) * self.deviation + self.mean
        if not self.differenced:
            return changes
        start = self._to_levels(y_cutoff)[:, None]
        # Taken as a move from the cutoff, so that no change gives exactly the last value.
        move = self._from_levels(start + changes.cumsum(axis=1)) - self._from_levels(start)
        return y_cutoff[:, None] + move

    def _to_levels(self, y: Floats) -> Floats:
        if self.floor is None:
            return y
        ratio = y / self.floor
        return np.log(np.maximum(ratio, 1)) + np.minimum(ratio - 1, 0)

    def _from_levels(self, levels: Floats) -> Floats:
        if self.floor is None:
            return levels
        return self.floor * (np.exp(np.maximum(levels, 0)) + np.minimum(levels, 0))


def windows(values: Floats, ends: Rows, size: int) -> Floats:
    """The `size` rows before each end: (ends, size), or (ends, channels, size) from a table."""
    if ends.min() < size:
        raise ValueError(f"a window of {size} rows does not fit into {ends.min()}")
    return sliding_window_view(values, size, axis=0)[ends - size]
