"""`--resample`: one row per period, dated on the period's last day."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS
from bench.core.contract import date_text
from bench.core.errors import InputError
from bench.data.long_table import LongTable

_WAYS = {"open": "first", "high": "max", "low": "min", "volume": "sum"}
_WAYS |= {f"adj_{field}": way for field, way in _WAYS.items()}
_WAYS |= {"dividend": "sum", "split": "prod"}
_MARK_WAYS = {"shares": "last", "covariate_shares": "last", "suspect": "any"}
_PERIODS = {
    "D": ("day", 1),
    "W": ("week", 7),
    "M": ("month", 31),
    "Q": ("quarter", 92),
    "Y": ("year", 366),
}


def period_text(period: str) -> str:
    noun = _PERIODS[period[0]][0]
    return f"{noun} ending on {period[2:].title()}" if noun == "week" else noun


def way_of(column: str, target: str, aggregate: str | None) -> str:
    """How a period's values become one. A raw close is averaged if its adjusted one is."""
    is_twin = aggregate == "mean" and {column, target} <= {*DEFAULT_TARGETS} - {"y"}
    return aggregate if aggregate and (column == target or is_twin) else _WAYS.get(column, "last")


def resample(
    table: LongTable, period: str, target: str, aggregate: str | None
) -> tuple[LongTable, list[str]]:
    """Periods without a row are not invented, and one that the data stops short of is left out."""
    noun, days = _PERIODS[period[0]]
    if table.frequency.gap_days > days and table.frequency.name != "irregular":
        raise InputError(
            f"--resample cannot make a row per {noun} of {table.frequency.name} data. "
            "Choose a longer period."
        )
    places, dates = pd.factorize(table.dates)
    ends = pd.DatetimeIndex(dates).to_period(period).end_time.normalize().to_numpy()[places]
    starts = np.concatenate([[True], ~table.continues | (ends[1:] != ends[:-1])])
    periods = pd.DataFrame(table.columns, copy=False).groupby(starts.cumsum(), sort=False)
    columns = {}
    for column in table.columns:
        way = way_of(column, target, aggregate)
        options = {"min_count": 1} if way in ("sum", "prod") else {}
        columns[column] = periods[column].agg(way, **options).to_numpy()
    marks = {
        name: pd.Series(values).groupby(starts.cumsum()).agg(_MARK_WAYS[name]).to_numpy()
        for name, values in table.marks.items()
    }
    resampled = replace(
        table, codes=table.codes[starts], dates=ends[starts], columns=columns, marks=marks
    )

    last, end = pd.Timestamp(dates.max()), pd.Timestamp(ends.max())
    if _is_finished(table, last, end, set(pd.DatetimeIndex(dates).dayofweek)):
        return resampled, []
    if ends.min() == ends.max():
        raise InputError(f"--resample leaves no rows: the data does not finish one {noun}.")
    note = (
        f"Left out the unfinished {noun} to {date_text(end)}: the data ends on {date_text(last)}."
    )
    return resampled.where(resampled.dates < ends.max()), [note]


def _is_finished(
    table: LongTable, last: pd.Timestamp, end: pd.Timestamp, weekdays: Collection[int]
) -> bool:
    frequency = table.frequency
    if frequency.months:
        return bool(last + pd.DateOffset(months=frequency.months) > end)
    if frequency.gap_days >= 1.5:
        return bool(last + pd.Timedelta(days=frequency.gap_days) > end)
    if frequency.name == "intraday" and last.normalize() == end:
        bars = pd.DatetimeIndex(table.dates[table.longest])
        closes = pd.Series(bars - bars.normalize()).groupby(bars.normalize()).max()
        return bool(last - end >= closes.median())
    to_come = pd.date_range(last.normalize(), end, inclusive="right").dayofweek.isin(weekdays)
    # One weekday short may be a holiday, as Good Friday is, but not where every day trades.
    return int(to_come.sum()) <= (0 if len(weekdays) == 7 else 1)
