"""Finds the series that external forecasts are about: in a dataset, or in the table itself."""

from dataclasses import replace
from typing import cast, get_args

import numpy as np
import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.core.columns import column_name
from bench.core.contract import Kind
from bench.core.errors import InputError, suggestion
from bench.core.settings.data import DataSettings
from bench.core.wording import listed
from bench.data import checks
from bench.data.dataset import Dataset, Mask, Series
from bench.data.issues import find_issues, issue_notes
from bench.data.kinds import is_averaged, is_like_a_random_walk, kind_of

# Libraries that cannot skip holidays are given row numbers in place of dates.
_ROW_NUMBERS = (
    "ds holds numbers. If they count rows, give y, and give the series with --dataset. "
    "If they are a spreadsheet's dates, save them as dates."
)


def kinds_in(table: pd.DataFrame) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    for name, text in table[["unique_id", "kind"]].dropna().drop_duplicates().to_numpy():
        kind = cast(Kind, column_name(text))
        if kind not in get_args(Kind) or kinds.setdefault(name, kind) != kind:
            raise InputError(
                f"The column 'kind' has {text!r} for {name}. It must hold one of "
                f"{', '.join(get_args(Kind))} for each series, or be left out."
            )
    return kinds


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
    if pd.api.types.is_numeric_dtype(rows["ds"]):
        raise InputError(_ROW_NUMBERS)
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
    if not pd.api.types.is_numeric_dtype(rows["ds"]):
        return rows
    actual = rows.dropna(subset="y").groupby("ds")["y"].first()
    if actual.empty:
        raise InputError(_ROW_NUMBERS)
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


def evaluated_series(
    rows: pd.DataFrame, data: Dataset, kinds: dict[str, Kind], has_history: bool, notes: list[str]
) -> tuple[list[EvaluatedSeries], list[str]]:
    """The series with their origins, and those of no stated kind that move like a traded price."""
    origins = rows.groupby("unique_id")["end"].unique().map(np.sort)
    series = series_named(data, list(origins.index))
    evaluated, presumed, overruled = [], [], []
    for key, ends in origins.items():
        each = series[key]
        stated = each.kind or data.kind or kinds.get(key)
        kind = stated or kind_of(each.y[: ends[0]] if has_history else each.y)
        if kinds.get(key, kind) != kind:
            overruled.append(key)
        if not stated and kind == "level" and is_like_a_random_walk(each.y):
            presumed.append(each.name)
        evaluated.append(EvaluatedSeries(each, ends, kind, data.tradable, has_history))
    if overruled:
        notes.append(f"--kind or the dataset overrules the column kind for {listed(overruled)}.")
    if presumed:
        notes.append("If the series are traded prices, --kind price adds the trading results.")
    return evaluated, presumed
