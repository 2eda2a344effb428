"""A learner's training data: windows of one or many series, each with the row after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench.core.contract import Floats, History, Rows
from bench.toolkit.scaling import Scaling

_MOST_VALIDATION_DATES = 1000


@dataclass(frozen=True, eq=False)
class Examples:
    """Examples ordered from the oldest date to the newest. Windows are copied only on request."""

    table: Floats  # (rows, channels): the series end to end, the target in channel 0
    y: Floats  # (rows,) in the target's units
    dates: NDArray[np.datetime64]  # (rows,)
    row_weights: Floats  # (rows,)
    firsts: Rows  # where each series starts in the table
    rows: Rows  # (examples,): the row after each window
    window: int
    lead: int  # rows that a label spans

    @classmethod
    def collect(
        cls, series: Sequence[tuple[History, Scaling, int]], window: int, lead: int
    ) -> Self:
        """Builds examples from each history's rows after its start, except those of weight 0."""
        sizes = [len(history.y) - start for history, _, start in series]
        firsts = np.cumsum([0, *sizes[:-1]])
        rows = np.concatenate(
            [f + np.arange(window + 1, n - lead + 1) for f, n in zip(firsts, sizes, strict=True)]
        )
        weights = np.concatenate(
            [np.ones(len(h.y) - s) if h.weights is None else h.weights[s:] for h, _, s in series]
        )
        dates = np.concatenate([history.dates.values[start:] for history, _, start in series])
        rows = rows[weights[rows + lead - 1] > 0]
        return cls(
            table=np.concatenate([scaling.table(h, start) for h, scaling, start in series]),
            y=np.concatenate([history.y[start:] for history, _, start in series]),
            dates=dates,
            row_weights=weights,
            firsts=firsts,
            rows=rows[dates[rows].argsort(kind="stable")],
            window=window,
            lead=lead,
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, numbers: slice | Rows | NDArray[np.bool_]) -> Self:
        return replace(self, rows=self.rows[numbers])

    @property
    def channels(self) -> int:
        return int(self.table.shape[1])

    @property
    def inputs(self) -> Floats:
        """(examples, window, channels), the newest row last."""
        return self.table.take(self.rows[:, None] + np.arange(-self.window, 0), axis=0)

    @property
    def targets(self) -> Floats:
        """The target's next standardised change, (examples,)."""
        return self.table[self.rows, 0]

    @property
    def rises(self) -> NDArray[np.bool_]:
        """Whether each step ends above the window's last value, (examples, lead)."""
        return self.y[self.rows[:, None] + np.arange(self.lead)] > self.y[self.rows - 1, None]

    @property
    def weights(self) -> Floats:
        """The weights of the rows where the labels end, (examples,). They are 1 by default."""
        return self.row_weights[self.rows + self.lead - 1]

    def split(self) -> tuple[Self, Self]:
        """The training examples, and for validation the newest fifth, from at most 1,000 dates."""
        begins, ends = self.dates[self.rows], self.dates[self.rows + self.lead - 1]
        # A gap keeps training labels off the validation dates, and its examples are not counted.
        fifth = max(int((ends < begins[-1]).sum()) // 5, 1)
        boundary = max(begins[-fifth], np.unique(begins)[-_MOST_VALIDATION_DATES:][0])
        return self[ends < boundary], self[begins >= boundary]

    def thinned(self, most: int) -> Self:
        """A random sample of at most `most`. Every nth could all be of one weekday or series."""
        if len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))]

    def stretches(self) -> list[tuple[Floats, Floats]]:
        """Each series' rows and their weights, for a library that makes its own windows."""
        weights = np.zeros(len(self.table))
        weights[self.rows] = self.weights
        rows = np.sort(self.rows)
        by_series = (own for own in np.split(rows, rows.searchsorted(self.firsts)) if len(own))
        spans = (slice(own[0] - self.window, own[-1] + 1) for own in by_series)
        return [(self.table[span], weights[span]) for span in spans]


def windows(values: Floats, ends: Rows, size: int) -> Floats:
    """The `size` rows before each end: (ends, size), or (ends, channels, size) from a table."""
    if ends.min() < size:
        raise ValueError(f"a window of {size} rows does not fit into {ends.min()}")
    return sliding_window_view(values, size, axis=0)[ends - size]
