"""Turns a DataFrame, and the mixed values of a spreadsheet, into cells."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

import bench
from bench_files.cells import TEXT, Cells, Column, NoTableError, trimmed
from bench_files.header import ticker_level

_STORED_INDEX = re.compile(r"__index_level_\d+__")


def cells_of_frame(frame: pd.DataFrame, form: str) -> Cells:
    if frame.empty:
        raise NoTableError("it is empty.")
    headers, tickers = _headers(frame.columns)
    columns = [column_of(values) for _, values in frame.items()]
    for level, name in reversed(list(enumerate(frame.index.names))):
        keys = frame.index.get_level_values(level)
        is_counter = name is None and pd.api.types.is_numeric_dtype(keys)
        if not is_counter and str(name) not in headers:
            columns.insert(0, column_of(pd.Series(keys)))
            headers.insert(0, f"level {level}" if name is None else str(name))
            tickers = tickers and ["", *tickers]
    return Cells(columns, headers, np.arange(1, len(frame) + 1), "row", {"format": form}, tickers)


def _headers(labels: pd.Index) -> tuple[list[str], list[str] | None]:
    levels = [
        ["" if _STORED_INDEX.fullmatch(name) else name for name in map(str, values)]
        for values in map(labels.get_level_values, range(labels.nlevels))
    ]
    if len(levels) == 1:
        return levels[0], None
    which = ticker_level(levels, list(map(str, labels.names))) if len(levels) == 2 else None
    if which is None:
        raise bench.InputError(
            "its columns have several levels, but not one of tickers and one of fields such as "
            "Close. Name the level that holds the series 'ticker', or use a single row of names."
        )
    pairs = list(zip(levels[1 - which], levels[which], strict=True))
    # After reset_index() the dates are named on one level only.
    return [name or ticker for name, ticker in pairs], [name and ticker for name, ticker in pairs]


def column_of(values: pd.Series) -> Column:
    """Numbers and dates stay as they are; anything else is read as a file's text would be."""
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype == object:
        values = values.infer_objects()
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return pa.chunked_array(pa.table({"values": values})["values"].chunks)
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and the like
        codes, distinct = pd.factorize(values.map(str, na_action="ignore"))
    spellings = trimmed(pa.chunked_array([map(_spelling, distinct)], TEXT))
    return spellings.take(pa.array(codes, mask=codes < 0))


def _spelling(value: object) -> str:
    """Writes a number without a decimal mark, as the column's text cells may use the other mark."""
    if not isinstance(value, float | np.floating | Decimal) or not np.isfinite(float(value)):
        return str(value)
    whole, _, fraction = f"{Decimal(str(value)):f}".partition(".")
    return f"{whole}{fraction}e-{len(fraction)}" if fraction.strip("0") else whole
