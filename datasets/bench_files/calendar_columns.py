"""Finds the column of dates, and any columns that belong to it: a time, or a year and a month."""

import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

import bench
from bench_files.cells import TEXT, Cells, Column, NoTableError, is_text, listing, matches, unknown
from bench_files.dates import YEAR_AND_MONTH, looks_like_date, read_dates
from bench_files.vocabulary import DATE_HEADERS

_PARTS = ("year", "month", "day")


def find_dates(cells: Cells, chosen: str | None) -> int:
    tickers = cells.tickers or [""] * len(cells.headers)
    keys = [at for at, ticker in enumerate(tickers) if not ticker]
    names = {bench.column_name(cells.headers[at]): at for at in reversed(keys)}
    headers = [cells.headers[at] for at in keys]
    if chosen:
        if bench.column_name(chosen) not in names:
            raise unknown("--date-column", chosen, "columns", headers)
        return names[bench.column_name(chosen)]
    named = [names[name] for name in DATE_HEADERS if name in names]
    if sure := [at for at in named if _holds_dates(cells.columns[at])]:
        return sure[0]
    # Unix times and years do not look like dates. DAY and DATA are tickers too.
    if named and bench.column_name(cells.headers[named[0]]) in DATE_HEADERS[:7]:
        return named[0]
    dated = [at for at in keys if _holds_dates(cells.columns[at])]
    if len(dated) > 1:
        found = listing(cells.headers[at] for at in dated)
        raise bench.InputError(f"{found} all hold dates. Name one with --date-column.")
    if dated or named:
        return (dated or named)[0]
    if not cells.headers[0] and matches(cells.columns[0][:1].cast(TEXT), YEAR_AND_MONTH).any():
        return 0
    choices = listing(headers, 30)
    raise NoTableError(f"no column of dates was found. Name one with --date-column: {choices}.")


def _holds_dates(column: Column) -> bool:
    if not is_text(column):
        return bool(pa.types.is_timestamp(column.type))
    sample = column[:200].drop_null()[-30:].to_pylist()  # descriptions may stand above the dates
    return sum(map(looks_like_date, sample)) > 0.6 * len(sample)


def read_calendar(cells: Cells, date: int, layout: bench.Layout) -> tuple[pd.DataFrame, Cells]:
    """Returns the dates, and the cells with the other date and time columns' headers removed."""
    if not layout.date_column:
        _refuse_second_date_column(cells, date)
    places = {bench.column_name(header): at for at, header in enumerate(cells.headers)}
    column, used = cells.columns[date], [date]
    parts = [places[name] for name in _PARTS if name in places]
    if {"year", "month"} <= places.keys() and date in parts and not _holds_dates(column):
        texts = [cells.columns[at].cast(TEXT) for at in parts]
        column, used = pc.binary_join_element_wise(*texts, pa.scalar("-", TEXT)), parts
    stamps, form = read_dates(column, layout.date_format, cells.where)
    dates, at = stamps["ds"], places.get("time", date)
    if at != date and dates.equals(dates.dt.normalize()) and (clock := _clock(cells.columns[at])):
        times, _ = read_dates(clock, None, cells.where)
        stamps, used = times.assign(ds=dates + (times["ds"] - pd.Timestamp(0))), [*used, at]
    names = " and ".join(repr(cells.headers[at]) for at in used if cells.headers[at])
    reading = {"dates": f"column {names or date + 1}, {form}"}
    headers = ["" if at in used and at != date else name for at, name in enumerate(cells.headers)]
    return stamps, replace(cells, headers=headers, reading=cells.reading | reading)


def _clock(column: Column) -> Column | None:
    """Prefixes times of day (`9:30`, `4:00 PM`, `0930`, `093000`) with a dummy date for parsing."""
    if not is_text(column):
        return None
    if matches(column, r"([01]?\d|2[0-3])[0-5]\d").all():
        column = pc.replace_substring_regex(column, r"(\d\d)$", r":\1")
    elif matches(column, r"([01]?\d|2[0-3])([0-5]\d){2}|0").all():
        column = pc.utf8_lpad(column, 6, "0")
    elif not matches(column, r"\d{1,2}:\d\d.*").any():
        return None
    return pc.utf8_replace_slice(column, 0, 0, "1970-01-01 ")


def _refuse_second_date_column(cells: Cells, date: int) -> None:
    """Tables pasted side by side each have their own dates, which need not line up."""
    name = bench.column_name(cells.headers[date])
    for at, header in enumerate(cells.headers):
        is_copy = name and re.fullmatch(rf"{re.escape(name)}(_?\d+)?", bench.column_name(header))
        column = cells.columns[at]
        is_dates = is_copy and (header == cells.headers[date] or _holds_dates(column))
        if is_dates and not column.equals(cells.columns[date]):
            raise bench.InputError(
                f"the columns {cells.headers[date]!r} and {header!r} hold different dates. Save "
                "side-by-side tables as separate files, or choose one column with --date-column."
            )
