"""The dates of the steps after a series' last row, by its exchange's calendar and time zone."""

import math
import warnings
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import exchange_calendars
import numpy as np
import pandas as pd
from exchange_calendars import ExchangeCalendar

from bench.core.errors import InputError, suggestion
from bench.core.wording import listed
from bench.data.frequency import infer_frequency

_YEAR = pd.Timedelta(days=365)
_MEMORY = 3 * _YEAR  # markets add and drop holidays
_RECENT_PERIODS = 24
_RECENT_DAYS = 30
_DAY = pd.Timedelta(days=1)
_APPROXIMATE = "the usual gap of {}, and so are approximate"
_LIKELIEST = "XNYS"
_FEWEST_HOLIDAYS = 3
_HOLIDAYS_PER_MISMATCH = 10
# One for each schedule of daylight saving time. A zone at a fixed offset from one acts like it.
_ZONES = ("UTC", "America/New_York", "Europe/Berlin", "Australia/Sydney")
_MOST_BARS = 0.8


class FutureDates(NamedTuple):
    dates: pd.DatetimeIndex
    rule: str  # ends the sentence "The steps are dated by"


def exchange_name(given: str) -> str:
    names = {name.lower(): name for name in exchange_calendars.get_calendar_names()}
    if given.lower() not in names:
        hint = suggestion(given, names)
        raise InputError(f"--exchange {given!r} is unknown.{hint} Give a code such as XNYS.")
    return exchange_calendars.resolve_alias(names[given.lower()])


def next_dates(dates: pd.DatetimeIndex, horizon: int, exchange: str | None = None) -> FutureDates:
    """Works in the market's own time zone, where its hours stay the same when the clocks change."""
    today = dates[-1].normalize()
    calendar = _calendar_of(exchange, today - _YEAR, today) if exchange else None
    written, market = _time_zones(dates[dates > dates[-1] - _YEAR], calendar)
    local = _converted(dates, written, market).unique().sort_values()
    future, rule = _in_market_time(local, horizon, exchange)
    return FutureDates(_converted(future, market, written), rule)


def _in_market_time(dates: pd.DatetimeIndex, horizon: int, exchange: str | None) -> FutureDates:
    if (frequency := infer_frequency(dates)).name == "intraday":
        return _bars(dates, horizon, exchange)
    recent = dates[-_RECENT_PERIODS:]
    days = recent.normalize()
    time_of_day = (recent - days).value_counts().idxmax()
    if frequency.gap_days == 1:
        future, rule, _ = _days(dates.normalize().unique(), horizon, exchange)
        return FutureDates(future + time_of_day, rule)
    if frequency.months:
        future = _months(days, frequency.months, horizon)
    elif frequency.name == "weekly":
        week = pd.offsets.Week(weekday=_commonest(days.dayofweek))
        usual = pd.date_range(days[-1], periods=horizon + 1, freq=week)
        # A row that is dated on Sunday opens its week.
        future = _after(days[-1], usual, "W-SAT" if week.weekday == 6 else "W-SUN")[:horizon]
    else:
        gaps = np.arange(1, horizon + 1) * frequency.gap_days
        future = dates[-1] + pd.to_timedelta(gaps, "D").round("s")
        return FutureDates(future, _APPROXIMATE.format(f"{frequency.gap_days:g} days"))
    return FutureDates(future + time_of_day, f"the data's frequency, which is {frequency.name}")


def _commonest(numbers: pd.Index) -> int:
    return int(np.bincount(numbers).argmax())


def _months(recent: pd.DatetimeIndex, apart: int, count: int) -> pd.DatetimeIndex:
    """Dates in the months, and on the day of the month, that most of the recent rows have."""
    known = recent.to_period("M")
    to_usual = (_commonest(known.month % apart) - known[-1].month) % apart
    months = known.append(pd.PeriodIndex(known[-1] + to_usual + apart * np.arange(count + 1)))
    firsts, lasts = months.start_time, months.end_time.normalize()
    same_day = firsts + pd.to_timedelta(np.minimum(_commonest(recent.day), lasts.day) - 1, "D")
    rules = lasts, same_day, firsts + pd.offsets.BMonthEnd(0), firsts + pd.offsets.BDay(0)
    best = max(rules, key=lambda days: (days[: len(recent)] == recent).sum())
    return _after(recent[-1], best[len(recent) :], "M")[:count]


def _after(last: pd.Timestamp, usual: pd.DatetimeIndex, period: str) -> pd.DatetimeIndex:
    """The usual dates that are still to come.

    The last row need not be on a usual date: vendors add a row for the latest day, and a holiday
    moves a period's row to the weekday before.
    """
    first = usual[0]
    is_moved = first.to_period(period) == last.to_period(period)
    is_moved &= len(pd.bdate_range(last + _DAY, first)) <= 1
    return usual[1:] if first <= last or is_moved else usual


def _days(
    days: pd.DatetimeIndex, count: int, exchange: str | None
) -> tuple[pd.DatetimeIndex, str, dict[pd.Timestamp, pd.Timedelta]]:
    """The next trading days, their rule, and by how much each early close shortens its day."""
    last = days[-1]
    names = [exchange] if exchange else _recognise(days, last - _MEMORY)
    # Up to a year's end, as that is where the records of some calendars stop.
    end = last + _DAY * (math.ceil(count * 1.6) + 14) + pd.offsets.YearEnd(0)
    calendars = [found for name in names if (found := _calendar_of(name, last - 30 * _DAY, end))]
    futures = [each.sessions[each.sessions > last][:count] for each in calendars]
    if futures and all(len(each) == count and each.equals(futures[0]) for each in futures):
        calendar = calendars[0]
        lengths = calendar.closes - calendar.opens
        early = (lengths.median() - lengths[calendar.early_closes]).to_dict()
        how = "" if exchange else ", whose holidays match the data's"
        return futures[0], f"the calendar of {listed([c.name for c in calendars], 3)}{how}", early

    seen = np.bincount(days[-250:].dayofweek, minlength=7)
    is_open = seen > seen.max() / 3 if len(days) >= 10 else (np.arange(7) < 5) | (seen > 0)
    coming = pd.date_range(last + _DAY, periods=7 * math.ceil(count / is_open.sum()))
    future = coming[is_open[coming.dayofweek]][:count]
    if is_open.all():
        return future, "the data's week of seven days", {}
    why = "no exchange is known; --exchange names one"
    if futures:
        why = f"the exchange may be any of {listed(names)}; --exchange names one"
    elif names:
        why = f"the holidays of {names[0]} are not on record that far"
    return future, f"the data's weekdays, without any holiday, as {why}", {}


def _bars(dates: pd.DatetimeIndex, horizon: int, exchange: str | None) -> FutureDates:
    """The rest of the last day, and then each trading day's usual bars."""
    all_days = dates.normalize().unique()
    recent = dates[dates >= all_days[-_RECENT_DAYS:][0]]
    usual = _usual_times(recent)
    if usual.empty:
        gap = pd.Timedelta(days=infer_frequency(dates).gap_days).round("us")
        future = pd.date_range(dates[-1] + gap, periods=horizon, freq=gap)
        return FutureDates(future, _APPROXIMATE.format(f"{gap.total_seconds():g} seconds"))
    # Currencies open on Sunday evening and close early on Friday.
    weekdays = {number: recent[recent.dayofweek == number] for number in range(7)}
    own = {n: _usual_times(bars) for n, bars in weekdays.items() if bars.normalize().nunique() > 2}
    days, rule, early = _days(all_days, 2 * math.ceil(horizon / len(usual)) + 3, exchange)
    bars = []
    for day in (all_days[-1], *days):
        times = own.get(day.dayofweek, usual)
        if day in early and len(times):
            times = times[times <= times[-1] - early[day]]
        bars.append((day + times).values)
    future = pd.DatetimeIndex(np.concatenate(bars))
    return FutureDates(future[future > dates[-1]][:horizon], f"the data's usual bars and {rule}")


def _usual_times(bars: pd.DatetimeIndex) -> pd.TimedeltaIndex:
    """The times of day at which at least half of the days have a bar."""
    days = bars.normalize()
    counts = (bars - days).value_counts()
    return counts.index[2 * counts >= days.nunique()].sort_values()


@lru_cache(maxsize=256)
def _calendar_of(name: str, first: pd.Timestamp, last: pd.Timestamp) -> ExchangeCalendar | None:
    """None if its holidays are not on record for all of that time."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of pandas' deprecations
            return exchange_calendars.get_calendar(name, start=first, end=last)
    except (ValueError, exchange_calendars.errors.CalendarError):
        return None


def _recognise(days: pd.DatetimeIndex, first: pd.Timestamp) -> list[str]:
    """The exchanges whose holidays since `first` are the weekdays that `days` lacks.

    Several may keep the same days. All series of a panel give one `first`, to share the calendars.
    """
    days = days[days >= first]
    holidays = len(pd.bdate_range(days[0], days[-1]).difference(days))
    if holidays < _FEWEST_HOLIDAYS:
        return []
    mismatches = {}
    for name in (_LIKELIEST, *exchange_calendars.get_calendar_names(include_aliases=False)):
        if calendar := _calendar_of(name, first, days[-1]):
            sessions = calendar.sessions[calendar.sessions >= days[0]]
            mismatches[name] = len(sessions.symmetric_difference(days))
            if not mismatches[name] and name == _LIKELIEST:  # building all the others takes seconds
                return [name]
    fewest = min(mismatches.values(), default=holidays)
    fits = fewest * _HOLIDAYS_PER_MISMATCH <= holidays
    return [name for name, count in mismatches.items() if fits and count == fewest]


def _time_zones(dates: pd.DatetimeIndex, calendar: ExchangeCalendar | None) -> tuple[str, str]:
    """The zone of the timestamps, and the zone in which the market keeps its hours all year.

    If the dates span no clock change, the zones that put the bars in trading hours are chosen.
    """
    if dates.is_normalized or dates.dayofweek.nunique() == 7:  # no hours, or it never closes
        return "UTC", "UTC"
    dates = dates.floor("15min").unique()
    markets = [str(calendar.tz)] if calendar else _ZONES

    def misfit(zones: tuple[str, str]) -> tuple[int, float]:
        local = _converted(dates, *zones)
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


def _converted(dates: pd.DatetimeIndex, source: str, target: str) -> pd.DatetimeIndex:
    if source == target:
        return dates
    localized = dates.tz_localize(source, np.ones(len(dates), bool), "shift_forward")
    return localized.tz_convert(target).tz_localize(None)
