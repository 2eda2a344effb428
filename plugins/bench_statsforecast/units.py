"""Rescales a series for statsforecast, and converts its forecasts back to the target's units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

import bench

# The library's tolerances are absolute, so its fits go wrong unnoticed on very small values.
SMALLEST_MOVE = 1e-3
# On an exchange rate as it is quoted, Theta's optimiser stops at its starting values.
SMALLEST_THETA_MOVE = 1.0
_LARGEST_MOVE = 1e6
_SAFE_MOVE = 16.0


def usual_move(y: bench.Floats) -> float:
    return float(np.abs(np.diff(y)).mean())


def unit_for(y: bench.Floats, smallest_move: float = SMALLEST_MOVE) -> float:
    """The divisor for `y`. It is 1 where that is safe, so that the fit equals statsforecast's."""
    move = usual_move(y)
    return 1.0 if move == 0 or smallest_move <= move <= _LARGEST_MOVE else move / _SAFE_MOVE


@dataclass(frozen=True)
class Levels:
    """The series itself, shifted and rescaled."""

    shift: float
    unit: float
    drift: float = 0.0
    subject: str = "the values"

    def encode(self, y: bench.Floats) -> bench.Floats:
        return (y - self.shift) / self.unit

    def decode(self, forecasts: bench.Floats, y: bench.Floats, ends: bench.Rows) -> bench.Floats:
        """Converts forecasts of the encoded series, (ends, horizon, any), to forecasts of `y`."""
        return forecasts * self.unit + self.shift


class SummedChanges:
    """The running sum of standardised returns or differences, which ARIMA differences again."""

    shift = 0.0

    def __init__(self, history: bench.History) -> None:
        self._changes = changes = bench.Changes.fit(history)
        self.unit, self.drift = changes.deviation or 1.0, changes.mean
        self.subject = "the values" if changes.typical is None else "logarithms of the values"

    def encode(self, y: bench.Floats) -> bench.Floats:
        return np.concatenate([[0.0], self._changes.encode(y)[1:].cumsum()])

    def decode(self, forecasts: bench.Floats, y: bench.Floats, ends: bench.Rows) -> bench.Floats:
        steps = np.diff(forecasts - self.encode(y)[ends - 1, None, None], axis=1, prepend=0)
        decoded = [self._changes.decode(part, y[ends - 1]) for part in np.moveaxis(steps, -1, 0)]
        return np.stack(decoded, axis=-1)


Scale = Levels | SummedChanges
