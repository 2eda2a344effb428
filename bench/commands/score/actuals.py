"""Finds the series that external forecasts are about: in a dataset, or in the table itself."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.contract import Kind
from bench.core.errors import InputError, suggestion
from bench.core.settings.data import DataSettings
from bench.core.wording import listed
from bench.data import checks
from bench.data.dataset import Dataset, Mask, Series
from bench.data.issues import find_issues, issue_notes
from bench.data.kinds import is_averaged


def series_named(data: Dataset, names: list[str]) -> dict[str, Series]:
    """The dataset's series by the table's names. If both have one series, any name will do."""
    if len(data.series) == 1:
        if len(names) == 1:
            return {names[0]: data.series[0]}
        found = listed([*map(repr, names)])
        raise InputError(f"The forecasts are of {found}, but {data.name} is a single series.")
    known = {series.name: series for series in data.series}
    if other := [name for name in names if name not in known]:
        raise InputError(f"{data.name} has no series {other[0]!r}.{suggestion(other[0], known)}")
    return known


def dataset_in_table(
    name: str, rows: pd.DataFrame, kinds: dict[str, Kind], settings: DataSettings
) -> Dataset:
    """The actual values that the table holds, checked as any dataset is."""
    if rows["y"].isna().all():
        raise InputError(f"{name} has no actual values in a column y. Give them with --dataset.")
    actuals = pd.concat(_actual_values(str(key), own) for key, own in rows.groupby("unique_id"))
    kind = settings.kind or (next(iter(kinds.values())) if len({*kinds.values()}) == 1 else None)
    table, notes = checks.usable_rows(name, checks.tidy(name, actuals), "y", kind)
    issues, suspect = find_issues(table, "y", [kind or kinds.get(each) for each in table.names])

    # The table lacks the rows between origins that are far apart, which is no jump or gap.
    targets = pd.MultiIndex.from_frame(rows[["unique_id", "ds"]])
    names = np.array(table.names, object)[table.codes]
    suspect &= pd.MultiIndex.from_arrays([names, table.dates]).isin(targets)
    issues = issues[pd.MultiIndex.from_frame(issues[["unique_id", "ds"]]).isin(targets)]
    averaged = is_averaged(table, settings, is_revised=False)
    return Dataset(
        name=name,
        target="y",
        kind=settings.kind,
        series=replace(table, marks={"suspect": suspect}).series("y"),
        notes=(*notes, *issue_notes(issues, table, "y")),
        averaged=averaged,
        tradable=averaged != "yes",
        flaws=issues,
    )


def _actual_values(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    values = rows[np.isfinite(rows["y"])].groupby("ds")["y"].first()
    if (is_given := np.isfinite(rows["y_cutoff"])).any():
        # A cutoff on a weekend repeats the value of the row before, and is no row of its own.
        before = values.reindex(rows["cutoff"], method="ffill").to_numpy()
        is_row = is_given & ~(is_covered(rows) & (rows["y_cutoff"] == before))
        values = values.combine_first(rows[is_row].groupby("cutoff")["y_cutoff"].first())
    if values.empty:
        raise InputError(f"The table has no actual values of {name}. Give them with --dataset.")
    return pd.DataFrame({"unique_id": name, "ds": values.index, "y": values.to_numpy(float)})


def is_covered(rows: pd.DataFrame) -> Mask:
    """Whether an earlier origin forecasts past each cutoff, and so shows the rows around it."""
    reach = rows.groupby("cutoff")["ds"].max().cummax().shift()
    return (reach[rows["cutoff"]] > rows["cutoff"].to_numpy()).to_numpy()


def with_dates(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """Turns row numbers into dates, by finding the table's actual values in the series."""
    actual = rows.dropna(subset="y").groupby("ds")["y"].first()
    numbers = actual.index.to_numpy(int)
    y = series.y / series.shares_at(np.arange(len(series.y)))  # as the file has it
    offsets = np.flatnonzero(np.isclose(y, actual.iloc[0], 1e-4)) - numbers[0]
    offsets = offsets[(rows["cutoff"].min() + offsets >= 0) & (rows["ds"].max() + offsets < len(y))]
    found = [at for at in offsets if np.allclose(y[numbers + at], actual, 1e-4, 1e-4 * y.std())]
    if len(found) != 1:
        raise InputError(
            f"ds holds row numbers, and the values in y match {'several' if found else 'no'} "
            f"stretches of {series.name}. Is --dataset the same data, and --target the same "
            "column? If the numbers are a spreadsheet's dates, save them as dates."
        )
    dates = series.dates.values[rows[["cutoff", "ds"]].to_numpy(int) + found[0]]
    return rows.assign(cutoff=dates[:, 0], ds=dates[:, 1])
