"""Reads a column of dates. The order of day and month is decided for the whole column."""

import re
from datetime import date

import numpy as np
import pandas as pd

import bench

DATE_HEADERS = (
    *("ds", "date", "datetime", "date_time", "timestamp", "trade_date", "observation_date"),
    *("time", "day", "month", "period", "year"),
)

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_STAMP = re.compile(
    r"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*)?(?P<day>.+?)"
    r"(?:(?:,?\s+|t)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc|gmt)?\s*(?:(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?)?)?$"
)
_FIELD = re.compile(r"(\d+|[a-z]+)(?:(?<=\d)(?:st|nd|rd|th)\b)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)")
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"
_EXCEL_EPOCH = "1899-12-30"

# Where the year, the month and the day stand.
_ORDERS = {"%m/%d/%Y": (2, 0, 1), "%d/%m/%Y": (2, 1, 0), "%y/%m/%d": (0, 1, 2)}


def looks_like_date(text: str) -> bool:
    stamp = _STAMP.match(text.lower()) if len(text) < 60 else None
    fields = _fields(stamp["day"]) if stamp else None
    return fields is not None and any(_date(fields, order) for order in _ORDERS.values())


def read_dates(column: pd.Series, date_format: str | None, unit: str) -> pd.Series:
    """Dates without a time zone, as the clock on the wall showed them."""
    if not pd.api.types.is_datetime64_any_dtype(column):
        codes, spellings = pd.factorize(column.astype("string").fillna(""))
        parsed = _parse(pd.Series(spellings), date_format)
        dates = pd.Series(parsed.to_numpy()[codes], column.index)
        leaps = dates.diff().abs() > pd.Timedelta(days=50 * 365)
        if leaps.any() and not spellings.str.contains(r"\d{4}").any():
            raise bench.InputError(
                f"at {unit} {leaps.idxmax():,} its two-digit years leave the century open. "
                "Write the years in full."
            )
    elif column.dt.tz:
        dates = _wall_clock(column.dt.tz_localize(None), column.dt.tz_convert(None))
    else:
        dates = column
    if dates.isna().any():
        place = dates.isna().idxmax()
        if pd.isna(column[place]) or column[place] == "":
            raise bench.InputError(f"{unit} {place:,} has values but no date.")
        expected = "like the others" if dates.notna().any() else "in a known form"
        expected = f"of the form {date_format}" if date_format else expected
        raise bench.InputError(
            f"{unit} {place:,} has {str(column[place])[:60]!r}, which is no date {expected}. "
            "Mend it, or give the form in strptime's codes with --date-format."
        )
    return dates


def _wall_clock(local: pd.Series, utc: pd.Series) -> pd.Series:
    """Local times, unless clocks going back would put bars out of order."""
    in_order = local.to_numpy()[np.argsort(utc.to_numpy(), kind="stable")]
    gaps = np.diff(in_order[~np.isnat(in_order)])
    set_back = (gaps < np.timedelta64(0)) & (gaps >= -np.timedelta64(1, "h"))
    repeated = local.nunique() < utc.nunique()
    is_daily = (local == local.dt.normalize()).all()
    return utc if (set_back.any() or repeated) and not is_daily else local


def _parse(texts: pd.Series, date_format: str | None) -> pd.Series:
    if date_format:
        return _parse_as(texts, date_format)
    if texts.str.fullmatch(_PLAIN_ISO).all():
        return pd.to_datetime(texts, format="ISO8601", errors="coerce")
    if texts.str.fullmatch(r"[1-9]\d*(\.\d+)?").all() and not _COMPACT.fullmatch(texts[0]):
        return _from_counts(texts.astype(float))
    parts = texts.astype(object).str.lower().str.extract(_STAMP)
    codes, days = pd.factorize(parts["day"].fillna(""))
    return _with_times(pd.Series(_read_days(list(days))[codes]), parts)


def _parse_as(texts: pd.Series, date_format: str) -> pd.Series:
    try:
        utc = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True).dt.tz_convert(
            None
        )
    except (ValueError, re.error) as error:
        raise bench.InputError(f"--date-format {date_format!r} is not valid: {error}.") from None
    if "%y" in date_format:
        utc = utc.mask(utc.dt.year > date.today().year, utc - pd.DateOffset(years=100))
    if "%z" not in date_format:
        return utc
    local = pd.to_datetime(
        texts, format=date_format.replace("%z", ""), exact=False, errors="coerce"
    )
    return _wall_clock(local, utc)


def _from_counts(counts: pd.Series) -> pd.Series:
    """Years, a spreadsheet's day numbers or Unix times, told apart by their size."""
    if counts.between(1700, 2200).all() and (counts % 1 == 0).all():
        return pd.to_datetime(counts.astype(int).astype(str), format="%Y")
    if counts.between(10_000, (pd.Timestamp.now() - pd.Timestamp(_EXCEL_EPOCH)).days + 2).all():
        return pd.to_datetime(counts, unit="D", origin=_EXCEL_EPOCH).dt.round("s")
    for unit, per_second in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        if (counts / per_second).between(3e8, 4e9).all():
            return pd.to_datetime(counts, unit=unit)
    return pd.Series(pd.NaT, counts.index)


def _fields(day: str) -> tuple[str, str, str] | None:
    """The three fields of a date, in the order written. A month alone gets its first day."""
    if compact := _COMPACT.fullmatch(day):
        return compact[1], compact[2], compact[3]
    fields = _FIELD.findall(day)
    if re.search(r"[^\w\s,./-]", day) or any(
        f.isalpha() and f not in _MONTH_NUMBERS for f in fields
    ):
        return None
    if re.search(r",(?!\s)", day) and not any(map(str.isalpha, fields)):
        return None  # a number with thousands marks
    if (
        len(fields) == 2
        and "." not in day
        and sum(len(f) == 4 and f.isdigit() for f in fields) == 1
    ):
        year, month = sorted(fields, key=lambda field: not (len(field) == 4 and field.isdigit()))
        return year, month, "1"
    return (fields[0], fields[1], fields[2]) if len(fields) == 3 else None


def _date(fields: tuple[str, str, str] | None, order: tuple[int, int, int]) -> date | None:
    """The date under one order. A four-digit year in front or a month's name overrules it."""
    if fields is None:
        return None
    if len(fields[0]) == 4 and fields[0].isdigit():
        order = (0, 1, 2)
    elif fields[0].isalpha():
        order = (2, 0, 1)
    elif fields[1].isalpha():
        order = (2, 1, 0)
    year, month, day = (fields[place] for place in order)
    try:
        number = int(year)
        if len(year) == 2:  # market data is from the past
            number += 2000 if 2000 + number <= date.today().year else 1900
        found = date(number, _MONTH_NUMBERS.get(month) or int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return found if 1700 <= found.year <= 2200 else None


def _read_days(days: list[str]) -> np.ndarray:
    fields = [_fields(day) for day in days]
    readings = {
        name: np.array([_date(each, order) for each in fields], "datetime64[D]")
        for name, order in _ORDERS.items()
    }
    # If no order fits every row, the best one's misfits are reported.
    fewest = min(np.isnat(reading).sum() for reading in readings.values())
    readings = {name: each for name, each in readings.items() if np.isnat(each).sum() == fewest}
    # 17/10/22 could put its year first. That rare reading goes if another is more orderly.
    if (year_first := readings.get("%y/%m/%d")) is not None and any(
        _reversals(reading) < _reversals(year_first) for reading in readings.values()
    ):
        del readings["%y/%m/%d"]
    first, *others = readings.values()
    for other in others:
        if not fewest and (differ := np.flatnonzero(first != other)).size:
            row = differ[0]
            raise bench.InputError(
                f"the date {days[row]!r} could be {first[row]} or {other[row]}, and no other row "
                "settles it. Give the form with --date-format, such as %d/%m/%Y or %m/%d/%Y."
            )
    return first.astype("datetime64[ns]")


def _reversals(days: np.ndarray) -> int:
    later = days[1:] > days[:-1]
    return int(min(later.sum(), (~later).sum()))


def _with_times(days: pd.Series, parts: pd.DataFrame) -> pd.Series:
    clock = parts[["hour", "minute", "second", "hours", "minutes"]].astype(float).fillna(0)
    hour = clock["hour"].mask(
        parts["half"].notna(), clock["hour"] % 12 + 12 * (parts["half"] == "pm")
    )
    is_valid = (hour < 24) & (clock["minute"] < 60) & (clock["second"] < 61)
    seconds = (hour * 3600 + clock["minute"] * 60 + clock["second"]).where(is_valid)
    local = days + pd.to_timedelta(seconds, unit="s").dt.round("us")
    offset = clock["hours"] * 60 + np.copysign(clock["minutes"], clock["hours"])
    return _wall_clock(local, local - pd.to_timedelta(offset, unit="min"))
