"""Finds the separator and the header in the first lines of a file."""

import csv
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

import bench
from bench_files.dates import DATE_HEADERS, looks_like_date

PADDING = ' \t"\u00a0\u200b\ufeff'
_SEPARATORS = (",", ";", "\t", "|", " ")
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 2_000_000
_DATED_TITLES = 3


@dataclass(frozen=True)
class Header:
    separator: str
    line: int  # counted from 1
    names: list[str]
    usual_width: int  # of the rows from here on


def find_header(text: str, date_column: str | None) -> Header:
    lines = text[:_SAMPLE_CHARACTERS].split("\n")[:_SAMPLE_LINES]
    samples = {mark: [split(line, mark) for line in lines] for mark in _SEPARATORS}
    wanted = {bench.column_name(date_column)} if date_column else set(DATE_HEADERS)
    separator = max(samples, key=lambda candidate: _merit(samples[candidate], wanted, candidate))
    top = _header_row(samples[separator], wanted)
    rows = samples[separator][top:]
    widths = [_filled(row) for row in rows if is_data(row)]
    if separator == " " and widths and _filled(rows[0]) != max(widths):
        raise bench.InputError(
            "spaces separate its columns, but the header has more or fewer words than the rows. "
            "Save it with commas."
        )
    return Header(separator, top + 1, rows[0], mode(len(row) for row in rows if _filled(row)))


def split(line: str, separator: str) -> list[str]:
    """One line at a time, so that a stray quote in a title cannot swallow the header."""
    reader = csv.reader(
        [line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True
    )
    return [cell.strip(PADDING) for cell in next(reader, [])]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def is_data(row: list[str]) -> bool:
    return len(row) > 1 and any(map(looks_like_date, row))


def _is_header(row: list[str], date_headers: set[str]) -> bool:
    named = any(bench.column_name(cell) in date_headers for cell in row)
    return named and _filled(row) > 1 and not is_data(row)


def _merit(rows: list[list[str]], date_headers: set[str], separator: str) -> tuple[bool, bool, int]:
    """The right separator sets the dates and their header apart. A space is the last resort."""
    data = sum(map(is_data, rows))
    has_header = any(_is_header(row, date_headers) for row in rows)
    return separator != " " and (has_header or data > 0), has_header, data


def _header_row(rows: list[list[str]], date_headers: set[str]) -> int:
    """The first row of names that has data right under it; titles may stand above."""
    filled = [number for number, row in enumerate(rows) if _filled(row)]
    if not filled:
        raise bench.InputError("the file is empty.")
    above_data = {above for above, below in pairwise(filled) if is_data(rows[below])}
    named = [number for number in filled if _is_header(rows[number], date_headers)]
    worded = [
        number
        for number in filled
        # pandas leaves the header of its index empty.
        if not is_data(rows[number]) and (_filled(rows[number]) > 1 or not rows[number][0])
    ]
    for candidates in (named, worded):
        if candidates:
            top = next((number for number in candidates if number in above_data), candidates[0])
            # A few dated rows above it can be titles. More are data without a header.
            if sum(map(is_data, rows[:top])) <= _DATED_TITLES:
                return top
    raise bench.InputError(
        "no header was found. The first row must name the columns, as in 'date,close'."
    )
