"""Splits a series into trend, seasonal pattern and remainder."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.commands.diagnose.stationarity import SIGNIFICANCE
from bench.commands.diagnose.subject import Subject, standardised
from bench.core.contract import Floats, Rows

FEWEST_SEASONS = 3
_STRONG_SHARE = 0.3


@dataclass(frozen=True)
class Seasonality:
    period: int
    p_value: float  # Kruskal-Wallis: do the values differ by their place in the season?
    share: float  # of their variance that the place explains, beyond chance

    @property
    def found(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def strong(self) -> bool:
        return self.found and self.share >= _STRONG_SHARE


@dataclass(frozen=True, eq=False)
class Decomposition:
    """Of the subject's `levels`. The trend is missing for half a window at each end."""

    window: int
    trend: Floats
    pattern: pd.Series  # by place in the season
    remainder: Floats


def has_seasons(subject: Subject) -> bool:
    return subject.season > 1 and len(subject.y) >= FEWEST_SEASONS * subject.season


def places(subject: Subject) -> tuple[str, Rows]:
    """Each row's place in its season. By the calendar, or every holiday would shift the week."""
    dates, season, frequency = subject.dates, subject.season, subject.frequency
    if season == frequency.season:
        match frequency.name:
            case "daily" | "trading days":
                return "day of the week (Monday is 1)", dates.dayofweek.to_numpy() + 1
            case "weekly":
                return "week of the year", dates.isocalendar().week.to_numpy("int64").clip(1, 52)
            case "monthly":
                return "month", dates.month.to_numpy()
            case "quarterly":
                return "quarter", dates.quarter.to_numpy()
            case "intraday":
                bars, times = pd.factorize(dates - dates.normalize(), sort=True)
                if len(times) <= 2 * season:  # not ticks, which fall at any time
                    return "bar of the day", bars + 1
    return "row of the season", np.arange(len(dates)) % season + 1


def seasonality(subject: Subject, values: Floats) -> Seasonality | None:
    """`values` belong to the subject's last rows."""
    from scipy.stats import kruskal

    if not has_seasons(subject) or np.ptp(values) == 0:
        return None
    by_place = pd.Series(standardised(values)).groupby(places(subject)[1][-len(values) :])
    rows, groups = len(values), by_place.ngroups
    if not 1 < groups < rows:
        return None
    explained = min(1.0, float(np.mean(by_place.transform("mean") ** 2)))
    share = max(0.0, 1 - (1 - explained) * (rows - 1) / (rows - groups))
    p_value = kruskal(*(group.to_numpy() for _, group in by_place)).pvalue
    return Seasonality(subject.season, float(p_value), share)


def rolling_window(subject: Subject) -> int:
    """A year or a tenth of the rows, whichever is less, in whole seasons."""
    season = subject.season if has_seasons(subject) else 1
    wanted = min(subject.frequency.rows_per_year, len(subject.y) // 10)
    return season * max(wanted // season, 1) if season > 1 else max(wanted, 3)


def decompose(subject: Subject) -> Decomposition:
    """The classical decomposition, with a centred moving average for the trend."""
    levels, window = pd.Series(subject.levels), rolling_window(subject)
    trend = levels.rolling(window).mean().rolling(2 - window % 2).mean().shift(-(window // 2))
    place = places(subject)[1] if has_seasons(subject) else np.zeros(len(levels), np.int64)
    pattern = (levels - trend).groupby(place).mean()
    pattern -= pattern.mean()
    remainder = (levels - trend).to_numpy() - pattern.reindex(place).to_numpy()
    return Decomposition(window, trend.to_numpy(), pattern, remainder)
