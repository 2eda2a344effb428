"""Infers a series' frequency, and so its season and rows per year, from its dates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Frequency:
    name: str
    season: int
    rows_per_year: int
    gap_days: float  # the usual time between rows
    months: int = 0  # the months that a row covers, if it is monthly or slower


# Keyed by the shortest and longest usual gap, in days.
_CALENDAR = {
    (6, 8): Frequency("weekly", 52, 52, 7),
    (27, 33): Frequency("monthly", 12, 12, 31, months=1),
    (88, 94): Frequency("quarterly", 4, 4, 92, months=3),
    (360, 370): Frequency("yearly", 1, 1, 366, months=12),
}


def infer_frequency(dates: pd.DatetimeIndex) -> Frequency:
    """Uses the median gap between rows, which holidays and nights do not change."""
    if len(dates) < 2:
        return Frequency("irregular", 1, 1, 366)
    gap = float(np.quantile(np.diff(dates.values) / np.timedelta64(1, "D"), 0.5, method="lower"))
    if gap < 1.5:
        # Days that open for a few bars only, such as Sunday evenings, do not lengthen the week.
        weekdays = dates.dayofweek.value_counts()
        days_per_week = max(5, int((weekdays > weekdays.max() / 3).sum()))
        days_per_year = 365 if days_per_week == 7 else 50 * days_per_week
        if gap > 0.8:
            name = "daily" if days_per_week == 7 else "trading days"
            return Frequency(name, days_per_week, days_per_year, 1)
        bars = int(dates.normalize().value_counts().mode().max())
        return Frequency("intraday", bars, bars * days_per_year, gap)
    for (shortest, longest), frequency in _CALENDAR.items():
        if shortest <= gap <= longest:
            return frequency
    return Frequency("irregular", 1, max(1, round(365 / gap)), gap)
