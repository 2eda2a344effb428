"""Finds the table in a file: its separator, its header and its cells, still as text."""

import csv
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import mode

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

import bench
from bench_files.dates import DATE_HEADERS, looks_like_date

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 1_000
TEXT = "string[pyarrow]"
_SEPARATORS = (",", ";", "\t", "|", " ")
_PADDING = ' \t"\u00a0\u200b\ufeff'
_SAMPLE_LINES = 200
_DATED_TITLES = 3
_SAMPLE_CHARACTERS = 2_000_000
_OTHER_FORMATS = {".gz", ".zip", ".xls", ".xlsx", ".ods", ".parquet", ".feather", ".json"}


@dataclass(frozen=True, eq=False)
class Cells:
    """A table whose index counts from 1 in `unit`s, so that a message can point to a cell."""

    frame: pd.DataFrame
    unit: str
    separator: str | None = None


def cells_of_file(path: Path, layout: bench.Layout) -> Cells:
    text = _text_of(path)
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_LINES]
    samples = {mark: [_split(line, mark) for line in lines] for mark in _SEPARATORS}
    wanted = {bench.column_name(layout.date_column)} if layout.date_column else set(DATE_HEADERS)
    separator = max(samples, key=lambda candidate: _merit(samples[candidate], wanted, candidate))
    rows = samples[separator]
    top = _header_row(rows, wanted)
    usual_width = mode(len(row) for row in rows[top:] if _filled(row))
    _require_narrow(usual_width)
    body = text.split("\n", top)[-1]
    frame = _read_rows(body, separator, usual_width, first_line=top + 1).iloc[1:]
    headers = (rows[top] + [""] * frame.shape[1])[: frame.shape[1]]
    widths = [_filled(row) for row in rows[top:] if _is_data(row)]
    if separator == " " and widths and _filled(headers) != max(widths):
        raise bench.InputError(
            "spaces separate its columns, but the header has more or fewer words than the rows. "
            "Save it with commas."
        )
    _refuse_overflow(frame, headers)
    return Cells(frame.fillna("").set_axis(headers, axis="columns"), "line", separator)


def _read_rows(text: str, separator: str, width: int, first_line: int) -> pd.DataFrame:
    """Every line as a row of text, indexed by its number. Cells that a short row lacks are NA."""
    uneven: dict[int, str] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        uneven[first_line + row.number - 1] = row.text
        return "skip"

    names = [str(number) for number in range(width)]
    table = pa.csv.read_csv(
        pa.py_buffer(text.encode(errors="replace")),
        # With threads, an uneven row would not know its number.
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    lines = pd.RangeIndex(first_line, first_line + len(table) + len(uneven))
    frame = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    frame = frame.set_axis(lines.difference(list(uneven))).set_axis(range(width), axis="columns")
    if len(lines) < text.count("\n") + (not text.endswith("\n")):
        spanning = frame.apply(lambda column: column.str.contains("\n")).any(axis="columns")
        starts = [*frame.index[spanning], *(n for n, row in uneven.items() if "\n" in row)]
        raise bench.InputError(
            f"line {min(starts, default=lines[-1]):,} opens a quote and does not close it, "
            "which would swallow the lines after it."
        )
    if uneven:
        rows = [_split(row, separator) for row in uneven.values()]
        _require_narrow(max(map(len, rows)))
        padded = pd.DataFrame(rows, index=list(uneven), dtype=TEXT)
        frame = pd.concat([frame, padded]).sort_index().astype(TEXT)
    return frame.apply(lambda column: column.str.strip(_PADDING))


def _require_narrow(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise bench.InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def cells_of_frame(frame: pd.DataFrame) -> Cells:
    if isinstance(frame.columns, pd.MultiIndex):
        raise bench.InputError("its columns have several levels. Give it one row of names.")
    index = frame.index
    if not pd.api.types.is_numeric_dtype(index) or index.name is not None:
        keys = index.to_frame(index=False)
        keys.columns = [name or f"level {level}" for level, name in enumerate(index.names)]
        is_counter = [
            name is None and pd.api.types.is_numeric_dtype(dtype)
            for name, dtype in zip(index.names, keys.dtypes, strict=True)
        ]
        keys = keys.loc[:, ~(keys.columns.isin(frame.columns) | is_counter)]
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
    # A byte-order mark, else UTF-8, else what Excel writes. Guessing by statistics garbles names.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise bench.InputError("the file is not text. Save the table as CSV.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _split(line: str, separator: str) -> list[str]:
    """One line at a time, so that a stray quote in a title cannot swallow the header."""
    reader = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True
    )
    return [cell.strip(_PADDING) for cell in next(reader, [])]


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
    """The first row of names that has data right under it; titles may stand above."""
    filled = [number for number, row in enumerate(rows) if _filled(row)]
    if not filled:
        raise bench.InputError("the file is empty.")
    above_data = {above for above, below in pairwise(filled) if _is_data(rows[below])}
    named = [number for number in filled if _is_header(rows[number], date_headers)]
    worded = [
        number
        for number in filled
        # pandas leaves the header of its index empty.
        if not _is_data(rows[number]) and (_filled(rows[number]) > 1 or not rows[number][0])
    ]
    for candidates in (named, worded):
        if candidates:
            top = next((number for number in candidates if number in above_data), candidates[0])
            # A few dated rows above it can be titles. More are data without a header.
            if sum(map(_is_data, rows[:top])) <= _DATED_TITLES:
                return top
    raise bench.InputError(
        "no header was found. The first row must name the columns, as in 'date,close'."
    )


def _refuse_overflow(frame: pd.DataFrame, headers: list[str]) -> None:
    """A cell beyond the last header means that a separator has split one before it."""
    last = max(number for number, header in enumerate(headers) if header)
    if last + 1 == len(headers):
        return
    spilled = frame.iloc[:, last + 1 :].fillna("").ne("").any(axis="columns")
    # Where the last column is empty, a split cell fills it and only makes the row longer.
    longer, ends_empty = frame[last + 1].notna(), frame[last].fillna("") == ""
    if ends_empty[~longer].all() and not longer[frame[last].notna()].all():
        spilled |= longer & ~ends_empty
    for line, row in frame[spilled].fillna("").iterrows():
        if _is_data(list(row)) or row.str.fullmatch(r"[-+]?[\d.,]+").sum() > 1:  # else it is a note
            raise bench.InputError(
                f"line {line:,} has more cells than the header. "
                "Put quotes around numbers that hold a comma, or name every column."
            )
