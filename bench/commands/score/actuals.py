"""Finds the series that outside forecasts are about."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pandas as pd

from bench.core.columns import column_name
from bench.core.contract import Kind
from bench.core.errors import InputError, suggestion
from bench.core.settings.data import DataSettings
from bench.core.wording import listed
from bench.data import checks
from bench.data.averages import is_averaged
from bench.data.dataset import Dataset, Mask, Series
from bench.data.issues import find_issues, issue_notes


def series_named(data: Dataset, names: list[str]) -> dict[str, Series]:
    """The dataset's series for each name. One series needs no name."""
    if len(names) == len(data.series) == 1:
        return {names[0]: data.series[0]}
    if len(data.series) == 1:
        found = listed([*map(repr, names)])
        raise InputError(f"The forecasts are of {found}, but {data.name} is a single series.")
    known = {series.name: series for series in data.series}
    for name in names:
        if name not in known:
            raise InputError(f"{data.name} has no series {name!r}.{suggestion(name, known)}")
    return known


def kinds_in(rows: pd.DataFrame) -> dict[str, Kind]:
    """What the table's column `kind` says of each series."""
    if "kind" not in rows:
        return {}
    stated = rows[["unique_id", "kind"]].dropna().drop_duplicates()
    kinds: dict[str, Kind] = {}
    for name, text in stated.itertuples(index=False):
        kind = next((each for each in get_args(Kind) if each == column_name(text)), None)
        if kind is None or kinds.setdefault(name, kind) != kind:
            raise InputError(
                f"The column 'kind' has {text!r} for {name}. It must hold one of "
                f"{', '.join(get_args(Kind))} for each series, or be left out."
            )
    return kinds


def dataset_in_table(name: str, rows: pd.DataFrame, settings: DataSettings) -> Dataset:
    """As much of each series as its forecasts show, checked as any dataset is."""
    rows = dated(rows, None)
    if "y" not in rows:
        raise InputError(
            "The forecasts have no column y of actual values. Give them with --dataset."
        )
    shown = pd.concat(_values(str(key), own) for key, own in rows.groupby("unique_id"))
    stated = kinds_in(rows)
    kind = settings.kind or (next(iter(stated.values())) if len({*stated.values()}) == 1 else None)
    table, notes = checks.usable_rows(name, checks.tidy(name, shown), "y", kind)
    flaws, suspect = find_issues(table, "y", [kind or stated.get(each) for each in table.names])

    # Where origins are far apart, the rows between them are not shown. That is no jump or gap.
    targets = pd.MultiIndex.from_frame(rows[["unique_id", "ds"]])
    names = np.array(table.names, object)[table.codes]
    suspect &= pd.MultiIndex.from_arrays([names, table.dates]).isin(targets)
    flaws = flaws[pd.MultiIndex.from_frame(flaws[["unique_id", "ds"]]).isin(targets)]
    averaged = is_averaged(table, settings, is_revised=False)
    return Dataset(
        name=name,
        target="y",
        kind=settings.kind,
        series=replace(table, marks={"suspect": suspect}).series("y"),
        notes=(*notes, *issue_notes(flaws, table, "y")),
        averaged=averaged,
        tradable=averaged != "yes",
        flaws=flaws,
    )


def _values(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """One series' `unique_id`, `ds` and `y`."""
    values = _by_date(rows, "ds", "y")
    if "y_cutoff" in rows:
        # A cutoff on a weekend is no row. Its value is that of the row before.
        before = values.reindex(rows["cutoff"], method="ffill").to_numpy()
        is_no_row = is_inside_an_origin(rows) & (rows["y_cutoff"] == before)
        values = values.combine_first(_by_date(rows[~is_no_row], "cutoff", "y_cutoff"))
    if values.empty:
        raise InputError(f"The forecasts of {name} have no actual value. Give them with --dataset.")
    return pd.DataFrame({"unique_id": name, "ds": values.index, "y": values.to_numpy(float)})


def _by_date(rows: pd.DataFrame, dates: str, values: str) -> pd.Series:
    return rows[np.isfinite(rows[values])].groupby(dates)[values].first()


def is_inside_an_origin(rows: pd.DataFrame) -> Mask:
    """Whether an earlier origin's steps pass each cutoff, and so show all the rows around it."""
    reach = rows.groupby("cutoff")["ds"].max().cummax().shift()
    return (reach[rows["cutoff"]] > rows["cutoff"].to_numpy()).to_numpy()


def dated(rows: pd.DataFrame, series: Series | None) -> pd.DataFrame:
    """Libraries that cannot skip holidays are given row numbers, which the values let us date."""
    if not pd.api.types.is_numeric_dtype(rows["ds"]):
        return rows
    if series is None or "y" not in rows or rows["y"].isna().all():
        raise InputError(
            "ds holds numbers. If they count rows, give y, and the series with --dataset. "
            "If they are a spreadsheet's dates, save them as dates."
        )
    actual = rows.dropna(subset="y").groupby("ds")["y"].first()
    numbers = actual.index.to_numpy(int)
    lowest, highest = int(rows["cutoff"].min()), int(rows["ds"].max())
    y = series.y / series.shares_at(np.arange(len(series.y)))  # as the file has it
    candidates = np.flatnonzero(np.isclose(y, actual.iloc[0], 1e-4)) - numbers[0]
    offsets = [
        offset
        for offset in candidates
        if lowest + offset >= 0
        and highest + offset < len(y)
        and np.allclose(y[numbers + offset], actual, 1e-4, 1e-4 * y.std())
    ]
    if len(offsets) != 1:
        raise InputError(
            f"ds holds row numbers, and the values in y match {'several' if offsets else 'no'} "
            f"stretches of {series.name}. Is --dataset the same data, and --target the same "
            "column? If they are a spreadsheet's dates, save them as dates."
        )
    return rows.assign(
        **{
            key: series.dates.values[rows[key].to_numpy(int) + offsets[0]]
            for key in ("cutoff", "ds")
        }
    )
