"""Sets aside the rows that are not data: blanks, notes, totals, repeated headers and events."""

import re
from dataclasses import replace

import numpy as np

import bench
from bench_files.cells import Cells, Mask, counted, filled, is_text, listing, matches
from bench_files.dates import looks_like_date
from bench_files.numbers import has_number
from bench_files.vocabulary import DATE_HEADERS, FIELDS, TICKER_LABELS, is_measure, is_symbol

_EVENT = r"(?i).*(divid|dywid|дивид|temett|split|capital gain).*"
_TITLE_LABEL = re.compile(r"(?i)^(#|ticker|symbol|stock|security)[\s:=]+")
_SUMMARY = re.compile(
    r"(?i)\W*((grand )?total|sum(me|a|mary)?|average|avg|mean|median|highest|lowest|min|max|count"
    r"|gesamt|totale|итого|合计|合計)\b"
)


def data_rows(cells: Cells, date: int) -> Cells:
    cells = _without_summary(cells, date)
    fields = [at for at, header in enumerate(cells.headers) if bench.column_name(header) in FIELDS]
    closes = [at for at in fields if bench.column_name(cells.headers[at]) in bench.DEFAULT_TARGETS]
    others = [at for at in range(len(cells.columns)) if at != date]
    if not others:
        raise bench.InputError("it has dates and no other column.")
    # A row with a close is data, so only the few others need a closer look.
    suspect = ~has_number(cells.columns[(closes or others)[-1]])
    if not suspect.any():
        return cells
    few = cells.rows(suspect)
    is_event = np.zeros(len(few.places), bool)
    for column in (few.columns[at] for at in fields if is_text(few.columns[at])):
        is_event |= matches(column, _EVENT)
    is_dated = _is_dated(few, date)
    is_note = ~is_dated
    if is_note.any():
        undated = few.rows(is_note)
        is_note[is_note] = ~np.any([has_number(undated.columns[at]) for at in others], axis=0)
    is_event &= is_dated
    suspect[suspect] = is_event | is_note
    kept = _with_skipped(cells.rows(~suspect), few.rows(is_note), date)
    if not is_event.any():
        return kept
    note = f"Left out {counted(is_event.sum(), 'row')} of dividends or splits among the prices."
    return replace(kept, notes=(*kept.notes, note))


def _is_dated(cells: Cells, date: int) -> Mask:
    column = cells.columns[date]
    if not is_text(column):
        return filled(column)
    texts = column.to_pylist()
    return np.array([bool(text) and (text.isdigit() or looks_like_date(text)) for text in texts])


def _without_summary(cells: Cells, date: int) -> Cells:
    """Totals and averages under the last dated row hold numbers, but no observations."""
    column, keep = cells.columns[date], np.ones(len(cells.places), bool)
    if not is_text(column):
        return cells
    for row in range(len(keep) - 1, max(len(keep) - 30, -1), -1):
        text = column[row].as_py() or ""
        if text.isdigit() or looks_like_date(text):
            break
        keep[row] = not _SUMMARY.match(text)
    if keep.all():
        return cells
    note = f"Left out {counted((~keep).sum(), 'row')} of totals or averages under the table."
    return replace(cells.rows(keep), notes=(*cells.notes, note))


def _with_skipped(cells: Cells, skipped: Cells, date: int) -> Cells:
    """Records the notes that were skipped, none of which may be a header with other columns."""
    skipped = skipped.rows(np.any([filled(column) for column in skipped.columns], axis=0))
    if not len(skipped.places) or not len(cells.places):
        return cells
    names = [bench.column_name(header) for header in cells.headers]
    tickers = [bench.column_name(ticker) for ticker in cells.tickers or names]
    labels = {*DATE_HEADERS, *TICKER_LABELS, *FIELDS, *filter(None, names)}
    rows = list(zip(*(column.to_pylist() for column in skipped.columns), strict=True))
    above_data = zip(rows, np.flatnonzero(skipped.places < cells.places[-1]), strict=False)
    for row, place in dict(above_data).items():
        found = [bench.column_name(cell or "") for cell in row]
        if found[date] in labels and any(
            name not in ("", names[at], tickers[at]) for at, name in enumerate(found) if at != date
        ):
            raise bench.InputError(
                f"{skipped.where(place)} is a second header, unlike the first. "
                "Keep one row of headers, and one order of columns."
            )
    breaks = {
        int(place): _series_title(row)
        for place, row in zip(skipped.places, rows, strict=True)
        if cells.places[0] < place < cells.places[-1]
    }
    told = {f"{cells.unit}s of text skipped": listing(map(str, skipped.places))}
    return replace(cells, reading=cells.reading | told, breaks=breaks)


def _series_title(row: tuple[object, ...]) -> str:
    """A line such as `MSFT` or `Ticker: MSFT`, or nothing for any other."""
    text = " ".join(str(cell) for cell in row if cell is not None)
    name = _TITLE_LABEL.sub("", text)
    is_header = name == text and any(map(is_measure, text.split()))
    return text if is_symbol(name) and not name.isdigit() and not is_header else ""
