"""All series in flat arrays, so that no check costs a Python call per series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import Floats, Kind, Rows, date_text
from bench.data.dataset import Mask, Series
from bench.data.frequency import Frequency, infer_frequency

Dates = NDArray[np.datetime64]


@dataclass(frozen=True, eq=False)
class LongTable:
    """Rows in order of series, then date. Every series has a row."""

    names: Sequence[str]
    groups: Sequence[str | None]  # one per name
    codes: Rows  # each row's place in `names`
    dates: Dates
    columns: Mapping[str, Floats]
    later_splits: Mapping[str, float] = field(default_factory=dict)  # by name, as in Series
    marks: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # Series' other arrays

    @cached_property
    def bounds(self) -> Rows:
        """Where each series starts, and where the last one ends."""
        return np.searchsorted(self.codes, np.arange(len(self.names) + 1))

    @cached_property
    def continues(self) -> Mask:
        """For each row but the first: whether the row before it is of the same series."""
        return self.codes[1:] == self.codes[:-1]

    @cached_property
    def longest(self) -> slice:
        return self.rows_of(int(np.diff(self.bounds).argmax()))

    @cached_property
    def frequency(self) -> Frequency:
        return infer_frequency(pd.DatetimeIndex(self.dates[self.longest]))

    def rows_of(self, code: int) -> slice:
        return slice(self.bounds[code], self.bounds[code + 1])

    def place(self, row: int | np.integer) -> str:
        return f"{self.names[self.codes[row]]} on {date_text(pd.Timestamp(self.dates[row]))}"

    def where(self, keep: Mask) -> "LongTable":
        if keep.all():
            return self
        codes = self.codes[keep]
        present = np.bincount(codes, minlength=len(self.names)) > 0
        return replace(
            self,
            names=list(compress(self.names, present)),
            groups=list(compress(self.groups, present)),
            codes=(present.cumsum() - 1)[codes],
            dates=self.dates[keep],
            columns={name: values[keep] for name, values in self.columns.items()},
            marks={name: values[keep] for name, values in self.marks.items()},
        )

    def with_columns(self, added: Mapping[str, Floats]) -> "LongTable":
        return replace(self, columns={**self.columns, **added}) if added else self

    def series(self, target: str, kinds: Mapping[str, Kind] | None = None) -> tuple[Series, ...]:
        dates, y = pd.DatetimeIndex(self.dates), self.columns[target]
        others = [(name, values) for name, values in self.columns.items() if name != target]
        edges = self.bounds.tolist()
        series = []
        for code, rows in enumerate(map(slice, edges, edges[1:])):
            name, covariates = self.names[code], {key: values[rows] for key, values in others}
            series.append(
                Series(
                    name,
                    self.groups[code],
                    dates[rows],
                    y[rows],
                    covariates,
                    self.later_splits.get(name, 1.0),
                    (kinds or {}).get(name),
                    **{mark: values[rows] for mark, values in self.marks.items()},
                )
            )
        return tuple(series)
