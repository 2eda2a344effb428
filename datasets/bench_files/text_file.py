"""Reads a delimited file into cells of text."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

import bench
from bench_files.cells import TEXT, Cells
from bench_files.header import PADDING, find_header, is_data, split

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 1_000
_OTHER_FORMATS = {".gz", ".zip", ".xls", ".xlsx", ".ods", ".parquet", ".feather", ".json"}


def cells_of_file(path: Path, layout: bench.Layout) -> Cells:
    text = _text_of(path)
    header = find_header(text, layout.date_column)
    _require_narrow(header.usual_width)
    body = text.split("\n", header.line - 1)[-1]
    frame = _read_rows(body, header.separator, header.usual_width, header.line).iloc[1:]
    names = (header.names + [""] * frame.shape[1])[: frame.shape[1]]
    _refuse_overflow(frame, names)
    return Cells(frame.fillna("").set_axis(names, axis="columns"), "line", header.separator)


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
        rows = [split(row, separator) for row in uneven.values()]
        _require_narrow(max(map(len, rows)))
        padded = pd.DataFrame(rows, index=list(uneven), dtype=TEXT)
        frame = pd.concat([frame, padded]).sort_index().astype(TEXT)
    return frame.apply(lambda column: column.str.strip(PADDING))


def _require_narrow(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise bench.InputError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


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
        if is_data(list(row)) or row.str.fullmatch(r"[-+]?[\d.,]+").sum() > 1:  # else it is a note
            raise bench.InputError(
                f"line {line:,} has more cells than the header. "
                "Put quotes around numbers that hold a comma, or name every column."
            )
