"""The two forms of the data: a LongTable while it is prepared, and then a Dataset of Series."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import Averaged, Floats, Kind, Rows, date_text
from bench.data.frequency import Frequency, infer_frequency

Mask = NDArray[np.bool_]
Dates = NDArray[np.datetime64]


@dataclass(frozen=True, eq=False)
class Series:
    """One series. Its dates are ascending and unique, and its target is never missing."""

    name: str
    group: str | None
    dates: pd.DatetimeIndex
    y: Floats
    covariates: Mapping[str, Floats]
    later_splits: float = 1.0  # the product of the splits that every price is already adjusted for
    kind: Kind | None = None  # overrides the dataset's kind, as for the VIX among prices
    # For a raw price with listed splits: how many shares one initial share has become by each row.
    # The source's prices were multiplied by it, so that a split does not look like a price move.
    shares: Floats | None = None
    covariate_shares: Floats | None = None  # the same, not yet applied, if only covariates are raw
    suspect: Mask | None = None  # the rows that have a data issue

    def shares_at(self, rows: Rows) -> Floats:
        return np.ones(len(rows)) if self.shares is None else self.shares[rows]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One or more series of one target. `notes` say what was left out, changed or suspect."""

    name: str
    target: str
    kind: Kind | None  # if None, each series' training data decides
    series: tuple[Series, ...]
    notes: tuple[str, ...] = ()
    reading: str = ""  # one line on how it was read, which every run prints
    known: tuple[str, ...] = ()  # the covariates that are known in advance
    held_back: tuple[str, ...] = ()  # the covariates that are delayed by exactly one row
    untimed: tuple[str, ...] = ()  # the covariates whose time of publication is not known
    hindsight: tuple[str, ...] = ()  # the covariates that are computed from the target's later rows
    averaged: Averaged = "no"
    tradable: bool = False  # whether its prices could be traded at the cutoff
    exchange: str | None = None  # as exchange_calendars names it, if the user or source gave one
    sources: tuple[str, ...] = ()  # the snapshots of live sources, for run.json
    pinned: Mapping[str, Any] = field(default_factory=dict)  # settings that load this data again
    facts: Mapping[str, str] = field(default_factory=dict)  # `reading` in full, by label
    flaws: pd.DataFrame = field(default_factory=pd.DataFrame)  # the data issues, a row each

    def fingerprint(self) -> str:
        """A hash of every name, date and number that a model could be shown."""
        digest = hashlib.sha256()
        for series in self.series:
            names = sorted(series.covariates)
            about = series.name, series.group, len(series.y), names, series.later_splits
            digest.update(repr(about).encode())
            for values in (series.dates.asi8, series.y, *map(series.covariates.get, names)):
                digest.update(np.ascontiguousarray(values).data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class LongTable:
    """All series in flat arrays, sorted by series and date, so that a check runs once for all."""

    names: Sequence[str]  # each has at least one row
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
