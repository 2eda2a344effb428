"""`--resample`: one row per period, dated on the period's last day."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS
from bench.core.contract import date_text
from bench.core.errors import InputError
from bench.data.dataset import LongTable

# How a period's values become one. Any other column gives its last value.
_METHODS = {"open": "first", "high": "max", "low": "min", "volume": "sum"}
_METHODS |= {f"adj_{name}": how for name, how in _METHODS.items()}
_METHODS |= {"dividend": "sum", "split": "prod"}
_NOUNS = {"D": "day", "W": "week", "M": "month", "Q": "quarter", "Y": "year"}
_MOST_DAYS = {"D": 1, "W": 7, "M": 31, "Q": 92, "Y": 366}


def resample(
    table: LongTable, target: str, period: str, aggregate: str | None
) -> tuple[LongTable, str, list[str]]:
    """The new table, what its target is in words, and notes. No empty period is invented."""
    noun, frequency = _NOUNS[period[0]], table.frequency
    if frequency.gap_days > _MOST_DAYS[period[0]] and frequency.name != "irregular":
        problem = f"--resample cannot make a row per {noun} of {frequency.name} data."
        raise InputError(f"{problem} Choose a longer period.")
    methods = dict(_METHODS)
    if aggregate:  # a raw close is averaged if the adjusted one is, and the other way round
        closes = set(DEFAULT_TARGETS) - {"y"}
        alike = closes if aggregate == "mean" and target in closes else [target]
        methods |= dict.fromkeys(alike, aggregate)
    places, dates = pd.factorize(table.dates)
    ends = pd.DatetimeIndex(dates).to_period(period).end_time.normalize().to_numpy()[places]
    starts = np.concatenate([[True], ~table.continues | (ends[1:] != ends[:-1])])
    periods = pd.DataFrame(table.columns, copy=False).groupby(starts.cumsum(), sort=False)
    columns = {}
    for name in table.columns:
        method = methods.get(name, "last")
        options = {"min_count": 1} if method in ("sum", "prod") else {}
        columns[name] = periods[name].agg(method, **options).to_numpy()
    # A period has the share count of its last row, and is suspect if any of its rows is.
    marks = {name: values[np.append(starts[1:], True)] for name, values in table.marks.items()}
    marks["suspect"] = np.logical_or.reduceat(table.marks["suspect"], np.flatnonzero(starts))
    codes, ends = table.codes[starts], ends[starts]
    new = replace(table, codes=codes, dates=ends, columns=columns, marks=marks)
    text = f"{methods.get(target, 'last')} of each {noun}"
    text += f" ending on {period[2:].title()}" if noun == "week" else ""

    last, end = pd.Timestamp(dates.max()), pd.Timestamp(ends.max())
    if _is_finished(table, pd.DatetimeIndex(dates), end):
        return new, text, []
    if ends.min() == ends.max():
        raise InputError(f"--resample leaves no rows: the data does not finish one {noun}.")
    unfinished = f"Left out the unfinished {noun} to {date_text(end)}"
    note = f"{unfinished}: the data ends on {date_text(last)}."
    return new.where(ends < ends.max()), text, [note]


def _is_finished(table: LongTable, dates: pd.DatetimeIndex, end: pd.Timestamp) -> bool:
    """Whether no further row is due between the last of the `dates` and the period's `end`."""
    frequency, last, weekdays = table.frequency, dates.max(), set(dates.dayofweek)
    if frequency.months:
        return bool(last + pd.DateOffset(months=frequency.months) > end)
    if frequency.gap_days >= 1.5:
        return bool(last + pd.Timedelta(days=frequency.gap_days) > end)
    if frequency.name == "intraday" and last.normalize() == end:
        bars = pd.DatetimeIndex(table.dates[table.longest])
        closes = pd.Series(bars - bars.normalize()).groupby(bars.normalize()).max()
        return bool(last - end >= closes.median())
    to_come = pd.date_range(last.normalize(), end, inclusive="right").dayofweek.isin(weekdays)
    # One missing weekday may be a holiday such as Good Friday, unless the market never closes.
    return int(to_come.sum()) <= (0 if len(weekdays) == 7 else 1)
