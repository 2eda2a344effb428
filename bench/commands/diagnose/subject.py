"""The series under diagnosis, and the form in which it is studied."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bench.core.contract import Floats, Kind
from bench.data.dataset import Dataset, Series
from bench.data.frequency import Frequency

Form = Literal["levels", "differences", "log_returns"]

FEW_ROWS = 100
_CLEAR_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class Subject:
    dataset: Dataset
    series: Series
    kind: Kind
    frequency: Frequency
    season: int
    logged: bool  # whether its changes are taken as log returns
    averaged: bool  # whether each row is a mean over its period

    @property
    def y(self) -> Floats:
        return self.series.y

    @property
    def dates(self) -> pd.DatetimeIndex:
        return self.series.dates

    @property
    def levels(self) -> Floats:
        """On the scale on which the changes add up."""
        return np.log(self.y) if self.logged else self.y

    @property
    def changes(self) -> Floats:
        return changes_of(self.levels)

    @property
    def change_form(self) -> Form:
        return "log_returns" if self.logged else "differences"


def form_name(form: Form) -> str:
    return form.replace("_", " ")


def changes_of(values: Floats, lag: int = 1) -> Floats:
    """Those of a straight line are made exactly equal, or tests would find patterns in rounding."""
    changes = values[lag:] - values[:-lag]
    is_rounding = np.ptp(changes) <= 1e-14 * np.abs(values).max()
    return np.full_like(changes, changes[0]) if is_rounding else changes


def standardised(values: Floats) -> Floats:
    """With mean 0 and deviation 1, or all 0 if constant. No size of value overflows."""
    if np.ptp(values) == 0:
        return np.zeros_like(values)
    scaled = values / np.abs(values).max()
    return (scaled - scaled.mean()) / float(scaled.std())


def correlation(first: Floats, second: Floats) -> float:
    """NaN if either is constant."""
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    return float(np.mean(standardised(first) * standardised(second)))


def moves_in_proportion(values: Floats) -> bool:
    """Whether the size of a relative change depends less on the level than that of a plain one."""
    if values.min() <= 0:
        return False
    plain, relative = (
        abs(correlation(np.abs(changes_of(scale)), values[:-1]))
        for scale in (values, np.log(values))
    )
    return relative < plain - _CLEAR_MARGIN
