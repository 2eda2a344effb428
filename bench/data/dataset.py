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
