"""Builds a LongTable from a plugin's DataFrame, and removes or refuses what a backtest cannot use.

Some numbers are not what they seem: missing-value codes, zero prices, and CRSP's minus signs.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from bench.core.columns import PRICE_COLUMNS, column_name
from bench.core.contract import Floats, Kind, Rows
from bench.core.errors import InputError
from bench.core.wording import counted, listed
from bench.data.dataset import Dates, LongTable, Mask
from bench.data.kinds import kind_of

_KEYS = ("unique_id", "ds", "group")
# The missing-value codes of CRSP, of Kenneth French's library, and of statistical packages.
_CODES = (-44, -55, -66, -77, -88, *(end - 10**n for n in range(2, 10) for end in (1, 0.1, 0.01)))
_NAMED_PRICES = (*PRICE_COLUMNS, "price", "last", "prc")
_CLEARLY_BELOW = 1.25  # times the lowest real value
_NEARBY_ROWS = 10
_STEPS_FROM_ZERO = 10  # an interest rate that really reaches zero comes from nearer than this
_SMALL_MOVE = 0.1  # in log points from one row to the next


def tidy(name: str, frame: pd.DataFrame) -> LongTable:
    """The frame's rows, sorted, with its numeric columns as floats under their standard names."""
    columns: dict[str, pd.Series] = {}
    for header, values in frame.items():
        if (column := column_name(header)) in columns:
            raise InputError(f"{name} has two columns that both mean {column!r}. Keep one.")
        columns[column] = values
    if frame.empty:
        raise InputError(f"{name} has no rows.")
    dates = _dates(name, columns.get("ds"))
    codes, names = np.zeros(len(frame), np.int64), [name]
    if "unique_id" in columns:
        codes, found = pd.factorize(columns["unique_id"])  # -1 for a row without a name
        places, merged = pd.factorize(found.astype(str).str.normalize("NFC"), sort=True)
        codes, names = np.append(places, -1)[codes], list(merged)
    for what, missing in (("date", np.isnat(dates)), ("series name", codes < 0)):
        if missing.any():
            raise InputError(f"Row {missing.argmax() + 1:,} of {name} has no {what}.")
    order = _order(codes, dates)
    numbers, groups = {}, {}
    for column in (column for column in columns if column not in _KEYS):
        if (values := columns[column].infer_objects(copy=False)).dtype.kind in "fiub":
            numbers[column] = values.to_numpy("float64", na_value=np.nan)[order]
    if "group" in columns:
        firsts = np.arange(len(frame))[order][np.searchsorted(codes[order], range(len(names)))]
        groups = columns["group"].iloc[firsts].set_axis(names).dropna().map(str).to_dict()
    return LongTable(names, codes[order], dates[order], numbers, groups)


def _dates(name: str, column: pd.Series | None) -> Dates:
    with suppress(ValueError, AttributeError):
        if column is not None and not pd.api.types.is_numeric_dtype(column):
            dates = pd.to_datetime(column, format="ISO8601", cache=False)
            return dates.dt.tz_localize(None).dt.as_unit("ns").to_numpy()
    raise InputError(f"{name} needs a column 'ds' that holds dates, or text in ISO form.")


def _order(codes: Rows, dates: Dates) -> Rows | slice:
    """Most tables come with their dates ascending, and need no sort or only a cheap one."""
    rows = slice(None) if (np.diff(codes) >= 0).all() else np.argsort(codes, kind="stable")
    is_sorted = (dates[rows][1:] >= dates[rows][:-1]) | (np.diff(codes[rows]) > 0)
    return rows if is_sorted.all() else np.lexsort((dates, codes))


def usable_rows(
    name: str, table: LongTable, target: str, kind: Kind | None = None
) -> tuple[LongTable, list[str]]:
    """Leaves out duplicates and rows without a target, and says so. Nothing is ever filled in."""
    notes = []

    def repair(find: Callable[[LongTable, str], Mask], note: str, negate: bool = False) -> None:
        """Makes the values that `find` marks in any column missing, or changes their sign."""
        nonlocal table
        counts = []
        for column, values in table.columns.items():
            if (rows := find(table, column)).any():
                repaired = np.where(rows, -values if negate else np.nan, values)
                table = table.with_columns({column: repaired})
                counts.append(f"{column} ({counted(rows.sum(), 'row')})")
        if counts:
            notes.append(note.format(listed(counts)))

    repair(_missing_codes, "Codes such as -99.99 in {} count as missing.")
    if kind in (None, "price"):
        note = "Negative prices of {} count as positive: CRSP marks a bid-ask midpoint that way."
        repair(_midpoints, note, negate=True)
        note = "Zeros of {} count as missing. If they are real, give --kind level."
        repair(partial(_false_zeros, target=target, kind=kind), note)
    if (missing := np.isnan(table.columns[target])).all():
        raise InputError(f"{name} has no value in its column {target!r}.")
    if missing.any():
        names, table = table.names, table.where(~missing)
        emptied = sorted(set(names) - set(table.names))
        also = f", and with them all of {listed(emptied)}" if emptied else ""
        notes.append(f"Left out {counted(missing.sum(), 'row')} with a missing {target}{also}.")
    if (infinite := np.isinf(table.columns[target])).any():
        row = table.row_text(infinite.argmax())
        raise InputError(f"{row} has an infinite {target}. Correct that row.")
    if len(duplicates := _duplicates(table)):
        notes.append(f"Left out {counted(len(duplicates), 'exact duplicate row')}.")
        table = table.where(np.bincount(duplicates, minlength=len(table.dates)) == 0)
    note = "Infinite values of {} count as missing."
    repair(lambda table, column: np.isinf(table.columns[column]), note)
    return table, notes


def _duplicates(table: LongTable) -> Rows:
    """The rows that repeat the one before. Two different rows for one date are refused."""
    rows = np.flatnonzero(table.continues & (table.dates[1:] == table.dates[:-1])) + 1
    for column, values in table.columns.items():
        one, other = values[rows - 1], values[rows]
        if (differ := (one != other) & ~(np.isnan(one) & np.isnan(other))).any():
            first = differ.argmax()
            raise InputError(
                f"{table.row_text(rows[first])} has rows that differ: {column} is "
                f"{one[first]:.15g} and {other[first]:.15g}. Keep one, or, if the rows belong to "
                "several series, name the column that says which with --series-column."
            )
    return rows


def _missing_codes(table: LongTable, column: str) -> Mask:
    """A code lies well below all of its series' real values, which a real -99 does not."""
    values = table.columns[column]
    is_code = (values <= max(_CODES)) & (values >= min(_CODES) - 1)
    is_code[is_code] = np.isin(values[is_code].astype("f4"), np.array(_CODES, "f4"))
    for rows in (table.rows[code] for code in np.unique(table.codes[is_code])):
        real = values[rows][~is_code[rows] & np.isfinite(values[rows])]
        step = np.abs(np.diff(real)).mean() if len(real) > 1 else 0
        lowest = real.min(initial=0)
        is_code[rows] &= values[rows] < min(lowest - step, _CLEARLY_BELOW * lowest)
    return is_code


def _midpoints(table: LongTable, column: str) -> Mask:
    """A marked price changes sign while its size moves little. A real value passes through zero."""
    values = table.columns[column]
    negative = values < 0
    if column == "prc" or not negative.any():
        return negative
    known = np.isfinite(values) & (values != 0)
    values, codes = values[known], table.codes[known]
    continues, sizes = np.diff(codes) == 0, np.log(np.abs(values))
    flips = continues & np.diff(values > 0)
    if flips.sum() < 2:  # one may be a break in the series
        return np.zeros_like(negative)
    nearby = np.convolve(flips, np.ones(2 * _NEARBY_ROWS + 1))[_NEARBY_ROWS:-_NEARBY_ROWS] > 0
    moves = np.abs(np.diff(sizes))
    is_steady = max(moves[nearby & continues].mean(), np.median(moves[flips])) < _SMALL_MOVE
    return negative & bool(is_steady and np.ptp(sizes) > 0 and kind_of(sizes) == "level")


def _false_zeros(table: LongTable, column: str, target: str, kind: Kind | None) -> Mask:
    """Vendors write 0 for a price that they lack. A spread, a rate or a count can really be 0."""
    values = table.columns[column]
    is_price = column in _NAMED_PRICES or (column == target and kind == "price")
    is_zero = (values == 0) & (is_price or column == target)
    for rows in (table.rows[code] for code in np.unique(table.codes[is_zero])):
        if (values[rows] < 0).any():
            is_zero[rows] = False
        elif not is_price:
            is_zero[rows] &= _is_far_from_zero(values[rows])
    return is_zero


def _is_far_from_zero(values: Floats) -> Mask:
    """For each row, whether the positive value before it is many usual steps above zero."""
    places = np.flatnonzero(values > 0)
    real = values[places]
    if len(real) < 2 or kind_of(real) == "stationary":
        return np.zeros(len(values), bool)
    before = np.maximum(places.searchsorted(np.arange(len(values))) - 1, 0)
    first, last = (np.clip(before + side * _NEARBY_ROWS, 0, len(real) - 1) for side in (-1, 1))
    # A policy rate stands still between its steps, so only the rows that move count.
    steps = np.abs(np.diff(real, prepend=real[0]))
    distance, moves = (each.cumsum()[last] - each.cumsum()[first] for each in (steps, steps > 0))
    return real[before] * moves > _STEPS_FROM_ZERO * distance
