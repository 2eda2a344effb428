"""Sets aside the rows that are not data: blanks, notes, totals, repeated headers and events."""

import re
from dataclasses import replace

import numpy as np

import bench
from bench_files.cells import Cells, Mask, counted, filled, is_text, listing, matches
from bench_files.dates import looks_like_date
from bench_files.numbers import has_number
from bench_files.vocabulary import DATE_HEADERS, FIELDS

_EVENT = r"(?i).*(divid|dywid|дивид|temett|split|capital gain).*"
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
    kept = _with_skipped(cells.rows(~suspect), few.rows(is_note))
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


def _with_skipped(cells: Cells, skipped: Cells) -> Cells:
    """Records the notes that were skipped, none of which may be a header with other columns."""
    skipped = skipped.rows(np.any([filled(column) for column in skipped.columns], axis=0))
    for header, column in zip(skipped.headers, skipped.columns, strict=True):
        own = bench.column_name(header)
        for text in column.unique().drop_null().to_pylist() if is_text(column) else ():
            name = bench.column_name(text)
            if own in FIELDS and name != own and name in (*FIELDS, *DATE_HEADERS):
                raise bench.InputError(
                    f"{skipped.where(column.index(text).as_py())} is a second header, unlike the "
                    "first. Keep one row of headers, and one order of columns."
                )
    if not len(skipped.places):
        return cells
    places = listing(map(str, skipped.places))
    return replace(cells, reading=cells.reading | {f"{cells.unit}s of text skipped": places})
