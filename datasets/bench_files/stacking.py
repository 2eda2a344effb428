"""Distinguishes one table with titles between its pages from several tables in one file."""

import re
from dataclasses import replace

import numpy as np

import bench
from bench_files.cells import TEXT, Cells
from bench_files.vocabulary import is_measure, is_symbol

ONE_SERIES = "none"  # as --series-column, it says that all rows are of one series
_TITLE_LABEL = re.compile(r"(?i)^(#|ticker|symbol|stock|security)[\s:=]+")


def first_table(cells: Cells, date: int) -> Cells:
    """Ends the table at a title below which the dates start again, or change to whole years."""
    dates = cells.columns[date].cast(TEXT)
    for place, title in cells.titles.items():
        name = _TITLE_LABEL.sub("", title)
        is_header = name == title and any(map(is_measure, title.split()))
        if is_symbol(name) and not name.isdigit() and not is_header:
            raise bench.InputError(
                f"{cells.unit} {place:,} seems to start another series, {title!r}, and no column "
                "names the series. Add a ticker column, or save a file per series in a folder. If "
                f"all rows are one series, give --series-column {ONE_SERIES}."
            )
        below = dates[np.searchsorted(cells.row_numbers, place) :].drop_null()[:1].to_pylist()
        if any(text == str(dates[0]) or len(text) == 4 < len(str(dates[0])) for text in below):
            note = (
                f"Read only the first table. The next, {title[:60]!r}, starts at {cells.unit} "
                f"{place:,}; to read it, save it in a file of its own."
            )
            return replace(cells.rows(cells.row_numbers < place), notes=(*cells.notes, note))
    return cells
