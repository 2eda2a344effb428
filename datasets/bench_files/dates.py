"""Reads a column of dates. One format must fit the whole column, and pandas reads it."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

import bench
from bench_files.cells import TEXT, Column, categories, filled, matches
from bench_files.clocks import OFFSET
from bench_files.months import MONTH_NUMBERS

NUMBER = r"-?\d+(\.\d+)?(e[-+]\d+)?"
YEAR_AND_MONTH = r"(1[7-9]|20)\d\d(0[1-9]|1[0-2])"
_YEAR = r"(1[7-9]|2[01])\d\d"
_COMPACT = r"((?:1[89]|20)\d\d)([01]\d)([0-3]\d)"
_PLAIN_ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?"
_EXCEL_EPOCH = "1899-12-30"
_STAMP = re.compile(
    r"^'?(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*)?(?P<day>.+?)"
    r"(?:(?:,?\s+|t)(?P<time>(?:\d{1,2}:\d\d(?::\d\d)?|\d{6})(?:\.\d+)?(?:\s*[ap]m)?)"
    r"\s*(?P<zone>z|utc|[a-z]{1,3}t|[a-z]+/[a-z_]+)?"
    r"\s*(?:(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?)?(?:\s\([\w ]+\))?)?$"
)
_NO_DATE = re.compile(r"[^\w\s,./-]|^[\W\d]*\d,\d|^\W*\d+\.\d+\W*$")
_FILLER = re.compile(r"[年月日년월일]|\bde\b|(?<=\d)(m(?=\d)|(st|nd|rd|th|er)\b|\s?\u0433\.?$)")
_UNLIKE = "like the others (a spreadsheet may have converted some, and swapped day and month)"
_MONTHS = MONTH_NUMBERS | {"q1": 1, "q2": 4, "q3": 7, "q4": 10}

# The formats that may fit each pattern of fields. See `_fields`.
_FORMATS = {
    "Y n n": {"year first": "%Y %m %d"},
    "n n Y": {"month first": "%m %d %Y", "day first": "%d %m %Y"},
    "n n n": {"month first": "%m %d %y", "day first": "%d %m %y", "year first": "%y %m %d"},
    "Y mn n": {"month by name": "%Y m%m %d"},
    "n mn Y": {"month by name": "%d m%m %Y"},
    "n mn n": {"month by name": "%d m%m %y"},
    "mn n Y": {"month by name": "m%m %d %Y"},
    "mn n n": {"month by name": "m%m %d %y"},
    "Y n": {"year and month": "%Y %m"},
    "n Y": {"month and year": "%m %Y"},
    "Y mn": {"year first": "%Y m%m"},
    "mn Y": {"year last": "m%m %Y"},
    "Y wn n": {"ISO weeks": "%G w%V %u"},
}


@lru_cache(maxsize=1 << 14)
def looks_like_date(text: str) -> bool:
    stamp = _STAMP.match(text.lower()) if 5 < len(text) < 80 else None
    fields, pattern = _fields(stamp["day"] if stamp else "")
    for date_format in _FORMATS.get(pattern, {}).values():
        with suppress(ValueError):
            return bool(datetime.strptime(fields, date_format))
    return False


def read_dates(
    column: Column, date_format: str | None, where: Callable[[int], str]
) -> tuple[pd.DataFrame, str]:
    """Returns `ds` in local time with any `OFFSET` from UTC, and a description of the format."""
    if column.null_count:
        raise bench.InputError(f"{where(int(filled(column).argmin()))} has values but no date.")
    if pa.types.is_timestamp(column.type):
        dates = column.to_pandas(coerce_temporal_nanoseconds=True)
        return _stamps(dates.dt.tz_localize(None), dates.dt.tz and dates), "stored as dates"
    cells = categories(column)
    texts = pd.Series(cells.categories, dtype=object)
    is_float = matches(pa.array(texts, TEXT), r"-?\d+((\.\d+)?e[-+]\d+|\.\d{9,}|\.0+)")
    texts[is_float] = [f"{float(text):.8f}".rstrip("0").rstrip(".") for text in texts[is_float]]
    parsed, form = _parse(texts, date_format)
    stamps = pd.DataFrame({key: parsed[key].to_numpy()[cells.codes] for key in parsed}, copy=False)
    if (is_unread := stamps["ds"].isna()).any():
        row, expected = int(is_unread.argmax()), "in a known format" if is_unread.all() else _UNLIKE
        raise bench.InputError(
            f"{where(row)} has {texts[cells.codes[row]][:60]!r}, which is not a date "
            f"{f'in the format {date_format}' if date_format else expected}. Correct it, or give "
            "the format in strptime codes with --date-format, such as %d/%m/%Y or %Y.%m."
        )
    is_short = not any(re.search(r"\d{4}", text) for text in texts)
    if is_short and (leaps := stamps["ds"].diff().abs() > pd.Timedelta(days=50 * 365)).any():
        raise bench.InputError(
            f"at {where(leaps.argmax())} the century of its two-digit years is ambiguous. "
            "Write the years in full."
        )
    return stamps, f"{form}, as in {texts[0]!r}" if len(texts) else form


def _stamps(local: pd.Series, zoned: pd.Series | None = None) -> pd.DataFrame:
    stamps = pd.DataFrame({"ds": local})
    if zoned is not None:
        stamps[OFFSET] = (local - zoned.dt.tz_convert(None)) / pd.Timedelta(minutes=1)
    return stamps


def _parse(texts: pd.Series, date_format: str | None) -> tuple[pd.DataFrame, str]:
    is_iso = texts.str.fullmatch(_PLAIN_ISO).all()
    if date_format:
        stamps = _parse_as(texts, date_format)
        if stamps["ds"].notna().any() or not is_iso:  # else it is meant for a folder's other files
            return stamps, date_format
    if is_iso:
        return _parse_as(texts, "ISO8601"), "ISO"
    if (is_month := texts.str.fullmatch(YEAR_AND_MONTH)).mean() >= 0.5:
        return _parse_as(texts.where(is_month), "%Y%m"), "year and month"
    if texts.str.fullmatch(_YEAR).all():
        return _parse_as(texts, "%Y"), "years"
    if texts.str.fullmatch(f"{_YEAR}[1-4]").all():
        return _from_text(texts.str[:4] + "q" + texts.str[4])[0], "year and quarter"
    is_compact = texts.str.fullmatch(rf"{_COMPACT}|(19|20)\d\d[01]\d[0-3]\d(\d\d){{1,3}}")
    if texts.str.fullmatch(NUMBER).all() and is_compact.mean() < 0.5:
        return _from_counts(texts.astype(float))
    return _from_text(texts)


def _parse_as(texts: pd.Series, date_format: str) -> pd.DataFrame:
    if date_format == "%Y.%m" and not texts.str.contains(r"\.(?:10|[2-9])$").any():
        texts = texts.str.ljust(len("2010.10"), "0")  # as a number, October has lost its zero
    try:
        zoned = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise bench.InputError(f"--date-format {date_format!r} is not valid: {error}.") from None
    stamps = _stamps(zoned.dt.tz_convert(None))
    if "%z" in date_format:
        unzoned = date_format.replace("%z", "")
        local = pd.to_datetime(texts, format=unzoned, exact=False, errors="coerce")
        stamps = _stamps(local.where(zoned.notna()), zoned)
    if "%y" in date_format:  # market data is from the past
        stamps.loc[stamps["ds"].dt.year > date.today().year, "ds"] -= pd.DateOffset(years=100)
    return stamps


def _from_counts(counts: pd.Series) -> tuple[pd.DataFrame, str]:
    """A spreadsheet's day numbers or Unix times, reading apart by their size."""
    if counts.between(10_000, (pd.Timestamp.now() - pd.Timestamp(_EXCEL_EPOCH)).days + 2).all():
        days = pd.to_datetime(counts, unit="D", origin=_EXCEL_EPOCH).dt.round("s")
        return _stamps(days), "a spreadsheet's day numbers"
    # Binance went from milliseconds to microseconds. Near 1970, a number's size shows no unit.
    per_second = 1000.0 ** np.searchsorted([4e9, 4e12, 4e15], counts.abs())
    seconds = counts / per_second
    if (seconds < 1e8).any():
        seconds = counts / per_second.max()
    is_time = (seconds.abs().max() > 1e8) & (seconds.abs() < 4e9)
    times = pd.to_datetime((seconds.where(is_time) * 1e6).round(), unit="us")
    return _stamps(times, times.dt.tz_localize("UTC")), "Unix time"


def _from_text(texts: pd.Series) -> tuple[pd.DataFrame, str]:
    parts = texts.str.lower().str.extract(_STAMP)
    codes, spellings = pd.factorize(parts["day"].fillna(""))
    days, order = _read_days(spellings)
    stamps = _stamps(pd.Series(days[codes]))
    codes, spellings = pd.factorize(parts["time"].fillna("0:00"))
    times = pd.to_datetime("1970-01-01 " + spellings, format="mixed", errors="coerce")
    stamps["ds"] += (times - pd.Timestamp(0))[codes]
    hours, minutes = parts["hours"].astype(float), parts["minutes"].astype(float).fillna(0)
    stamps[OFFSET] = hours * 60 + np.copysign(minutes, hours)
    stamps.loc[hours.isna() & parts["zone"].isin(["z", "utc"]), OFFSET] = 0
    if (is_named := stamps[OFFSET].isna() & parts["zone"].notna()).any():
        stamps[OFFSET] = parts["zone"].where(is_named, stamps[OFFSET])
    return stamps, order


@lru_cache(maxsize=1 << 15)  # the files of a folder have their dates in common
def _fields(day: str) -> tuple[str, str]:
    """A date's numbers, and their pattern: `3 févr. 2020` gives `3 m2 2020`, `n mn Y`."""
    day = (
        "" if _NO_DATE.search(day) else _FILLER.sub(" ", re.sub(f"^{_COMPACT}$", r"\1 \2 \3", day))
    )
    words = re.findall(r"q\d|w\d+|\d+|[^\W\d_]+", day)
    fields = " ".join(f"m{_MONTHS[word]}" if word in _MONTHS else word for word in words)
    fields = re.sub(r"(w\d+)$", r"\1 1", fields)  # a week is dated by its Monday
    return fields, re.sub(r"\d\d?", "n", re.sub(_YEAR, "Y", fields))


def _read_days(days: pd.Index) -> tuple[np.ndarray, str]:
    fields, patterns = map(pd.Series, zip(*map(_fields, days), strict=True))
    known = patterns[patterns.isin(_FORMATS)].value_counts(sort=False)
    pattern = known.idxmax() if len(known) else "Y n n"
    readings = {
        order: _parse_as(fields.where(patterns == pattern), date_format)["ds"].to_numpy()
        for order, date_format in _FORMATS[pattern].items()
    }
    # If no order fits every row, the rows that the best order cannot read are reported.
    fewest = min(np.isnat(reading).sum() for reading in readings.values())
    readings = {name: each for name, each in readings.items() if np.isnat(each).sum() == fewest}
    # 17/10/22 could have its year first. That is rare, so a better sorted reading is preferred.
    if (year_first := readings.get("year first")) is not None and any(
        _reversals(reading) < _reversals(year_first) for reading in readings.values()
    ):
        del readings["year first"]
    first, *others = readings.values()
    for other in others:
        if not fewest and (differ := np.flatnonzero(first != other)).size:
            row = differ[0]
            raise bench.InputError(
                f"the date {days[row]!r} could be {first[row]!s:.10} or {other[row]!s:.10}, and no "
                "other row shows which. Give the format with --date-format, such as %d/%m/%Y."
            )
    return first, next(iter(readings))


def _reversals(days: np.ndarray) -> int:
    later = days[1:] > days[:-1]
    return int(min(later.sum(), (~later).sum()))
