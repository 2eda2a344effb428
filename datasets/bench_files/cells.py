"""A table before its columns have meanings, and how a DataFrame becomes one."""

from dataclasses import dataclass

import pandas as pd

import bench

TEXT = "string[pyarrow]"


@dataclass(frozen=True, eq=False)
class Cells:
    """A table whose index counts from 1 in `unit`s, so that a message can point to a cell."""

    frame: pd.DataFrame
    unit: str
    separator: str | None = None


def cells_of_frame(frame: pd.DataFrame) -> Cells:
    if isinstance(frame.columns, pd.MultiIndex):
        raise bench.InputError("its columns have several levels. Give it one row of names.")
    index = frame.index
    if not pd.api.types.is_numeric_dtype(index) or index.name is not None:
        keys = index.to_frame(index=False)
        keys.columns = [name or f"level {level}" for level, name in enumerate(index.names)]
        is_counter = [
            name is None and pd.api.types.is_numeric_dtype(dtype)
            for name, dtype in zip(index.names, keys.dtypes, strict=True)
        ]
        keys = keys.loc[:, ~(keys.columns.isin(frame.columns) | is_counter)]
        frame = pd.concat([keys, frame.reset_index(drop=True)], axis="columns")
    frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).infer_objects()
    columns = [_typed(column) for _, column in frame.items()]
    if not columns or frame.empty:
        raise bench.InputError("it is empty.")
    return Cells(pd.concat(columns, axis="columns").rename(columns=str), "row")


def _typed(column: pd.Series) -> pd.Series:
    """Numbers and dates stay as they are; anything else is read as a file's text would be."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        return column
    return column.astype(object).astype(TEXT).fillna("").str.strip()
