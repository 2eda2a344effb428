"""The standardised changes that learners work on, and windows of them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.core.contract import Floats, History, Rows

# Changes whose deviation is below this share of their mean are constant but for rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Changes:
    """Log returns of a positive series, differences of any other, and a stationary one as it is.

    All are standardised with the training data's mean and deviation, and none is ever clipped. On
    raw prices small nets score up to 96 times naive's RMSE.

    Oil has closed below zero. A later change from or to such a value has no log return, so it is
    the difference as a share of `typical`, the mean value in training.
    """

    differenced: bool
    typical: float | None = None  # None where no logarithm is taken
    mean: float = 0.0
    deviation: float = 1.0  # 0 if the training data did not vary; then every value encodes as 0

    @classmethod
    def fit(cls, history: History) -> Changes:
        return cls.of(history.y, differenced=history.kind != "stationary")

    @classmethod
    def of(cls, y: Floats, differenced: bool) -> Changes:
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


def windows(values: Floats, ends: Rows, size: int) -> Floats:
    """The `size` rows before each end: (ends, size), or (ends, channels, size) from a table."""
    if ends.min() < size:
        raise ValueError(f"a window of {size} rows does not fit into {ends.min()}")
    return sliding_window_view(values, size, axis=0)[ends - size]
