"""Finds the rows of its series that each forecast's dates name, and checks the values there."""

import numpy as np
import pandas as pd

from bench.commands.score.actuals import is_inside_an_origin
from bench.core.contract import QUANTILE_COLUMNS, Floats, Rows, date_text
from bench.core.errors import InputError
from bench.data.dataset import Dataset, Mask, Series
from bench.data.frequency import infer_frequency

# Why a forecast cannot be scored. Each goes on from "Left out 3 forecasts".
NOT_DUE = "for dates after the series' last row"
_NO_ROW = "for dates on which the series has no value"
_NO_CUTOFF = "from cutoffs at which the series' value is not known"
_SAME_CUTOFF = "from cutoffs that mean the same row as an earlier one"


def matched(rows: pd.DataFrame, series: Series, data: Dataset | None) -> pd.DataFrame:
    """One series' forecasts in its own units, with four more columns.

    `end` is the number of rows known at the cutoff and `lead` the number from there to `ds`.
    `is_row_before` marks a cutoff that is on no row. `left_out` says why a forecast cannot be
    scored, and is empty if it can.
    """
    _refuse(rows, rows["ds"] <= rows["cutoff"], "is no forecast: ds must follow the cutoff.")
    twice = rows.duplicated(["model", "cutoff", "ds"])
    _refuse(rows, twice, "is given twice, with other values.")
    ends = series.dates.searchsorted(rows["cutoff"], "right")
    at_cutoff, at_target = np.maximum(ends - 1, 0), _target_rows(rows, series)
    y, y_cutoff = (_numbers(rows, column) for column in ("y", "y_cutoff"))
    units = series.shares_at(at_cutoff)
    if data and data.target.startswith("adj_"):
        units = np.where(np.isnan(y), _later_adjustment(series, at_cutoff, y_cutoff), units)

    is_on_row = series.dates[at_cutoff] == rows["cutoff"].to_numpy()
    same_cutoff = _agrees(y_cutoff * units, series, at_cutoff)
    same_target = _agrees(y * units, series, at_target)
    same_target |= _agrees(y * series.shares_at(at_target), series, at_target)  # as in the file
    for column, wrong in (
        ("y", (at_target >= 0) & ~np.isnan(y) & ~same_target),
        ("y_cutoff", is_on_row & ~np.isnan(y_cutoff) & ~same_cutoff),
    ):
        _refuse(rows, wrong, _difference(column, data))

    # A baseline that repeats an older value than the model saw would be easy to beat.
    is_last_known = np.where(
        np.isnan(y_cutoff), _nothing_since(rows, series.dates[at_cutoff], bool(data)), same_cutoff
    )
    has_cutoff = (ends > 0) & (is_on_row | is_last_known)
    first_cutoffs = rows["cutoff"].groupby([rows["model"], ends]).transform("min")
    causes = {
        NOT_DUE: rows["ds"] > series.dates[-1],
        _NO_CUTOFF: ~has_cutoff,
        _SAME_CUTOFF: rows["cutoff"] > first_cutoffs,
        _NO_ROW: at_target < 0,
    }
    first_cause = np.select(list(causes.values()), range(1, len(causes) + 1))
    values = rows.columns.intersection(["y_hat", *QUANTILE_COLUMNS])
    return rows.assign(
        **{name: rows[name] * units for name in values},
        end=ends,
        lead=at_target - at_cutoff,
        is_row_before=~is_on_row,
        left_out=np.array(["", *causes], object)[first_cause],
    )


def place_of(row: pd.Series) -> str:
    return (
        f"from cutoff {date_text(row['cutoff'])} for {date_text(row['ds'])} in {row['unique_id']}"
    )


def _refuse(rows: pd.DataFrame, wrong: Mask | pd.Series, problem: str) -> None:
    if wrong.any():
        raise InputError(f"The forecast {place_of(rows[wrong].iloc[0])} {problem}")


def _difference(column: str, data: Dataset | None) -> str:
    if data:
        return (
            f"has a {column} that differs from the series' value on that date. "
            "Is --dataset the same data, and --target the same column?"
        )
    return (
        f"has a {column} that differs from another row's value for that date. "
        "A run's table does so across a split. Give the series with --dataset."
    )


def _numbers(rows: pd.DataFrame, column: str) -> Floats:
    return rows[column].to_numpy(float) if column in rows else np.full(len(rows), np.nan)


def _agrees(values: Floats, series: Series, at: Rows) -> Mask:
    """float32 and rounded files are close enough, and a price's sign may be CRSP's mark."""
    values = np.abs(values) if (series.y > 0).all() else values
    return np.isclose(values, series.y[at], 1e-4, 1e-4 * series.y.std())


def _target_rows(rows: pd.DataFrame, series: Series) -> Rows:
    """-1 where there is none. `step` finds a row that a holiday moved by part of a period."""
    exact = series.dates.get_indexer(rows["ds"])
    if "step" not in rows or (exact >= 0).all():
        return exact
    within = pd.Timedelta(days=0.45 * infer_frequency(series.dates).gap_days)
    near = series.dates.get_indexer(rows["ds"], "nearest", tolerance=within)
    cutoff = series.dates.get_indexer(rows["cutoff"])
    return np.where((cutoff >= 0) & (near == cutoff + rows["step"]), near, exact)


def _nothing_since(rows: pd.DataFrame, dates: pd.DatetimeIndex, has_history: bool) -> Mask:
    """Whether the series has had no value after each of `dates`, up to that forecast's cutoff."""
    has_value = ~np.isnan(_numbers(rows, "y")) if has_history else slice(None)
    shown = np.sort(rows["ds"].to_numpy()[has_value])
    none_shown = shown.searchsorted(dates, "right") == shown.searchsorted(rows["cutoff"], "right")
    return none_shown if has_history else none_shown & is_inside_an_origin(rows)


def _later_adjustment(series: Series, at_cutoff: Rows, y_cutoff: Floats) -> Floats:
    """By how much the vendor has restated a price since it was the last, and so equal to the close.

    Each new dividend restates all earlier adjusted prices. Yahoo's splits restate the close too.
    """
    if "close" not in series.covariates:
        return np.ones(len(at_cutoff))
    splits = series.covariates.get("split", np.ones(len(series.y)))
    so_far = np.where(splits > 0, splits, 1).cumprod()
    close = series.covariates["close"][at_cutoff]
    was_close = np.isclose(y_cutoff, [close, close * so_far[-1] / so_far[at_cutoff]], 1e-4, 0)
    return series.y[at_cutoff] / np.where(was_close.any(axis=0), y_cutoff, series.y[at_cutoff])
