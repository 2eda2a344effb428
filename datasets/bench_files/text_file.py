"""Reads delimited text into cells."""

import csv
import logging
import re
from dataclasses import replace
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit
from numpy.typing import NDArray

import bench
from bench_files.cells import PADDING, TEXT, Cells, NoTableError, filled, matches, trimmed
from bench_files.header import SAMPLE_ROWS, Row, find_header, is_data, is_header, width
from bench_files.limits import Allowance

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_SAMPLE_CHARACTERS = 4_000_000
_GARBLED = re.compile(r"[^\0-\x7f\xa0\u2013\u2014]{3}")  # Western words have no such runs
_TEXT_FORMULA = re.compile(r'=(?<![^,;\t|\n]=)(?=")')  # ="0700" keeps a leading zero in Excel

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # silences its log messages


def cells_of_text(text: str, form: str, sought: set[str], allowance: Allowance) -> Cells:
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    text = _TEXT_FORMULA.sub("", text) if "=" in text else text
    separator, rows = _first_rows(text, sought)
    header = find_header(rows, sought)
    rows = rows[header.last :]
    widths = [width(row) for row in rows if is_data(row)]
    if separator == " " and widths and width(header.names) != max(widths):
        raise bench.InputError(
            "spaces separate its columns, but the header has more or fewer words than the rows. "
            "Save it with commas."
        )
    usual = mode([len(row) for row in rows if width(row)] or [len(header.names)])
    is_whole = text.endswith("\n")
    start = 0
    for _ in range(header.last):
        start = text.find("\n", start) + 1 or len(text)
    is_padded = any(text.find(mark, start) >= 0 for mark in PADDING.replace(separator, ""))
    body = pa.py_buffer(text.encode(errors="replace"))[len(text[:start].encode(errors="replace")) :]
    del text  # each copy of a large file goes as soon as the next is made
    lines = int(np.count_nonzero(np.frombuffer(body, np.uint8) == ord("\n"))) + (not is_whole)
    if not body.size:
        raise NoTableError("it has a header but no rows of data.")
    allowance.spend_cells(lines, max(usual, len(header.names)))
    table, uneven = _parse(body, separator, usual)
    del body
    _refuse_open_quote(table, uneven, lines, header.last + 1)
    table, lengths = _with_uneven(table, uneven, separator, allowance)
    columns = [trimmed(column) if is_padded else column for column in table.columns]
    absent = pa.chunked_array([pa.nulls(len(table), TEXT)])
    columns += [absent] * (len(header.names) - len(columns))
    blanks = [""] * (len(columns) - len(header.names))
    reading = {"format": form, "separator": _SEPARATORS[separator], "header": header.place("line")}
    cells = Cells(
        columns,
        header.names + blanks,
        header.last + 1 + np.arange(len(table)),
        "line",
        reading,
        header.tickers and header.tickers + blanks,
        separator=separator,
    )
    _refuse_overflow(cells, lengths)
    return cells if is_whole else _without_cut_line(cells, lengths)


def decoded(data: bytes, encoding: str | None) -> str:
    """Without `encoding`, it follows a byte-order mark, or tries UTF-8 and then Windows-1252."""
    if encoding:
        try:
            return data.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise bench.InputError(f"cannot read it with --encoding {encoding}: {error}.") from None
    found = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = found.unicode_markup or "", str(found.original_encoding)
    is_unicode = encoding.startswith("utf") and not found.contains_replacement_characters
    is_western = encoding == "cp1252" and not _GARBLED.search(text)
    if text and ("\0" in text or not (is_unicode or is_western)):
        raise bench.InputError(
            "it is not Excel, Parquet, or text in UTF-8 or Windows-1252. Save it as CSV UTF-8, "
            "or name its encoding with --encoding, such as gbk, shift_jis or cp1251."
        )
    return text


def _split(line: str, separator: str) -> Row:
    """One line at a time, so that a stray quote in a title cannot swallow the header."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell too long to be a table's
        cells = [line]
    return [cell.strip(PADDING) for cell in cells]


def _first_rows(text: str, sought: set[str]) -> tuple[str, list[Row]]:
    """Picks the separator that yields a header and the most dates. A space is the last resort."""
    sample = text[:_SAMPLE_CHARACTERS]
    lines = sample.split("\n", SAMPLE_ROWS)[:SAMPLE_ROWS]
    best: tuple[str, list[Row]] = (",", [])
    best_rank = (False, 0, -1)
    for mark in _SEPARATORS:
        if mark == "," or (mark in sample and (mark != " " or not any(best_rank[:2]))):
            rows = [_split(line, mark) for line in lines]
            has_header = any(is_header(row, sought) for row in rows)
            rank = has_header, sum(map(is_data, rows)), sum(width(row) > 1 for row in rows)
            if rank > best_rank and (mark != " " or rank[1] > max(best_rank[2], 0) / 2):
                best, best_rank = (mark, rows), rank
    return best


def _parse(body: pa.Buffer, separator: str, size: int) -> tuple[pa.Table, dict[int, str]]:
    """The rows that have `size` cells, and the text of the others by their position."""
    uneven: dict[int, str] = {}

    def set_aside(row: pa.csv.InvalidRow) -> str:
        uneven[row.number - 1] = row.text
        return "skip"

    names = [str(number) for number in range(size)]
    table = pa.csv.read_csv(
        body,
        # With threads, an uneven row would not know its number.
        pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 22),
        pa.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pa.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return table, uneven


def _refuse_open_quote(table: pa.Table, uneven: dict[int, str], lines: int, first: int) -> None:
    """A quoted cell may hold line breaks, but not what are plainly rows of the table."""
    rows = len(table) + len(uneven)
    if rows == lines:
        return
    places = np.delete(np.arange(rows), list(uneven))
    spanning = [(place, text) for place, text in uneven.items() if "\n" in text]
    for column in table.columns:
        found = matches(column, r"(?s).*\n.*")
        spanning += zip(places[found], column.filter(found).to_pylist(), strict=True)
    for place, text in sorted(spanning):
        inner = text.split("\n", SAMPLE_ROWS)[1:SAMPLE_ROWS]
        if any(is_data(_split(line, mark)) for line in inner for mark in ",;\t|"):
            raise bench.InputError(
                f"line {first + place:,} opens a quote and does not close it, "
                "so the following lines would become part of one cell."
            )


def _with_uneven(
    table: pa.Table, uneven: dict[int, str], separator: str, allowance: Allowance
) -> tuple[pa.Table, NDArray[np.int64]]:
    """All rows in their order, padded to the longest, and how many cells each had."""
    lengths = np.full(len(table) + len(uneven), table.num_columns)
    if not uneven:
        return table, lengths
    rows, places = [_split(text, separator) for text in uneven.values()], list(uneven)
    lengths[places] = list(map(len, rows))
    allowance.spend_cells(len(lengths), max(lengths.max() - table.num_columns, 0))
    padded = {
        str(at): pa.array([row[at] or None if at < len(row) else None for row in rows], TEXT)
        for at in range(max(lengths.max(), table.num_columns))
    }
    order = np.argsort(np.concatenate([np.delete(np.arange(len(lengths)), places), places]))
    both = pa.concat_tables([table, pa.table(padded)], promote_options="default")
    return both.take(order), lengths


def _refuse_overflow(cells: Cells, lengths: NDArray[np.int64]) -> None:
    """A cell beyond the last header means that a separator has split one before it."""
    last = max((number for number, header in enumerate(cells.headers) if header), default=0)
    if last + 1 == len(cells.headers):
        return
    spilled = np.any([filled(column) for column in cells.columns[last + 1 :]], axis=0)
    # Where the last column is empty, a split cell fills it and only makes the row longer.
    longer, ends_full = lengths > last + 1, filled(cells.columns[last])
    if not ends_full[~longer].any() and not longer[lengths > last].all():
        spilled |= longer & ends_full
    suspects = cells.rows(spilled)
    numbers = np.sum([matches(column, r"[-+]?[\d.,]+") for column in suspects.columns], axis=0)
    for row, count in enumerate(numbers):
        if count > 1 or is_data([column[row].as_py() or "" for column in suspects.columns]):
            raise bench.InputError(  # other long rows are only notes
                f"{suspects.where(row)} has more cells than the header. "
                "Put quotes around numbers that hold a comma, or name every column."
            )


def _without_cut_line(cells: Cells, lengths: NDArray[np.int64]) -> Cells:
    """Drops the last row if it is the only short one: a download may have ended mid-number."""
    last = [column[-1].as_py() or "" for column in cells.columns]
    if len(lengths) < 3 or lengths[-1] >= lengths[:-1].min() or not is_data(last):
        return cells
    note = f"Left out the last line, {cells.row_numbers[-1]:,}, which is cut short."
    return replace(cells.rows(cells.row_numbers < cells.row_numbers[-1]), notes=(note,))
