"""The series under diagnosis, and the transformations that its tests share."""

import math

import numpy as np

from bench.core.contract import Floats
from bench.core.errors import InputError
from bench.core.settings import Settings
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset
from bench.data.frequency import infer_frequency
from bench.data.kinds import kind_of

FEWEST_SEASONS = 3
_FEWEST_ROWS = 10
_CLEAR_MARGIN = 0.05


class Subject:
    """The one series of a dataset, with the settings that its tests need."""

    def __init__(self, dataset: Dataset, settings: Settings) -> None:
        if len(names := [series.name for series in dataset.series]) > 1:
            raise InputError(
                f"{dataset.name} has {len(names):,} series ({listed(names)}), and a diagnosis "
                "takes one. Choose it with --series."
            )
        self.dataset, self.series = dataset, dataset.series[0]
        self.y, self.dates = self.series.y, self.series.dates
        if len(self.y) < _FEWEST_ROWS:
            raise InputError(
                f"{names[0]} has {counted(len(self.y), 'row')}, and a diagnosis needs "
                f"{_FEWEST_ROWS}. Give it a longer period."
            )
        self.kind = dataset.kind or kind_of(standardised(self.y))
        self.frequency = infer_frequency(self.dates)
        self.season = settings.season or self.frequency.season
        self.has_seasons = self.season > 1 and len(self.y) >= FEWEST_SEASONS * self.season
        # Rolling means span a year or a tenth of the rows, whichever is less, in whole seasons.
        rows = min(self.frequency.rows_per_year, len(self.y) // 10)
        self.window = self.season * (rows // self.season or 1) if self.has_seasons else max(rows, 3)
        self.seed = settings.seed
        self.averaged = settings.aggregate == "mean"  # each row is a mean over its period
        if self.kind == "price":
            self.logged = bool(self.y.min() > 0)
        else:
            self.logged = self.kind == "level" and moves_in_proportion(self.y)
        self.levels = np.log(self.y) if self.logged else self.y
        self.changes_name = "log returns" if self.logged else "differences"
        self.forms = {"levels": self.y, "differences": changes_of(self.y)}
        self.forms[self.changes_name] = changes_of(self.levels)


def changes_of(values: Floats, lag: int = 1) -> Floats:
    """Differences. A straight line's are made equal, or tests would find patterns in rounding."""
    changes = values[lag:] - values[:-lag]
    is_rounding = np.ptp(changes) <= 1e-14 * np.abs(values).max()
    return np.full_like(changes, changes[0]) if is_rounding else changes


def standardised(values: Floats) -> Floats:
    """Scales to mean 0 and standard deviation 1 without overflow. A constant becomes 0."""
    if np.ptp(values) == 0:
        return np.zeros_like(values)
    scaled = values / np.abs(values).max()
    return (scaled - scaled.mean()) / float(scaled.std())


def correlation(first: Floats, second: Floats) -> tuple[float, float]:
    """Pearson's, and a p-value that allows for changing volatility. NaN if a side is constant."""
    if not (np.ptp(first) and np.ptp(second)):
        return math.nan, math.nan
    products = standardised(first) * standardised(second)
    z = products.sum() / (math.sqrt(np.sum(products**2)) or 1)
    return float(products.mean()), math.erfc(abs(z) / math.sqrt(2))


def moves_in_proportion(values: Floats) -> bool:
    """Whether the size of log returns depends less on the level than that of differences does."""
    if values.min() <= 0:
        return False
    plain, _ = correlation(np.abs(changes_of(values)), values[:-1])
    relative, _ = correlation(np.abs(changes_of(np.log(values))), values[:-1])
    return abs(relative) < abs(plain) - _CLEAR_MARGIN
