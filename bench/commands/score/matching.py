"""Matches each forecast's dates to rows of its series, and checks the table's values there."""

import numpy as np
import pandas as pd

from bench.commands.score.actuals import is_covered
from bench.core.contract import QUANTILE_COLUMNS, Floats, Rows, date_text
from bench.core.errors import InputError
from bench.data.dataset import Dataset, Mask, Series
from bench.data.frequency import infer_frequency

NOT_DUE = "for dates after the series' last row"


def matched(rows: pd.DataFrame, series: Series, data: Dataset | None) -> pd.DataFrame:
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
            raise InputError(f"The forecast {first_of(rows[is_wrong])} {problem}")

    # A baseline that repeats an older value than the model saw would be too easy to beat.
    is_latest = _nothing_since(rows, series.dates[at_cutoff], bool(data))
    has_cutoff = (ends > 0) & (is_on_row | np.where(np.isnan(y_cutoff), is_latest, same_cutoff))
    first_cutoffs = rows["cutoff"].groupby([rows["model"], ends]).transform("min")
    causes = {
        NOT_DUE: rows["ds"] > series.dates[-1],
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


def first_of(rows: pd.DataFrame) -> str:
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
