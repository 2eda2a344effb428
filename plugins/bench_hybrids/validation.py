"""Out-of-sample errors from the newest rows of the training data."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Interval

import bench
from bench_hybrids.composite import Part

Validation = Annotated[
    float,
    Interval(gt=0, le=0.5),
    "Share of the training rows held out as the validation tail, at most 1,000 origins.",
]

_MIN_ORIGINS, _MAX_ORIGINS = 10, 1000
_MIN_TRAINING_ROWS = 2


@dataclass(frozen=True)
class Moves:
    """Values as moves from the cutoff: relative for a price, and from the mean if stationary."""

    mean: float | None
    typical_price: float | None  # the unit at a later cutoff whose price is not positive

    @classmethod
    def fit(cls, history: bench.History) -> "Moves":
        mean = float(history.y.mean())
        return cls(
            mean=mean if history.kind == "stationary" else None,
            typical_price=mean if history.kind == "price" and history.y.min() > 0 else None,
        )

    def unit(self, y_cutoff: bench.Floats) -> bench.Floats:
        """(origins,) to (origins, 1)."""
        if self.typical_price is None:
            return np.ones((len(y_cutoff), 1))
        return np.where(y_cutoff > 0, y_cutoff, self.typical_price)[:, None]

    def encode(self, values: bench.Floats, y_cutoff: bench.Floats) -> bench.Floats:
        """`values` is (..., origins, horizon)."""
        return (values - self._start(y_cutoff)) / self.unit(y_cutoff)

    def decode(self, moves: bench.Floats, y_cutoff: bench.Floats) -> bench.Floats:
        return self._start(y_cutoff) + moves * self.unit(y_cutoff)

    def _start(self, y_cutoff: bench.Floats) -> bench.Floats | float:
        return y_cutoff[:, None] if self.mean is None else self.mean


class Tail:
    """A small backtest inside the training data. Every origin has its full horizon there."""

    def __init__(self, history: bench.History, task: bench.Task, share: float) -> None:
        rows = len(history.y)
        origins = min(max(int(rows * share), _MIN_ORIGINS), _MAX_ORIGINS)
        bench.require_rows(history, _MIN_TRAINING_ROWS + origins + task.horizon - 1)
        self._history, self._task = history, task
        self.ends = np.arange(origins) + rows - task.horizon - origins + 1
        self._before = bench.until(history, int(self.ends[0]), task.horizon)
        self.moves = Moves.fit(history)
        self.y_cutoff = history.y[self.ends - 1]
        self.actual = history.y[self.ends[:, None] + np.arange(task.horizon)]

    def trial(self, part: Part) -> bench.Forecast:
        """Fits the part on the rows before the tail, and forecasts the tail."""
        part.fit(self._before, self._task, "before the validation tail")
        return part.roll(self._history, self.ends, self._task)

    def losses(self, parts: dict[str, bench.Floats]) -> bench.Floats:
        """Each step's mean squared error; without points its pinball loss, or else Brier score."""
        unit = self.moves.unit(self.y_cutoff)
        if "point" in parts:
            loss = ((parts["point"] - self.actual) / unit) ** 2
        elif "quantiles" in parts:
            levels, short = (
                np.array(self._task.quantiles),
                self.actual[..., None] - parts["quantiles"],
            )
            loss = np.maximum(levels * short, (levels - 1) * short).mean(axis=-1) / unit
        else:
            loss = (parts["p_up"] - (self.actual > self.y_cutoff[:, None])) ** 2
        return loss.mean(axis=-2)
