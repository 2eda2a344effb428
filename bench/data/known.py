"""The columns that are known in advance: the calendar's, and those that `--known` declares."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS, MARKET_COLUMNS, column_name
from bench.core.contract import Floats
from bench.core.errors import InputError, suggestion
from bench.data.frequency import Frequency
from bench.data.long_table import LongTable

CALENDAR_NAMES = ("calendar", *(f"calendar_{part}" for part in ("month", "day", "weekday", "hour")))
_MARKET = (*MARKET_COLUMNS, *DEFAULT_TARGETS, "change", "change_pct", "return", "returns", "vwap")
_SHIFTS = (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5)
_SAMPLE = 5000
_COPY = 1 - 1e-5  # a correlation that rounding leaves, and that no real cause reaches


def calendar_columns(dates: pd.DatetimeIndex, frequency: Frequency) -> dict[str, Floats]:
    """What `--covariates calendar` adds. Dates past the data's end may be given too."""
    parts = {"month": dates.month}
    if frequency.gap_days < 1.5:
        parts |= {"day": dates.day, "weekday": dates.dayofweek}
    if frequency.name == "intraday":
        parts["hour"] = dates.hour + dates.minute / 60
    return {f"calendar_{name}": values.to_numpy("float64") for name, values in parts.items()}


def known_names(declared: Sequence[str]) -> list[str]:
    names = (column_name(name) for text in declared for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))


def require_knowable(
    table: LongTable,
    target: str,
    known: Sequence[str],
    quoted: Collection[str],
    hindsight: Collection[str],
) -> None:
    """Refuses what would hand models the answer. `quoted` are joined columns of market data."""
    for name in known:
        if name not in table.columns:
            raise InputError(
                f"--known: there is no numeric column {name!r}.{suggestion(name, table.columns)} "
                f"The columns are: {', '.join(list(table.columns)[:30])}."
            )
        if name == target:
            reason = "it is the target"
        elif name in _MARKET or name in quoted:
            reason = "it is market data"
        elif original := _original(table, name, target):
            reason = f"it is a copy of {original}, or of its changes, perhaps scaled or shifted"
        elif name in hindsight:
            reason = "it is computed from the target's later rows"
        else:
            continue
        raise InputError(
            f"--known: {name} cannot be known in advance, as {reason}. "
            "Leave it out of --known; models still see its past."
        )


def _original(table: LongTable, name: str, target: str) -> str | None:
    """The target or market column that `name` repeats, if any."""
    suspect = table.columns[name]
    if _is_copy(suspect, table.columns[target]):
        return target
    rows = np.arange(table.longest.start, table.longest.stop)[-_SAMPLE:]
    for column in dict.fromkeys([target, *(c for c in table.columns if c in _MARKET)]):
        for form in _forms(table.columns[column][rows]):
            for shift in _SHIFTS if column == target else (0,):
                if _is_copy(suspect[rows], pd.Series(form).shift(shift).to_numpy()):
                    return column
    return None


def _forms(values: Floats) -> Iterator[Floats]:
    before = np.concatenate([[np.nan], values[:-1]])
    with np.errstate(all="ignore"):
        forms = values, np.log(values), values - before, values / before, np.log(values / before)
    yield from forms
    yield np.where(np.isnan(before), np.nan, values > before)


def _is_copy(one: Floats, other: Floats) -> bool:
    return abs(correlation(one, other)) > _COPY


def correlation(one: Floats, other: Floats) -> float:
    """Over the rows that both have, and 0 where there is too little to tell."""
    both = np.isfinite(one) & np.isfinite(other)
    one, other = one[both], other[both]
    if len(one) < 10 or not np.ptp(one) or not np.ptp(other):
        return 0.0
    return float(np.corrcoef(one, other)[0, 1])
