"""Finds the series that outside forecasts are about."""

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset, Series
from bench.errors import InputError, suggestion


def series_named(data: Dataset, names: list[str]) -> dict[str, Series]:
    """The dataset's series for each name. One series needs no name."""
    if len(names) == len(data.series) == 1:
        return {names[0]: data.series[0]}
    known = {series.name: series for series in data.series}
    for name in names:
        if name not in known:
            raise InputError(f"{data.name} has no series {name!r}.{suggestion(name, known)}")
    return known


def series_in_table(name: str, rows: pd.DataFrame) -> Series:
    """As much of a series as its forecasts show."""
    if "y" not in rows:
        raise InputError(
            "The forecasts have no column y of actual values. Give them with --dataset."
        )
    pairs = [("ds", "y"), ("cutoff", "y_cutoff")]
    values = pd.concat(pd.Series(rows[v].to_numpy(float), rows[d]) for d, v in pairs if v in rows)
    values = values[np.isfinite(values)].groupby(level=0).first()
    if values.empty:
        raise InputError(f"The forecasts of {name} have no actual value. Give them with --dataset.")
    return Series(name, None, pd.DatetimeIndex(values.index), values.to_numpy(), {})


def dated(rows: pd.DataFrame, series: Series | None) -> pd.DataFrame:
    """Libraries that cannot skip holidays are given row numbers, which the values let us date."""
    if not pd.api.types.is_numeric_dtype(rows["ds"]):
        return rows
    if series is None or "y" not in rows:
        raise InputError(
            "ds holds numbers. If they count rows, give y, and the series with --dataset. "
            "If they are a spreadsheet's dates, save them as dates."
        )
    actual = rows.dropna(subset="y").groupby("ds")["y"].first()
    numbers = actual.index.to_numpy(int)
    lowest, highest = int(rows["cutoff"].min()), int(rows["ds"].max())
    candidates = np.flatnonzero(np.isclose(series.y, actual.iloc[0], 1e-4)) - numbers[0]
    offsets = [
        offset
        for offset in candidates
        if lowest + offset >= 0
        and highest + offset < len(series.y)
        and np.allclose(series.y[numbers + offset], actual, 1e-4, 1e-4 * series.y.std())
    ]
    if len(offsets) != 1:
        raise InputError(
            f"ds holds row numbers, and the values in y match {'several' if offsets else 'no'} "
            f"stretches of {series.name}. Is --dataset the same data, and --target the same column?"
        )
    return rows.assign(
        **{
            key: series.dates.values[rows[key].to_numpy(int) + offsets[0]]
            for key in ("cutoff", "ds")
        }
    )
