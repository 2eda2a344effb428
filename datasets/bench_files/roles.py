"""Decides which column holds the dates, which the series' names and which numbers."""

import pandas as pd

import bench
from bench_files.cells import TEXT, Cells
from bench_files.dates import DATE_HEADERS, looks_like_date, read_dates
from bench_files.numbers import holds_numbers, read_numbers

_SURE_SERIES_HEADERS = ("unique_id", "ticker", "symbol")
_LIKELY_SERIES_HEADERS = (
    *("name", "series", "id", "item_id", "stock", "code", "ts_code", "asset"),
    *("level_0", "level_1"),  # of a DataFrame's index
)
_HAS_NUMBER = r"\D{0,5}\d[\d\W]*([eE][-+]?\d+)?\D{0,4}"
_VITAL = (*bench.MARKET_COLUMNS, "y", "price", "last")


def interpret(cells: Cells, layout: bench.Layout) -> pd.DataFrame:
    """The table as `ds`, `unique_id` and `group` if it has them, and numeric columns."""
    frame = _named(cells.frame)
    date_column = _date_column(frame, layout.date_column)
    # A column without a name is a saved index.
    is_index = frame.columns.str.match(r"unnamed_\d") & (frame.columns != date_column)
    frame = _data_rows(frame.loc[:, ~is_index], date_column, cells.unit)
    if frame.empty:
        raise bench.InputError("it has a header but no rows of data.")
    keys = {"ds": read_dates(frame.pop(date_column), layout.date_format, cells.unit)}
    if "time" in frame and _is_time_of_day(frame["time"]):
        moments = read_dates("2000-01-01 " + frame.pop("time"), None, cells.unit)
        keys["ds"] += moments - pd.Timestamp("2000-01-01")

    if series_column := _series_column(frame, layout.series_column):
        names = frame.pop(series_column).astype(TEXT).fillna("")
        if (unnamed := names == "").any():
            raise bench.InputError(f"{cells.unit} {unnamed.idxmax():,} has no {series_column}.")
        keys["unique_id"] = names.astype(object)
    if "group" in frame:
        keys["group"] = frame.pop("group").astype(TEXT).replace("", None).astype(object)

    vital = {*_VITAL, bench.column_name(layout.target or "y")}
    numeric = [name for name in frame if name in vital or holds_numbers(frame[name])]
    strict = set(numeric) if len(numeric) == 1 else vital
    return read_numbers(frame[numeric], strict, layout.decimal, cells).assign(**keys)


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    headers: dict[str, str] = {}
    for number, header in enumerate(frame.columns):
        name = bench.column_name(header) or f"unnamed_{number}"
        if name in headers and (name in _VITAL or name in DATE_HEADERS or header == headers[name]):
            raise bench.InputError(
                f"the columns {headers[name]!r} and {header!r} have the same name. "
                "Keep one of them, and one row of headers."
            )
        headers[f"{name}_{number}" if name in headers else name] = header  # "Change" and "Change %"
    return frame.set_axis(list(headers), axis="columns")


def _chosen(frame: pd.DataFrame, header: str, option: str) -> str:
    if bench.column_name(header) not in frame:
        raise bench.InputError(f"{option} {header!r} is none of its columns: {_listing(frame)}.")
    return bench.column_name(header)


def _listing(frame: pd.DataFrame) -> str:
    return ", ".join(frame.columns[:30])


def _date_column(frame: pd.DataFrame, chosen: str | None) -> str:
    if chosen:
        return _chosen(frame, chosen, "--date-column")
    if named := [name for name in DATE_HEADERS if name in frame]:
        return named[0]
    dated = [name for name in frame if _holds_dates(frame[name])]
    if len(dated) != 1:
        found = f"{' and '.join(dated)} all hold dates" if dated else "no column of dates was found"
        raise bench.InputError(f"{found}. Name one with --date-column: {_listing(frame)}.")
    return dated[0]


def _holds_dates(column: pd.Series) -> bool:
    if column.dtype != TEXT:
        return bool(pd.api.types.is_datetime64_any_dtype(column))
    sample = column[column != ""].head(50)
    return len(sample) > 0 and bool(sample.map(looks_like_date).mean() > 0.8)


def _is_time_of_day(column: pd.Series) -> bool:
    return column.dtype == TEXT and bool(column.str.match(r"\d{1,2}:\d\d").all())


def _data_rows(frame: pd.DataFrame, date_column: str, unit: str) -> pd.DataFrame:
    """Without empty rows, notes and repeated headers: rows with neither a number nor a date."""
    bare = frame
    for name in frame.columns.drop(date_column):
        column = bare[name]
        bare = bare[~column.str.fullmatch(_HAS_NUMBER) if column.dtype == TEXT else column.isna()]
    stamps = bare[date_column]
    is_dated = stamps.map(looks_like_date) if stamps.dtype == TEXT else stamps.notna()
    dropped = bare[~is_dated.to_numpy(bool)]
    for place, row in dropped.drop_duplicates().astype(str).map(bench.column_name).iterrows():
        names = row[row.isin([*DATE_HEADERS, *_VITAL])]
        if len(names) > 1 and (names != names.index).any():
            raise bench.InputError(
                f"{unit} {place:,} is a second header, unlike the first. Keep one row of headers, "
                "and one order of columns."
            )
    return frame.drop(index=dropped.index)


def _series_column(frame: pd.DataFrame, chosen: str | None) -> str | None:
    if chosen:
        return _chosen(frame, chosen, "--series-column")
    for name in (*_SURE_SERIES_HEADERS, *_LIKELY_SERIES_HEADERS):
        # One value names nothing, and a new one in every row is a row number.
        if name in frame and (
            name in _SURE_SERIES_HEADERS or 1 < frame[name].nunique() < len(frame)
        ):
            return name
    return None
