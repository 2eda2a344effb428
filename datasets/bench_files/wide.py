"""Recognises a table with columns for each series, and makes it long."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

import bench
from bench_files.cells import Cells, Parsed, counted, listing, unknown
from bench_files.numbers import Numbers, holds_numbers
from bench_files.vocabulary import (
    FIELDS,
    LIKELY_SERIES_HEADERS,
    SURE_SERIES_HEADERS,
    TICKERS_TOO,
    is_measure,
    is_symbol,
)

FROM_HEADERS = "headers"  # as --series-column, it makes each column a series
UNNAMED = "value"  # the field of a column that is headed by its ticker alone
_FIRST_ROWS = 10
_WORD = re.compile("[A-Z_ ]{6,}")  # longer than most tickers
_JOINT = re.compile(r"""['"]?, ['"]?|[ ._:/-]""")


def with_tickers(cells: Cells, date: int, dates: pd.Series, layout: bench.Layout) -> Cells:
    """Fills in `tickers` where one row of headers names series."""
    is_forced = layout.series_column == FROM_HEADERS and FROM_HEADERS not in cells.headers
    if cells.tickers or (layout.series_column and not is_forced):
        return cells
    headers = {at: name for at, name in enumerate(cells.headers) if name and at != date}
    values = {at: name for at, name in headers.items() if _is_numeric(cells, at, is_forced)}
    if not is_forced and _has_names(headers, values):
        return cells
    pairs = {at: pair for at, name in values.items() if (pair := _ticker_and_field(name))}
    if len(pairs) < max(len(values), 2) or not _have_closes(list(pairs.values())):
        is_wide = is_forced or _are_tickers(list(values.values()), cells.headers[date])
        if not values or not is_wide or (not is_forced and dates.nunique() <= len(dates) / 2):
            return cells
        if bench.column_name(layout.target) in map(bench.column_name, values.values()):
            return _one_ticker(cells, values, bench.column_name(layout.target))
        pairs = {at: (name, UNNAMED) for at, name in values.items()}
    every = [pairs.get(at, ("", name)) for at, name in enumerate(cells.headers)]
    return replace(cells, tickers=[each[0] for each in every], headers=[each[1] for each in every])


def _is_numeric(cells: Cells, at: int, is_forced: bool) -> bool:
    """A ticker that failed to download has an empty column."""
    column = cells.columns[at]
    if is_forced or is_symbol(cells.headers[at]):
        return column.null_count == len(column) or holds_numbers(column, share=0)
    return holds_numbers(column)


def _has_names(headers: dict[int, str], values: dict[int, str]) -> bool:
    names = {at: bench.column_name(header) for at, header in headers.items()}
    return any(
        name in SURE_SERIES_HEADERS or (name in LIKELY_SERIES_HEADERS and at not in values)
        for at, name in names.items()
    )


def _ticker_and_field(header: str) -> tuple[str, str] | None:
    """Splits `AAPL_Close`, `Adj Close AAPL`, `GSPC.Adjusted` and `('Close', 'AAPL')`."""
    if bench.column_name(header) in FIELDS:
        return None
    text = header.strip("()'\"")
    halves = [(text[: joint.start()], text[joint.end() :]) for joint in _JOINT.finditer(text)]
    found = [
        (ticker, field)
        for ticker, field in (*halves, *(half[::-1] for half in halves))
        if is_symbol(ticker) and not is_measure(ticker) and field not in TICKERS_TOO
        if bench.column_name(field) in (*FIELDS, *bench.EVENT_COLUMNS)
    ]
    return max(found, key=lambda pair: len(pair[1]), default=None)


def _have_closes(pairs: list[tuple[str, str]]) -> bool:
    closed = {name for name, field in pairs if bench.column_name(field) in bench.DEFAULT_TARGETS}
    return all(name in closed for name, _ in pairs)


def refuse_ambiguous_y(headers: list[str], date_header: str) -> None:
    """Y is the usual name of a target, and a ticker too."""
    names = set(map(bench.column_name, headers))
    if "y" not in names or names.intersection(FIELDS) - {"low", "open", "y"}:
        return
    symbols = [header for header in headers if is_symbol(header) and not is_measure(header)]
    has_tickers = "low" in names or ("Y" in headers and len(symbols) > max(len(headers) / 2, 1))
    if has_tickers and bench.column_name(date_header) != "ds":
        raise bench.InputError(
            f"y could be the column to forecast or one ticker among {listing(headers)}. Give "
            f"--target y, or, if each column is a series, --series-column {FROM_HEADERS}."
        )


def _are_tickers(headers: list[str], date_header: str) -> bool:
    symbols = [header for header in headers if is_symbol(header)]
    measures = [header for header in headers if is_measure(header)]
    if len(symbols) < max(2, 0.9 * len(headers)) or len(measures) > len(headers) // 5:
        return False
    if any(bench.column_name(header) in bench.DEFAULT_TARGETS for header in measures):
        return False
    if not date_header.isupper():
        return True
    # If the date's header is in capitals too, capitals do not indicate a ticker.
    others = [header for header in symbols if header not in TICKERS_TOO]
    words = [header for header in others if _WORD.fullmatch(header)]
    is_nixtla = date_header == "DS" and "Y" in headers
    return len(words) < len(others) / 2 and not is_nixtla


def _one_ticker(cells: Cells, values: dict[int, str], target: str) -> Cells:
    """The other tickers become covariates, renamed so that LOW is not read as the day's low."""
    taken = {*FIELDS, *bench.EVENT_COLUMNS, "ds", "group", "time"} - {target}
    headers = [
        f"{header} series" if at in values and bench.column_name(header) in taken else header
        for at, header in enumerate(cells.headers)
    ]
    return replace(cells, headers=headers, is_wide=True)


def to_long(cells: Cells, stamps: pd.DataFrame, numbers: Numbers, layout: bench.Layout) -> Parsed:
    """A row for each series and date that has a value."""
    assert cells.tickers
    dates = stamps["ds"]
    fields = {at: bench.column_name(cells.headers[at]) for at in numbers.values}
    if set(fields.values()) == {UNNAMED}:
        fields = dict.fromkeys(fields, _unnamed_field(cells, dates, numbers, layout))
    series: dict[str, dict[str, bench.Floats]] = {}
    for at, values in numbers.values.items():
        known = series.setdefault(cells.tickers[at], {}).setdefault(fields[at], values)
        if known is not values and not np.array_equal(known, values, equal_nan=True):
            raise bench.InputError(
                f"two different columns both hold the {fields[at]} of {cells.tickers[at]}. "
                "Keep one of them."
            )
    gap = np.full(len(dates), np.nan)
    columns = {
        field: np.concatenate([own.get(field, gap) for own in series.values()])
        for field in dict.fromkeys(fields.values())
    }
    observed = [field for field in columns if field not in bench.EVENT_COLUMNS] or list(columns)
    keep = np.any([~np.isnan(columns[field]) for field in observed], axis=0)
    if not keep.any():
        raise bench.InputError("the columns of all its series are empty.")
    rows, codes = np.flatnonzero(keep) % len(dates), np.flatnonzero(keep) // len(dates)
    names = pd.Categorical.from_codes(codes, list(series)).remove_unused_categories()
    keys = {key: values.to_numpy()[rows] for key, values in stamps.items()} | {"unique_id": names}
    frame = pd.DataFrame({name: values[keep] for name, values in columns.items()} | keys)
    notes = []
    if UNNAMED in cells.headers and not layout.series_column:
        notes.append(f"Read each column as a series: {listing(series, 5)}.")
    if empty := [name for name in series if name not in names.categories]:
        notes.append(f"Left out series with no values: {listing(empty)}.")
    if gaps := (~keep).sum() - len(empty) * len(dates):
        notes.append(f"Left out {counted(gaps, 'gap')}, where a series has no value for a date.")
    reading = {"shape": "wide", "series": f"{len(series):,} in the headers: {listing(series)}"}
    headers = {field: cells.headers[at] for at, field in fields.items()}
    reading["columns"] = ", ".join(
        f"{field} = {'each column' if header == UNNAMED else repr(header)}"
        for field, header in headers.items()
    )
    if unused := [name for at, name in enumerate(cells.headers) if name and at not in fields]:
        reading["columns not used"] = listing(unused)
    return Parsed(frame, reading, notes)


def _unnamed_field(cells: Cells, dates: pd.Series, numbers: Numbers, layout: bench.Layout) -> str:
    """Positive values are taken as prices. To avoid look-ahead, only the oldest rows count."""
    if layout.target:
        if bench.column_name(layout.target) not in FIELDS:
            raise unknown("--target", layout.target, "columns", filter(None, cells.tickers or ()))
        return bench.column_name(layout.target)
    oldest = np.argsort(dates.to_numpy())[:_FIRST_ROWS]
    is_positive = not any((values[oldest] <= 0).any() for values in numbers.values.values())
    is_fred = "observation_date" in cells.reading["dates"]
    return "price" if is_positive and not is_fred and not layout.series_column else "y"
