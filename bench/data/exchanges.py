"""Exchanges' trading days, and which exchange a series' own dates point to."""

import warnings
from functools import lru_cache

import exchange_calendars
import pandas as pd
from exchange_calendars import ExchangeCalendar

from bench.core.errors import InputError, suggestion

_LIKELIEST = "XNYS"
_FEWEST_HOLIDAYS = 3
_HOLIDAYS_PER_MISMATCH = 10


def exchange_name(given: str) -> str:
    names = {name.lower(): name for name in exchange_calendars.get_calendar_names()}
    if given.lower() not in names:
        raise InputError(
            f"exchange_calendars has no exchange {given!r}.{suggestion(given, names)} "
            "Give a code such as XNYS or XLON."
        )
    return exchange_calendars.resolve_alias(names[given.lower()])


@lru_cache(maxsize=256)
def calendar_of(name: str, first: pd.Timestamp, last: pd.Timestamp) -> ExchangeCalendar | None:
    """Nothing if its holidays are not on record for all of that time."""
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
