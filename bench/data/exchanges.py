"""Exchanges' calendars, and which exchange and time zone a series' timestamps point to."""

import warnings
from functools import lru_cache
from itertools import product

import exchange_calendars
import numpy as np
import pandas as pd
from exchange_calendars import ExchangeCalendar

from bench.core.errors import InputError, suggestion

_LIKELIEST = "XNYS"
_FEWEST_HOLIDAYS = 3
_HOLIDAYS_PER_MISMATCH = 10
# One for each schedule of daylight saving time. A zone at a fixed offset from one acts like it.
_ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Australia/Sydney")
_MOST_BARS = 0.8


def exchange_name(given: str) -> str:
    names = {name.lower(): name for name in exchange_calendars.get_calendar_names()}
    if given.lower() not in names:
        hint = suggestion(given, names)
        raise InputError(f"--exchange {given!r} is unknown.{hint} Give a code such as XNYS.")
    return exchange_calendars.resolve_alias(names[given.lower()])


@lru_cache(maxsize=256)
def calendar_of(name: str, first: pd.Timestamp, last: pd.Timestamp) -> ExchangeCalendar | None:
    """None if its holidays are not on record for all of that time."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of pandas' deprecations
            return exchange_calendars.get_calendar(name, start=first, end=last)
    except (ValueError, exchange_calendars.errors.CalendarError):
        return None


def recognise(days: pd.DatetimeIndex, first: pd.Timestamp) -> list[str]:
    """The exchanges whose holidays since `first` are the weekdays that `days` lacks.

    Several may keep the same days. All series of a panel give one `first`, to share the calendars.
    """
    days = days[days >= first]
    holidays = len(pd.bdate_range(days[0], days[-1]).difference(days))
    if holidays < _FEWEST_HOLIDAYS:
        return []
    mismatches = {}
    for name in (_LIKELIEST, *exchange_calendars.get_calendar_names(include_aliases=False)):
        if calendar := calendar_of(name, first, days[-1]):
            sessions = calendar.sessions[calendar.sessions >= days[0]]
            mismatches[name] = len(sessions.symmetric_difference(days))
            if not mismatches[name] and name == _LIKELIEST:  # building all the others takes seconds
                return [name]
    fewest = min(mismatches.values(), default=holidays)
    fits = fewest * _HOLIDAYS_PER_MISMATCH <= holidays
    return [name for name, count in mismatches.items() if fits and count == fewest]


def time_zones(dates: pd.DatetimeIndex, calendar: ExchangeCalendar | None) -> tuple[str, str]:
    """The zone of the timestamps, and the zone in which the market keeps its hours all year.

    If the dates span no clock change, the zones that put the bars in trading hours are chosen.
    """
    if dates.is_normalized or dates.dayofweek.nunique() == 7:  # no hours, or it never closes
        return "UTC", "UTC"
    dates = dates.floor("15min").unique()
    markets = [str(calendar.tz)] if calendar else _ZONES

    def misfit(zones: tuple[str, str]) -> tuple[int, float]:
        local = converted(dates, *zones)
        times_of_week = local - local.to_period("W").start_time
        return times_of_week.nunique(), -_share_in_hours(local, calendar) if calendar else 0

    return min([("UTC", "UTC"), *product(_ZONES, markets)], key=misfit)


def _share_in_hours(local: pd.DatetimeIndex, calendar: ExchangeCalendar) -> float:
    """The share of bars in trading hours or at midnight (daily bars), or 0 unless most are."""
    opens, closes = (
        moments.dt.tz_convert(calendar.tz).dt.tz_localize(None).sub(moments.index).median()
        for moments in (calendar.opens, calendar.closes)
    )
    days = local.normalize()
    is_open = (local >= days + opens) & (local <= days + closes) | (local == days)
    share = float(np.mean(is_open & days.isin(calendar.sessions)))
    return share if share >= _MOST_BARS else 0


def converted(dates: pd.DatetimeIndex, source: str, target: str) -> pd.DatetimeIndex:
    if source == target:
        return dates
    localized = dates.tz_localize(source, np.ones(len(dates), bool), "shift_forward")
    return localized.tz_convert(target).tz_localize(None)
