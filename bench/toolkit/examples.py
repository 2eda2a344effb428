"""What a learner is trained on: windows of one series or many, each with the row after it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bench.contract import Floats, History, Rows
from bench.toolkit.channels import Channels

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
    def gather(
        cls, series: Sequence[tuple[History, Channels, int]], window: int, lead: int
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
        rows = rows[weights[rows] > 0]
        return cls(
            table=np.concatenate([channels.table(h, start) for h, channels, start in series]),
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
        """(examples,), all 1 if the history has none."""
        return self.row_weights[self.rows]

    def split(self) -> tuple[Examples, Examples]:
        """Those to train on, and the newest fifth of the dates, at most 1,000, to validate on."""
        dates = np.unique(self.dates[self.rows])
        boundary = dates[-min(max(len(dates) // 5, 1), _MOST_VALIDATION_DATES)]
        # No training label reaches into the validation dates.
        earlier = self.dates[self.rows + self.lead - 1] < boundary
        return self[earlier], self[self.dates[self.rows] >= boundary]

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
