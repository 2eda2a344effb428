"""Reads users' CSV files and DataFrames."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import bench

if TYPE_CHECKING:
    import pandas as pd


@bench.hookimpl(trylast=True)  # so that another plugin can claim a format
def bench_read(table: Path | pd.DataFrame, layout: bench.Layout) -> pd.DataFrame:
    from bench_files.cells import cells_of_frame
    from bench_files.roles import interpret
    from bench_files.text_file import cells_of_file

    cells = cells_of_file(table, layout) if isinstance(table, Path) else cells_of_frame(table)
    return interpret(cells, layout)
