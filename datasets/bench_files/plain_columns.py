"""Reads a table that is not a dataset, such as forecasts or groups, and keeps its headers."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

import bench
from bench_files.cells import TEXT, Cells, NoTableError, Sheets, filled, is_text, listing, matches
from bench_files.clocks import common_clock
from bench_files.dates import read_dates
from bench_files.numbers import holds_numbers, read_numbers
from bench_files.rows import data_rows

_ROW_COUNT = r"-?\d{1,7}(\.0*)?"  # compact dates and Unix times are longer


def one_sheet(sheets: Sheets, sought: Collection[str]) -> Cells:
    if len(sheets) == 1:
        return next(iter(sheets.values()))()
    tables = {}
    for name, read in sheets.items():
        with suppress(NoTableError):
            tables[name] = read()
    headed = [
        name
        for name, cells in tables.items()
        if any(bench.column_name(header) in sought for header in cells.headers)
    ]
    if len(names := headed or list(tables)) != 1:
        found = f"the sheets {listing(names)} all hold tables" if names else "no sheet has a table"
        raise bench.InputError(f"{found}. Name the one to read with --sheet.")
    return tables[names[0]]


def read_columns(
    cells: Cells, layout: bench.Layout, dates: Collection[str], texts: Collection[str]
) -> pd.DataFrame:
    if cells.tickers:
        raise bench.InputError("it has several rows of headers. Keep only one.")
    names = [bench.column_name(header) for header in cells.headers]
    dated = [at for at, name in enumerate(names) if name in dates]
    cells = cells.rows(np.any([filled(column) for column in cells.columns], axis=0))
    if dated and len(cells.row_numbers):
        cells = data_rows(cells, dated[0])
    kept = [at for at, column in enumerate(cells.columns) if names[at] or filled(column).any()]
    numeric = [at for at in kept if names[at] not in (*dates, *texts) and _is_numeric(cells, at)]
    if dated:
        columns = read_numbers(cells, numeric, numeric, layout.decimal).values
    else:  # a list of names, whose other columns may hold anything
        columns = {}
        for at in numeric:
            with suppress(bench.InputError):
                columns |= read_numbers(cells, [at], [at], layout.decimal).values
    # Columns of one type are read together, so that both get the same day and month order.
    for kind in {cells.columns[at].type for at in dated}:
        alike = [at for at in dated if cells.columns[at].type == kind]
        columns |= dict(zip(alike, _dates(cells, alike, layout.date_format), strict=True))
    for at in set(kept) - columns.keys():
        columns[at] = cells.columns[at].cast(TEXT).to_pandas().to_numpy()
    frame = pd.DataFrame({at: columns[at] for at in kept}, copy=False)
    return frame.set_axis([cells.headers[at] for at in kept], axis="columns")


def _is_numeric(cells: Cells, at: int) -> bool:
    column = cells.columns[at]
    is_code = is_text(column) and matches(column[:1000], r"0\d+").any()
    return not is_code and (column.null_count == len(column) or holds_numbers(column))


def _dates(cells: Cells, places: list[int], date_format: str | None) -> list[np.ndarray]:
    chunks = [chunk for at in places for chunk in cells.columns[at].chunks]
    column = pa.chunked_array(chunks, cells.columns[places[0]].type)
    distinct = pa.chunked_array([column.unique()]).cast(TEXT)
    if not date_format and matches(distinct, _ROW_COUNT).all():
        values = column.cast(pa.float64()).to_numpy().astype(np.int64)
    else:
        found, _ = read_dates(
            column, date_format, lambda row: cells.where(row % len(cells.row_numbers))
        )
        values = common_clock(found).to_numpy()
    return np.split(values, len(places))
