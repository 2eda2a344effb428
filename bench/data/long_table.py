"""All series in flat arrays, so that a check runs once for a panel and not once for each series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import Floats, Rows, date_text
from bench.data.dataset import Mask, Series
from bench.data.frequency import Frequency, infer_frequency

Dates = NDArray[np.datetime64]


@dataclass(frozen=True, eq=False)
class LongTable:
    """Rows sorted by series and then by date. Every series has at least one row."""

    names: Sequence[str]
    codes: Rows  # each row's index in `names`
    dates: Dates
    columns: Mapping[str, Floats]
    groups: Mapping[str, str]  # by name, for the series that have one
    later_splits: Mapping[str, float] = field(default_factory=dict)  # by name, as in Series
    marks: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # Series' other per-row fields

    @cached_property
    def bounds(self) -> Rows:
        """Where each series starts, and where the last one ends."""
        return np.searchsorted(self.codes, np.arange(len(self.names) + 1))

    @cached_property
    def rows(self) -> list[slice]:
        return [slice(*edges) for edges in pairwise(self.bounds.tolist())]

    @cached_property
    def continues(self) -> Mask:
        """For each row but the first, whether the row before it belongs to the same series."""
        return self.codes[1:] == self.codes[:-1]

    @cached_property
    def longest(self) -> slice:
        return self.rows[np.diff(self.bounds).argmax()]

    @cached_property
    def frequency(self) -> Frequency:
        return infer_frequency(pd.DatetimeIndex(self.dates[self.longest]))

    def row_text(self, row: int | np.integer) -> str:
        return f"{self.names[self.codes[row]]} on {date_text(pd.Timestamp(self.dates[row]))}"

    def where(self, keep: Mask) -> "LongTable":
        if keep.all():
            return self
        codes = self.codes[keep]
        present = np.bincount(codes, minlength=len(self.names)) > 0
        return replace(
            self,
            names=list(compress(self.names, present)),
            codes=(present.cumsum() - 1)[codes],
            dates=self.dates[keep],
            columns={name: values[keep] for name, values in self.columns.items()},
            marks={name: values[keep] for name, values in self.marks.items()},
        )

    def with_columns(self, added: Mapping[str, Floats]) -> "LongTable":
        return replace(self, columns={**self.columns, **added}) if added else self

    def series(self, target: str, kinds: Mapping[str, Any] | None = None) -> tuple[Series, ...]:
        dates, series = pd.DatetimeIndex(self.dates), []
        for name, rows in zip(self.names, self.rows, strict=True):
            covariates = {key: values[rows] for key, values in self.columns.items()}
            marks = {key: values[rows] for key, values in self.marks.items()}
            y, group, kind = covariates.pop(target), self.groups.get(name), (kinds or {}).get(name)
            splits = self.later_splits.get(name, 1.0)
            series.append(Series(name, group, dates[rows], y, covariates, splits, kind, **marks))
        return tuple(series)
