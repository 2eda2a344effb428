"""Checked series, ready for a backtest."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import Averaged, Floats, Kind, Rows

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Series:
    """One series as its source gave it: dates ascending and unique, no missing target."""

    name: str
    group: str | None
    dates: pd.DatetimeIndex
    y: Floats
    covariates: Mapping[str, Floats]
    later_splits: float = 1.0  # after its first row, if no column holds a price from before them
    kind: Kind | None = None  # where it differs from the others'; it then overrules the dataset's
    # For a raw price with listed splits: how many shares each first one has become by each row.
    # The source's prices were multiplied by it, so that a split is no move.
    shares: Floats | None = None
    covariate_shares: Floats | None = None  # the same, not yet applied, if only covariates are raw
    suspect: Mask | None = None  # the rows that the data checks doubt

    def shares_at(self, rows: Rows) -> Floats:
        return np.ones(len(rows)) if self.shares is None else self.shares[rows]


@dataclass(frozen=True, eq=False)
class Dataset:
    """One or more series of one target. `notes` tell the reader what was left out."""

    name: str
    target: str
    kind: Kind | None  # None leaves it to each series' training data
    series: tuple[Series, ...]
    notes: tuple[str, ...] = ()
    reading: str = ""  # one line on how it was read, which every run prints
    known: tuple[str, ...] = ()  # the covariates that are known in advance
    held_back: tuple[str, ...] = ()  # the covariates that stand one row after their dates
    untimed: tuple[str, ...] = ()  # the covariates whose time of publication is not known
    hindsight: tuple[str, ...] = ()  # the covariates that are computed from the target's later rows
    averaged: Averaged = "no"
    tradable: bool = False  # whether its series of the kind price could be had at the cutoff
    exchange: str | None = None  # exchange_calendars' name for its calendar, if it was told
    sources: tuple[str, ...] = ()  # the snapshots of live sources, for run.json
    pinned: Mapping[str, Any] = field(default_factory=dict)  # settings that load this data again
    facts: Mapping[str, str] = field(default_factory=dict)  # how it was read and shaped, by label
    flaws: pd.DataFrame = field(default_factory=pd.DataFrame)  # what the notes sum up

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
