"""Sets aside the rows that are not data: blanks, notes, totals, repeated headers and events."""

import re
from dataclasses import replace

import numpy as np

import bench
from bench_files.cells import Cells, Column, Mask, counted, filled, is_text, listing, matches
from bench_files.dates import NUMBER, looks_like_date
from bench_files.months import MONTH_NUMBERS
from bench_files.numbers import has_number
from bench_files.vocabulary import DATE_HEADERS, FIELDS, TICKER_LABELS

_EVENT = r"(?i).*(divid|dywid|дивид|temett|split|capital gain).*"
_MARGIN = 30  # the maximum number of rows of other figures above or below a table


def data_rows(cells: Cells, date: int) -> Cells:
    fields = [at for at, header in enumerate(cells.headers) if bench.column_name(header) in FIELDS]
    closes = [at for at in fields if bench.column_name(cells.headers[at]) in bench.DEFAULT_TARGETS]
    others = [at for at in range(len(cells.columns)) if at != date]
    if not others:
        raise bench.InputError("it has dates and no other column.")
    # A row with a close is data, so only the few others need a closer look.
    is_margin = _margins(cells.columns[date])
    suspect = ~has_number(cells.columns[(closes or others)[-1]]) | is_margin
    if not suspect.any():
        return cells
    few = cells.rows(suspect)
    is_event = np.zeros(len(few.row_numbers), bool)
    for column in (few.columns[at] for at in fields if is_text(few.columns[at])):
        is_event |= matches(column, _EVENT)
    is_dated = _is_dated(few.columns[date])
    has_figures = np.zeros_like(is_dated)
    undated = few.rows(~is_dated)
    has_figures[~is_dated] = np.any([has_number(undated.columns[at]) for at in others], axis=0)
    is_note = is_margin[suspect] | ~(is_dated | has_figures)
    is_event &= is_dated
    suspect[suspect] = is_event | is_note
    kept = _with_skipped(cells.rows(~suspect), few.rows(is_note), date)
    left_out = {
        "totals or other figures around the table": (is_note & has_figures).sum(),
        "dividends or splits among the prices": is_event.sum(),
    }
    notes = [
        f"Left out {counted(rows, 'row')} of {what}." for what, rows in left_out.items() if rows
    ]
    return replace(kept, notes=(*kept.notes, *notes))


def _is_dated(column: Column) -> Mask:
    if not is_text(column):
        return filled(column)
    dates = [looks_like_date(text or "") for text in column.to_pylist()]
    return matches(column, NUMBER) | np.array(dates, bool)


def _margins(column: Column) -> Mask:
    """Rows before the first date or after the last with a word, such as `Total`, as their date."""
    found = np.zeros(len(column), bool)
    for end in (np.arange(len(column))[:_MARGIN], np.arange(len(column))[::-1][:_MARGIN]):
        for row in end[: _is_dated(column.take(end)).argmax()]:
            word = re.match(r"\W*([^\W\d]{2,})", str(column[row].as_py() or "").lower())
            found[row] = word is not None and word[1] not in MONTH_NUMBERS
    return found


def _with_skipped(cells: Cells, skipped: Cells, date: int) -> Cells:
    """Records the skipped rows of text. Raises if one of them is a header with other columns."""
    skipped = skipped.rows(np.any([filled(column) for column in skipped.columns], axis=0))
    if not len(skipped.row_numbers) or not len(cells.row_numbers):
        return cells
    names = [bench.column_name(header) for header in cells.headers]
    tickers = [bench.column_name(ticker) for ticker in cells.tickers or names]
    labels = {*DATE_HEADERS, *TICKER_LABELS, *FIELDS, *filter(None, names)}
    rows = list(zip(*(column.to_pylist() for column in skipped.columns), strict=True))
    above_data = zip(
        rows, np.flatnonzero(skipped.row_numbers < cells.row_numbers[-1]), strict=False
    )
    for row, place in dict(above_data).items():
        found = [bench.column_name(cell or "") for cell in row]
        if found[date] in labels and any(
            name not in ("", names[at], tickers[at]) for at, name in enumerate(found) if at != date
        ):
            raise bench.InputError(
                f"{skipped.where(place)} is a second header that differs from the first. "
                "Keep one row of headers, and one order of columns."
            )
    titles = {
        int(place): " ".join(str(cell) for cell in row if cell is not None)
        for place, row in zip(skipped.row_numbers, rows, strict=True)
        if cells.row_numbers[0] < place < cells.row_numbers[-1]
        if bench.column_name(row[date] or "") not in (*labels, names[date])
    }
    reading = {f"{cells.unit}s of text skipped": listing(map(str, skipped.row_numbers))}
    return replace(cells, reading=cells.reading | reading, titles=titles)
