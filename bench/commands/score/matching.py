"""Matches external forecasts to rows of their series. Each is scored, or counted in a note."""

import numpy as np
import pandas as pd

from bench.commands.score.actuals import is_covered, series_named, with_dates
from bench.core.contract import QUANTILE_COLUMNS, Floats, Rows, date_text
from bench.core.errors import InputError
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset, Mask, Series
from bench.data.frequency import infer_frequency

_NOT_DUE = "for dates after the series' last row"
_ORIGIN = ["unique_id", "end"]


def align(
    name: str, table: pd.DataFrame, dataset: Dataset, is_given: bool, horizon: int, notes: list[str]
) -> tuple[pd.DataFrame, int]:
    """The rows to score, and their horizon. The dataset `is_given`, or else is the table's own."""
    groups = table.groupby("unique_id")
    series = series_named(dataset, list(groups.groups))
    rows = pd.concat(
        _matched(with_dates(own, series[key]), series[key], dataset if is_given else None)
        for key, own in groups
    ).sort_index()
    rows, horizon = _within_horizon(rows, dataset, horizon)
    rows = _scored_rows(rows, is_given, notes)
    if unscored := sorted(groups.groups.keys() - set(rows["unique_id"].unique())):
        notes.append(f"No forecast of {listed(unscored)} could be scored.")
    if not is_given:
        notes.append("Without --dataset there is no MASE, and no interval from past errors.")
    key, each = next(iter(series.items()))
    if key not in (each.name, name) and rows[["y", "y_cutoff"]].isna().all(axis=None):
        notes.append(f"The forecasts of {key} are scored against {each.name}, the only series.")
    # As a category, a model that has no row left still gets a status.
    return rows.astype({"model": pd.CategoricalDtype(table["model"].unique())}), horizon


def _matched(rows: pd.DataFrame, series: Series, data: Dataset | None) -> pd.DataFrame:
    """One series' forecasts in the series' own units, with these columns added:

    `end` and `rows_left` count the series' rows up to the cutoff and after it, and `lead` those
    from the cutoff to `ds`. `is_on_row` says whether the series has a row on the cutoff's date.
    `left_out` is empty, or says why the forecast cannot be scored, after "Left out 3 forecasts".
    """
    ends = series.dates.searchsorted(rows["cutoff"], "right")
    at_cutoff, at_target = np.maximum(ends - 1, 0), _target_rows(rows, series)
    y, y_cutoff = rows["y"].to_numpy(float), rows["y_cutoff"].to_numpy(float)
    units = series.shares_at(at_cutoff)
    if data and data.target.startswith("adj_") and "close" in series.covariates:
        units = np.where(np.isnan(y), _later_adjustment(series, at_cutoff, y_cutoff), units)

    is_on_row = series.dates[at_cutoff] == rows["cutoff"].to_numpy()
    same_cutoff = _agrees(y_cutoff * units, series, at_cutoff)
    same_target = _agrees(y * units, series, at_target)
    same_target |= _agrees(y * series.shares_at(at_target), series, at_target)  # as in the file
    differs = (
        "that differs from the series' value on that date. "
        "Is --dataset the same data, and --target the same column?"
        if data
        else "that differs from another row's value for that date. "
        "A run's table does so across a split. Give the series with --dataset."
    )
    problems = {
        "is not valid: ds must follow the cutoff.": rows["ds"] <= rows["cutoff"],
        "is given twice, with different values.": rows.duplicated(["model", "cutoff", "ds"]),
        f"has a y {differs}": (at_target >= 0) & ~np.isnan(y) & ~same_target,
        f"has a y_cutoff {differs}": is_on_row & ~np.isnan(y_cutoff) & ~same_cutoff,
    }
    for problem, is_wrong in problems.items():
        if is_wrong.any():
            raise InputError(f"The forecast {_first_of(rows[is_wrong])} {problem}")

    # A baseline that repeats an older value than the model saw would be too easy to beat.
    is_latest = _nothing_since(rows, series.dates[at_cutoff], bool(data))
    has_cutoff = (ends > 0) & (is_on_row | np.where(np.isnan(y_cutoff), is_latest, same_cutoff))
    first_cutoffs = rows["cutoff"].groupby([rows["model"], ends]).transform("min")
    causes = {
        _NOT_DUE: rows["ds"] > series.dates[-1],
        "from cutoffs at which the series' value is not known": ~has_cutoff,
        "from cutoffs that mean the same row as an earlier cutoff": rows["cutoff"] > first_cutoffs,
        "for dates on which the series has no value": at_target < 0,
    }
    first_cause = np.select(list(causes.values()), range(1, len(causes) + 1))
    return rows.assign(
        **{key: rows[key] * units for key in ("y_hat", *QUANTILE_COLUMNS) if key in rows},
        end=ends,
        rows_left=len(series.y) - ends,
        lead=at_target - at_cutoff,
        is_on_row=is_on_row,
        left_out=np.array(["", *causes], object)[first_cause],
    )


def _within_horizon(rows: pd.DataFrame, dataset: Dataset, horizon: int) -> tuple[pd.DataFrame, int]:
    """Marks more forecasts as `left_out`. A horizon of 0 becomes the steps that origins share."""
    usable = rows[rows["left_out"] == ""].drop_duplicates([*_ORIGIN, "lead"]).sort_values("lead")
    usable["is_unbroken"] = usable["lead"] == usable.groupby(_ORIGIN).cumcount() + 1
    origins = usable.groupby(_ORIGIN).agg(
        steps=("is_unbroken", "sum"),  # from 1 up to the first that is missing
        is_unbroken=("is_unbroken", "all"),
        rows_left=("rows_left", "first"),
        cutoff=("cutoff", "min"),
        last=("ds", "max"),
    )
    steps, reaches_end = origins["steps"], origins["steps"] == origins["rows_left"]
    calendar = np.unique(np.concatenate([series.dates.values for series in dataset.series]))
    later_dates = len(calendar) - calendar.searchsorted(origins["cutoff"].to_numpy(), "right")

    # An origin that the end of the table or of the data cut short says nothing about the horizon.
    origins["span"] = origins["last"] - origins["cutoff"]
    most = origins[["last", "span"]].groupby("unique_id").transform("max")
    is_cut = (origins["last"] == most["last"]) & (origins["span"] < most["span"])
    is_cut |= reaches_end & (later_dates > steps)
    is_cut |= origins.index.isin(rows[rows["left_out"] == _NOT_DUE].set_index(_ORIGIN).index)
    shared = min(steps[origins["is_unbroken"] & ~is_cut], default=max(steps, default=1))
    horizon = horizon or max(1, shared)

    # As in a backtest, a series that ends early is scored to its last row while the others go on.
    is_scored = (steps >= horizon) | (reaches_end & (later_dates >= horizon))
    origins["cause"] = f"of origins that lack some of the steps 1 to {horizon}"
    origins.loc[reaches_end, "cause"] = f"of origins whose step {horizon} is not yet due"
    cause = rows[_ORIGIN].join(origins["cause"].mask(is_scored, ""), on=_ORIGIN)["cause"]
    beyond = f"beyond the {counted(horizon, 'step')} on which all origins are scored"
    cause = cause.mask((cause == "") & (rows["lead"] > horizon), beyond)
    return rows.assign(left_out=rows["left_out"].mask(rows["left_out"] == "", cause)), horizon


def _scored_rows(rows: pd.DataFrame, has_dataset: bool, notes: list[str]) -> pd.DataFrame:
    """Notes count the forecasts that are left out, and those that are not read literally."""
    left_out = [
        f"Left out {counted(len(own), 'forecast')} {cause}. The first is that {_first_of(own)}."
        for cause, own in rows[rows["left_out"] != ""].groupby("left_out", sort=False)
    ]
    if (rows := rows[rows["left_out"] == ""]).empty:
        remedy = "Do its dates match the dataset's?" if has_dataset else "Give a --dataset."
        raise InputError(
            "The table has no origin with a value at its cutoff, and with a forecast and an actual "
            f"value at every step from 1. {' '.join(left_out)} {remedy}"
        )
    notes += left_out
    if count := rows["cutoff"][~rows["is_on_row"]].nunique():
        notes.append(f"For {counted(count, 'cutoff')} without a row, the row before is taken.")
    if count := (rows["step"].fillna(rows["lead"]) != rows["lead"]).sum():
        notes.append(
            f"The column step is not used for {counted(count, 'forecast')}, as it does not count "
            "the series' rows from the cutoff to ds. Each is scored on its date."
        )
    return rows


def _first_of(rows: pd.DataFrame) -> str:
    """The words by which a message points to the first of these forecasts."""
    series, cutoff, date = rows.iloc[0][["unique_id", "cutoff", "ds"]]
    return f"of {series} from cutoff {date_text(cutoff)} for {date_text(date)}"


def _agrees(values: Floats, series: Series, at: Rows) -> Mask:
    """Allows for float32 and rounding, and for the minus sign with which CRSP marks some prices."""
    values = np.abs(values) if (series.y > 0).all() else values
    return np.isclose(values, series.y[at], 1e-4, 1e-4 * series.y.std())


def _target_rows(rows: pd.DataFrame, series: Series) -> Rows:
    """The row of each `ds`, or -1. `step` finds a row that a holiday moved by part of a period."""
    exact = series.dates.get_indexer(rows["ds"])
    if (exact >= 0).all() or rows["step"].isna().all():
        return exact
    within = pd.Timedelta(days=0.45 * infer_frequency(series.dates).gap_days)
    near = series.dates.get_indexer(rows["ds"], "nearest", tolerance=within)
    cutoff = series.dates.get_indexer(rows["cutoff"])
    return np.where((cutoff >= 0) & (near == cutoff + rows["step"]), near, exact)


def _nothing_since(rows: pd.DataFrame, dates: pd.DatetimeIndex, has_history: bool) -> Mask:
    """Whether the series has had no value after each of `dates`, up to that forecast's cutoff."""
    shown = np.sort(rows["ds"][rows["y"].notna()] if has_history else rows["ds"])
    none_shown = shown.searchsorted(dates, "right") == shown.searchsorted(rows["cutoff"], "right")
    return none_shown if has_history else none_shown & is_covered(rows)


def _later_adjustment(series: Series, at_cutoff: Rows, y_cutoff: Floats) -> Floats:
    """The factor by which the vendor has restated an adjusted price since it equalled the close.

    Each new dividend restates all earlier adjusted prices. Yahoo's splits restate the close too.
    """
    splits = series.covariates.get("split", np.ones(len(series.y)))
    so_far = np.where(splits > 0, splits, 1).cumprod()
    close = series.covariates["close"][at_cutoff]
    was_close = np.isclose(y_cutoff, [close, close * so_far[-1] / so_far[at_cutoff]], 1e-4, 0)
    return series.y[at_cutoff] / np.where(was_close.any(axis=0), y_cutoff, series.y[at_cutoff])
