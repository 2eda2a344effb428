"""What a learner is trained on: windows of one series or many, each with the row after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Floats, History, Rows
from bench.toolkit.channels import Scaling

_MOST_VALIDATION_DATES = 1000


@dataclass(frozen=True, eq=False)
class Examples:
    """Numbered from the oldest date to the newest. Windows are copied only when asked for."""

    table: Floats  # (rows, channels): the series end to end, the target in channel 0
    y: Floats  # (rows,) in the target's units
    dates: NDArray[np.datetime64]  # (rows,)
    row_weights: Floats  # (rows,)
    firsts: Rows  # where each series starts in the table
    rows: Rows  # (examples,): the row after each window
    window: int
    lead: int  # rows that a label spans

    @classmethod
    def collect_models(
        cls, series: Sequence[tuple[History, Scaling, int]], window: int, lead: int
    ) -> Examples:
        """From each history's rows after the given one. Examples of weight 0 are left out."""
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

    def __getitem__(self, numbers: slice | Rows | NDArray[np.bool_]) -> Examples:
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
        """Of the rows on which the labels end, (examples,). All 1 if the history has none."""
        return self.row_weights[self.rows + self.lead - 1]

    def split(self) -> tuple[Examples, Examples]:
        """Those to train on, and the newest fifth, of at most 1,000 dates, to validate on."""
        begins, ends = self.dates[self.rows], self.dates[self.rows + self.lead - 1]
        # A fifth of those left by the gap, which keeps training labels off the validation dates.
        fifth = max(int((ends < begins[-1]).sum()) // 5, 1)
        boundary = max(begins[-fifth], np.unique(begins)[-_MOST_VALIDATION_DATES:][0])
        return self[ends < boundary], self[begins >= boundary]

    def thinned(self, most: int) -> Examples:
        """At most so many, from all dates. A regular stride could pick one weekday or series."""
        if len(self) <= most:
            return self
        return self[np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))]

    def stretches(self) -> list[tuple[Floats, Floats]]:
        """For a library that cuts its own windows: each series' rows and the weight of each row."""
        weights = np.zeros(len(self.table))
        weights[self.rows] = self.weights
        rows = np.sort(self.rows)
        by_series = (own for own in np.split(rows, rows.searchsorted(self.firsts)) if len(own))
        spans = (slice(own[0] - self.window, own[-1] + 1) for own in by_series)
        return [(self.table[span], weights[span]) for span in spans]
