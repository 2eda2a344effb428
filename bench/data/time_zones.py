"""Finds the time zone of a series' timestamps, and that of the market whose hours they follow."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from exchange_calendars import ExchangeCalendar

# One for each schedule of daylight saving time. A zone that is a fixed time from one acts like it.
_ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Australia/Sydney")
_MOST_BARS = 0.8


@dataclass(frozen=True)
class Clock:
    """The zones of the timestamps and of the market. If they are one, nothing is converted."""

    written: str = "UTC"
    market: str = "UTC"

    def to_market(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return _converted(dates, self.written, self.market)

    def to_written(self, dates: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return _converted(dates, self.market, self.written)


def clock_of(dates: pd.DatetimeIndex, calendar: ExchangeCalendar | None) -> Clock:
    """The clock by which the market keeps the same hours all year.

    Where no change of the clocks shows that, it is the one that puts the bars in trading hours.
    """
    if dates.is_normalized or dates.dayofweek.nunique() == 7:  # no hours, or it never closes
        return Clock()
    dates = dates.floor("15min").unique()
    markets = [str(calendar.tz)] if calendar else _ZONES

    def misfit(clock: Clock) -> tuple[int, float]:
        local = clock.to_market(dates)
        times_of_week = local - local.to_period("W").start_time
        return times_of_week.nunique(), -_share_in_hours(local, calendar) if calendar else 0

    return min(Clock(), *(Clock(*zones) for zones in product(_ZONES, markets)), key=misfit)


def _share_in_hours(local: pd.DatetimeIndex, calendar: ExchangeCalendar) -> float:
    """Zero unless it is most of them. A daily bar is dated at midnight."""
    opens, closes = (
        moments.dt.tz_convert(calendar.tz).dt.tz_localize(None).sub(moments.index).median()
        for moments in (calendar.opens, calendar.closes)
    )
    days = local.normalize()
    is_open = (local >= days + opens) & (local <= days + closes) | (local == days)
    share = float(np.mean(is_open & days.isin(calendar.sessions)))
    return share if share >= _MOST_BARS else 0


def _converted(dates: pd.DatetimeIndex, source: str, target: str) -> pd.DatetimeIndex:
    if source == target:
        return dates
    placed = dates.tz_localize(source, np.ones(len(dates), bool), "shift_forward")
    return placed.tz_convert(target).tz_localize(None)
