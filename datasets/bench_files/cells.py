"""Finds the table in a file: its separator, its header and its cells, still as text."""

import csv
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

import bench
from bench_files.dates import DATE_HEADERS, looks_like_date

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 1_000
TEXT = "string[pyarrow]"
_SEPARATORS = (",", ";", "\t", "|", " ")
_SAMPLE_LINES = 200
_OTHER_FORMATS = {".gz", ".zip", ".xls", ".xlsx", ".ods", ".parquet", ".feather", ".json"}


@dataclass(frozen=True, eq=False)
class Cells:
    """A table whose index counts from 1 in `unit`s, so that a message can point to a cell."""

    frame: pd.DataFrame
    unit: str
    separator: str | None = None


def cells_of_file(path: Path, layout: bench.Layout) -> Cells:
    text = _text_of(path)
    lines = list(islice(StringIO(text, newline=None), _SAMPLE_LINES))
    samples = {separator: _split(lines, separator) for separator in _SEPARATORS}
    wanted = {bench.column_name(layout.date_column)} if layout.date_column else set(DATE_HEADERS)
    separator = max(samples, key=lambda candidate: _merit(samples[candidate], wanted, candidate))
    rows = samples[separator]
    top = _header_row(rows, wanted)
    width = max(map(len, rows[top:]))
    if width > MAX_COLUMNS:
        raise bench.InputError(f"it has {width:,} columns, and the limit is {MAX_COLUMNS:,}.")
    stream = StringIO(text, newline=None)
    for _ in range(top + 1):
        stream.readline()
    try:
        frame = pd.read_csv(
            stream,
            sep=separator,
            header=None,
            names=range(width),
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,  # to keep line numbers true
        )
    except pd.errors.ParserError as error:
        reason = str(error).rpartition("error: ")[2].strip()
        raise bench.InputError(f"its rows are uneven; counted from the header: {reason}.") from None
    frame.index += top + 2
    frame = frame.astype(TEXT).apply(lambda column: column.str.strip())
    headers = rows[top] + [""] * (width - len(rows[top]))
    _refuse_overflow(frame, headers)
    return Cells(frame.set_axis(headers, axis="columns"), "line", separator)


def cells_of_frame(frame: pd.DataFrame) -> Cells:
    if isinstance(frame.columns, pd.MultiIndex):
        raise bench.InputError("its columns have several levels. Give it one row of names.")
    index = frame.index
    if not pd.api.types.is_numeric_dtype(index) or index.name is not None:
        is_new = [name is None or name not in frame.columns for name in index.names]
        names = [name or f"index {level}" for level, name in enumerate(index.names)]
        keys = index.to_frame(index=False, name=names).loc[:, is_new]
        frame = pd.concat([keys, frame.reset_index(drop=True)], axis="columns")
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).infer_objects()
    columns = [_typed(column) for _, column in frame.items()]
    if not columns or frame.empty:
        raise bench.InputError("it is empty.")
    return Cells(pd.concat(columns, axis="columns").rename(columns=str), "row")


def _typed(column: pd.Series) -> pd.Series:
    """Numbers and dates stay as they are; anything else is read as a file's text would be."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    return column.astype(object).astype(TEXT).fillna("").str.strip()


def _text_of(path: Path) -> str:
    if not path.is_file() or path.suffix.lower() in _OTHER_FORMATS:
        raise bench.InputError("only a CSV file can be read. Save the table as one.")
    if path.stat().st_size > MAX_BYTES:
        raise bench.InputError(f"the file is larger than the limit of {MAX_BYTES // 10**9} GB.")
    decoded = from_bytes(path.read_bytes()).best()
    if decoded is None:
        raise bench.InputError("the file is not text. Save the table as CSV.")
    return str(decoded)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    """Line by line, so that a stray quote in a title cannot swallow the header."""
    limit = csv.field_size_limit()
    rows = (
        csv.reader([line[:limit]], delimiter=separator, skipinitialspace=True) for line in lines
    )
    return [[cell.strip() for cell in next(row, [])] for row in rows]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_data(row: list[str]) -> bool:
    return len(row) > 1 and any(map(looks_like_date, row))


def _is_header(row: list[str], date_headers: set[str]) -> bool:
    named = any(bench.column_name(cell) in date_headers for cell in row)
    return named and _filled(row) > 1 and not _is_data(row)


def _merit(rows: list[list[str]], date_headers: set[str], separator: str) -> tuple[bool, bool, int]:
    """The right separator sets the dates and their header apart. A space is the last resort."""
    data = sum(map(_is_data, rows))
    has_header = any(_is_header(row, date_headers) for row in rows)
    return separator != " " and (has_header or data > 0), has_header, data


def _header_row(rows: list[list[str]], date_headers: set[str]) -> int:
    """The row of names nearest above the data; titles may stand above it."""
    if not any(map(_filled, rows)):
        raise bench.InputError("the file is empty.")
    data = [number for number, row in enumerate(rows) if _is_data(row)]
    # A title can hold a date too, so the search starts from a row that is surely data.
    inside = data[len(data) // 2] if data else len(rows)
    named = [n for n in range(inside) if _is_header(rows[n], date_headers)]
    if named:  # a header repeated further down comes from joined files
        return next(n for n in named if rows[n] == rows[named[-1]])
    others = [n for n in range(inside) if _filled(rows[n]) > 1 and not _is_data(rows[n])]
    # pandas leaves the header of its index empty.
    others = others or [n for n in range(inside) if rows[n][:1] == [""] and _filled(rows[n])]
    if not others:
        raise bench.InputError(
            "no header was found. The first row must name the columns, as in 'date,close'."
        )
    return others[-1] if data else others[0]


def _refuse_overflow(frame: pd.DataFrame, headers: list[str]) -> None:
    """A number beyond the last header means that a separator has split a cell."""
    named = max(number for number, header in enumerate(headers) if header)
    for number in range(named + 1, len(headers)):
        if (spilled := frame[number].str.fullmatch(r"[-+]?[\d.,]+")).any():
            raise bench.InputError(
                f"line {spilled.idxmax():,} has more cells than the header. "
                "Put quotes around numbers that hold a comma, or name every column."
            )
