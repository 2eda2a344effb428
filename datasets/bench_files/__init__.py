"""Reads users' files, folders and DataFrames."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import bench

if TYPE_CHECKING:
    import pandas as pd


@bench.hookimpl(trylast=True)  # so that another plugin can take over a format
def bench_read(table: Path | pd.DataFrame, layout: bench.Layout) -> pd.DataFrame:
    from bench_files.formats import read_path
    from bench_files.frames import cells_of_frame
    from bench_files.roles import interpret

    if isinstance(table, Path):
        return read_path(table, layout).finished()
    return interpret(cells_of_frame(table, "DataFrame"), layout).finished()


@bench.hookimpl(trylast=True)
def bench_read_columns(
    table: Path | pd.DataFrame, layout: bench.Layout, dates: tuple[str, ...], texts: tuple[str, ...]
) -> pd.DataFrame:
    from bench_files.formats import sheets_of
    from bench_files.frames import cells_of_frame
    from bench_files.plain_columns import one_sheet, read_columns

    if isinstance(table, Path):
        sought = set(dates or texts)
        cells = one_sheet(sheets_of(table, sought, layout), sought)
    else:
        cells = cells_of_frame(table, "DataFrame")
    return read_columns(cells, layout, dates, texts)
