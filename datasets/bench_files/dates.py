"""Reads a column of dates. The order of day and month is decided for the whole column."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

import bench
from bench_files.cells import Column, categories
from bench_files.months import MONTH_NUMBERS

_STAMP = re.compile(
    r"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*)?(?P<day>.+?)"
    r"(?:(?:,?\s+|t)(?P<hour>\d{1,2}(?=:)|\d\d(?=\d{4}(?!\d))):?(?P<minute>\d\d)"
    r"(?::?(?P<second>\d\d(?:\.\d+)?))?\s*(?P<half>[ap]m)?\s*(?:z|utc|[a-z]{1,3}t|[a-z]+/[a-z_]+)?"
    r"\s*(?:(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?)?(?:\s\([\w ]+\))?)?$"
)
_FIELD = re.compile(r"(\d+|[^\W\d_]+)(?:(?<=\d)(?:st|nd|rd|th|er)\b)?")
_FILLER = re.compile(r"[年月日년월일]|\bde\b|(?<=\d)m(?=\d)|(?<=\d{4})\s?\u0433\.?$")
_QUARTER = re.compile(r"(\d{4})[ -]?q([1-4])|q([1-4])[ /-]?(\d{4})")
_WEEK = re.compile(r"([12]\d{3})-?w(0[1-9]|[1-4]\d|5[0-3])")
_COMPACT = re.compile(r"((?:19|20)\d\d)([01]\d)([0-3]\d)")
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"
YEAR_AND_MONTH = r"(19|20)\d\d(0[1-9]|1[0-2])"
_EXCEL_EPOCH = "1899-12-30"

# Where the year, the month and the day stand.
_ORDERS = {"month first": (2, 0, 1), "day first": (2, 1, 0), "year first": (0, 1, 2)}


@lru_cache(maxsize=1 << 14)
def looks_like_date(text: str) -> bool:
    stamp = _STAMP.match(text.lower()) if 5 < len(text) < 80 else None
    fields = _fields(stamp["day"]) if stamp else None
    return fields is not None and any(_date(fields, order) for order in _ORDERS.values())


def read_dates(
    column: Column, date_format: str | None, where: Callable[[int], str]
) -> tuple[pd.Series, str]:
    """Dates without a time zone, as the clock on the wall showed them, and their form in words."""
    if pa.types.is_timestamp(column.type):
        dates, form = column.to_pandas(coerce_temporal_nanoseconds=True), "stored as dates"
        if dates.dt.tz:
            dates = _wall_clock(dates.dt.tz_localize(None), dates.dt.tz_convert(None))
    else:
        is_float = pa.types.is_floating(column.type)  # as text, large ones would get an exponent
        texts = categories(column.cast(pa.decimal256(50, 8), safe=False) if is_float else column)
        spellings = pd.Series(texts.categories, dtype=object)
        if is_float:
            spellings = spellings.str.removesuffix(".00000000")
        parsed, form = _parse(spellings, date_format)
        known = np.append(parsed.to_numpy("datetime64[ns]"), np.datetime64("NaT", "ns"))
        dates = pd.Series(known[texts.codes])
        form += f", as in {spellings[0]!r}" if len(spellings) else ""
        is_short = not any(re.search(r"\d{4}", text) for text in spellings)
        if is_short and (leaps := dates.diff().abs() > pd.Timedelta(days=50 * 365)).any():
            raise bench.InputError(
                f"at {where(leaps.argmax())} its two-digit years leave the century open. "
                "Write the years in full."
            )
    if dates.isna().any():
        row = int(dates.isna().argmax())
        if not column[row].is_valid:
            raise bench.InputError(f"{where(row)} has values but no date.")
        expected = "like the others" if dates.notna().any() else "in a known form"
        expected = f"of the form {date_format}" if date_format else expected
        raise bench.InputError(
            f"{where(row)} has {str(column[row].as_py())[:60]!r}, which is no date {expected}. "
            "Mend it, or give the form in strptime's codes with --date-format."
        )
    return dates, form


def _wall_clock(local: pd.Series, utc: pd.Series) -> pd.Series:
    """Local times, unless clocks going back would put bars out of order."""
    in_order = local.to_numpy()[np.argsort(utc.to_numpy(), kind="stable")]
    gaps = np.diff(in_order[~np.isnat(in_order)])
    set_back = (gaps < np.timedelta64(0)) & (gaps >= -np.timedelta64(1, "h"))
    repeated = local.nunique() < utc.nunique()
    is_daily = (local == local.dt.normalize()).all()
    return utc if (set_back.any() or repeated) and not is_daily else local


def _parse(texts: pd.Series, date_format: str | None) -> tuple[pd.Series, str]:
    is_iso = texts.str.fullmatch(_PLAIN_ISO).all()
    if date_format:
        dates = _parse_as(texts, date_format)
        if dates.notna().any() or not is_iso:  # else the form is meant for a folder's other files
            return dates, date_format
    if is_iso:
        return pd.to_datetime(texts, format="ISO8601", errors="coerce"), "ISO"
    # 200101 to 201212 could also be days of the year 2020.
    is_month = texts.str.fullmatch(YEAR_AND_MONTH)
    if is_month.mean() >= 0.5 and _parse_as(texts[is_month], "%y%m%d").isna().any():
        return _parse_as(texts, "%Y%m").where(is_month), "year and month"
    is_count = texts.str.fullmatch(r"[1-9]\d*(\.\d+|e-\d+)?")
    if is_count.all() and not _COMPACT.fullmatch(texts[0]):
        return _from_counts(texts.astype(float))
    parts = texts.str.lower().str.extract(_STAMP)
    codes, spellings = pd.factorize(parts["day"].fillna(""))
    days, order = _read_days(list(spellings))
    return _with_times(pd.Series(days[codes]), parts), order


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


def _from_counts(counts: pd.Series) -> tuple[pd.Series, str]:
    """Years, a spreadsheet's day numbers or Unix times, told apart by their size."""
    if counts.between(1700, 2200).all() and (counts % 1 == 0).all():
        return pd.to_datetime(counts.astype(int).astype(str), format="%Y"), "years"
    if counts.between(10_000, (pd.Timestamp.now() - pd.Timestamp(_EXCEL_EPOCH)).days + 2).all():
        days = pd.to_datetime(counts, unit="D", origin=_EXCEL_EPOCH).dt.round("s")
        return days, "a spreadsheet's day numbers"
    for unit, per_second in (("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)):
        if (counts / per_second).between(3e8, 4e9).all():
            return pd.to_datetime(counts, unit=unit).dt.round("us"), f"Unix time in {unit}"
    return pd.Series(pd.NaT, counts.index), "unknown"


@lru_cache(maxsize=1 << 15)  # the files of a folder have their dates in common
def _fields(day: str) -> tuple[str, str, str] | None:
    """The three fields of a date, in the order written. A longer period gets its first day."""
    if quarter := _QUARTER.fullmatch(day):
        return quarter[1] or quarter[4], str(3 * int(quarter[2] or quarter[3]) - 2), "1"
    if week := _WEEK.fullmatch(day):
        monday = date.fromisocalendar(int(week[1]), 1, 1) + timedelta(weeks=int(week[2]) - 1)
        return str(monday.year), str(monday.month), str(monday.day)
    if compact := _COMPACT.fullmatch(day):
        return compact[1], compact[2], compact[3]
    day = _FILLER.sub(" ", day)
    fields = _FIELD.findall(day)
    if re.search(r"[^\w\s,./-]", day) or any(
        f.isalpha() and f not in MONTH_NUMBERS for f in fields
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


@lru_cache(maxsize=1 << 16)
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
        found = date(number, MONTH_NUMBERS.get(month) or int(month), int(day))
    except (ValueError, OverflowError):
        return None
    return found if 1700 <= found.year <= 2200 else None


def _read_days(days: list[str]) -> tuple[np.ndarray, str]:
    fields = [_fields(day) for day in days]
    _refuse_half_converted(days, fields)
    readings = {
        name: np.array([_date(each, order) for each in fields], "datetime64[D]")
        for name, order in _ORDERS.items()
    }
    # If no order fits every row, the best one's misfits are reported.
    fewest = min(np.isnat(reading).sum() for reading in readings.values())
    readings = {name: each for name, each in readings.items() if np.isnat(each).sum() == fewest}
    # 17/10/22 could put its year first. That rare reading goes if another is more orderly.
    if (year_first := readings.get("year first")) is not None and any(
        _reversals(reading) < _reversals(year_first) for reading in readings.values()
    ):
        del readings["year first"]
    first, *others = readings.values()
    for other in others:
        if not fewest and (differ := np.flatnonzero(first != other)).size:
            row = differ[0]
            raise bench.InputError(
                f"the date {days[row]!r} could be {first[row]} or {other[row]}, and no other row "
                "settles it. Give the form with --date-format, such as %d/%m/%Y or %m/%d/%Y."
            )
    order = next(iter(readings)) if not others else "month by name"
    return first.astype("datetime64[ns]"), "year first" if days[0][:4].isdigit() else order


def _refuse_half_converted(days: list[str], fields: list[tuple[str, str, str] | None]) -> None:
    """A spreadsheet set to the other order swaps the dates that it can and leaves the rest."""
    numeric = [
        (day, each)
        for day, each in zip(days, fields, strict=True)
        if each and "".join(each).isdecimal()
    ]
    converted = [day for day, each in numeric if len(each[0]) == 4 and int(each[2]) <= 12]
    left = [day for day, each in numeric if len(each[0]) < 4 and max(map(int, each[:2])) > 12]
    if converted and left and len(converted) + len(left) == len(numeric):
        raise bench.InputError(
            f"its dates mix {converted[0]!r} and {left[0]!r}, as when a spreadsheet has swapped "
            "day and month wherever it could. Use the file as it was before."
        )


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
