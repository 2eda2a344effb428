"""Turns a plugin's DataFrame into a LongTable, refusing what would make a backtest wrong."""

from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS, MARKET_COLUMNS, column_name
from bench.core.contract import Kind, Rows, date_text
from bench.core.errors import InputError, suggestion
from bench.core.wording import counted, listed
from bench.data.long_table import Dates, LongTable
from bench.data.non_prices import without_non_prices

_KEYS = ("unique_id", "ds", "group")


def tidy(name: str, frame: pd.DataFrame) -> LongTable:
    """The frame's rows in order, with its numeric columns as floats under their usual names."""
    columns: dict[str, pd.Series] = {}
    for header, values in frame.items():
        if columns.setdefault(column_name(header), values) is not values:
            raise InputError(
                f"{name} has two columns that both mean {column_name(header)!r}. Keep one."
            )
    if "ds" not in columns:
        raise InputError(f"{name} has no column 'ds' of dates.")
    if frame.empty:
        raise InputError(f"{name} has no rows.")
    dates = _dates(name, columns["ds"])
    codes, names = _codes(name, columns.get("unique_id"), len(frame))
    for what, missing in (("date", np.isnat(dates)), ("series name", codes < 0)):
        if missing.any():
            raise InputError(f"Row {missing.argmax() + 1:,} of {name} has no {what}.")
    order = _order(codes, dates)
    numbers = {}
    for column, values in columns.items():
        values = values.infer_objects() if values.dtype == object else values
        if column not in _KEYS and values.dtype.kind in "fiub":
            numbers[column] = values.to_numpy("float64", na_value=np.nan)[order]
    groups: list[str | None] = [None] * len(names)
    if "group" in columns:
        firsts = np.arange(len(frame))[order][np.searchsorted(codes[order], range(len(names)))]
        groups = [None if pd.isna(group) else str(group) for group in columns["group"].iloc[firsts]]
    return LongTable(names, groups, codes[order], dates[order], numbers)


def _dates(name: str, column: pd.Series) -> Dates:
    if pd.api.types.is_numeric_dtype(column):
        raise InputError(f"The column 'ds' of {name} holds numbers; it must hold dates.")
    try:
        dates = pd.to_datetime(column, format="ISO8601", cache=False)
        return dates.dt.tz_localize(None).dt.as_unit("ns").to_numpy()
    except (ValueError, AttributeError):
        raise InputError(
            f"The column 'ds' of {name} must hold dates, or text in ISO form."
        ) from None


def _codes(name: str, column: pd.Series | None, rows: int) -> tuple[Rows, list[str]]:
    """Each row's place among the sorted names; -1 if it has none."""
    if column is None:
        return np.zeros(rows, np.int64), [name]
    codes, found = pd.factorize(column)
    places, names = pd.factorize(found.astype(str).str.normalize("NFC"), sort=True)
    return np.append(places, -1)[codes], list(names)


def _order(codes: Rows, dates: Dates) -> Rows | slice:
    """Most tables come with their dates ascending, and need no sort or only a cheap one."""

    def ascend(rows: Rows | slice) -> bool:
        return bool(((dates[rows][1:] >= dates[rows][:-1]) | (np.diff(codes[rows]) > 0)).all())

    by_series = slice(None) if (np.diff(codes) >= 0).all() else np.argsort(codes, kind="stable")
    return by_series if ascend(by_series) else np.lexsort((dates, codes))


def filled_columns(table: LongTable) -> list[str]:
    return [name for name, values in table.columns.items() if not np.isnan(values).all()]


def default_target(table: LongTable) -> str | None:
    columns = filled_columns(table)
    if usual := [column for column in DEFAULT_TARGETS if column in columns]:
        return usual[0]
    # A lone column is the target, unless its name shows that the closes are what is missing.
    return columns[0] if len(columns) == 1 and columns[0] not in MARKET_COLUMNS else None


def pick_target(name: str, table: LongTable, wanted: str | None) -> str:
    target = column_name(wanted) if wanted else default_target(table)
    if target is not None and target in table.columns:
        return target
    if not (filled := filled_columns(table)):
        raise InputError(f"{name} has no column with numbers in it.")
    listing = f"Its columns with numbers are: {', '.join(filled[:30])}."
    if wanted:
        hint = suggestion(wanted, table.columns)
        raise InputError(f"{name} has no numeric column {wanted!r}.{hint} {listing}")
    raise InputError(
        f"{name} has no close or y column with values. Name one with --target or, if each column "
        f"is a series, give --series-column headers. {listing}"
    )


def cut(name: str, table: LongTable, start: datetime | None, end: datetime | None) -> LongTable:
    dates = pd.DatetimeIndex(table.dates)
    keep = np.ones(len(dates), bool)
    if start:
        keep &= dates >= start
    if end:  # a bare date includes all of that day's bars
        keep &= dates < end + timedelta(days=1) if end.time() == time() else dates <= end
    if not keep.any():
        raise InputError(
            f"--start and --end leave no rows: {name} runs from "
            f"{date_text(dates.min())} to {date_text(dates.max())}."
        )
    return table.where(keep)


def usable_rows(
    name: str, table: LongTable, target: str, kind: Kind | None = None
) -> tuple[LongTable, list[str]]:
    """Leaves out rows without a target, and exact repeats. Nothing is ever filled in."""
    table, notes = without_non_prices(table, target, kind)
    if (missing := np.isnan(table.columns[target])).all():
        raise InputError(f"{name} has no value in its column {target!r}.")
    if missing.any():
        names, table = table.names, table.where(~missing)
        emptied = sorted(set(names) - set(table.names))
        notes.append(
            f"Left out {counted(int(missing.sum()), 'row')} with a missing {target}"
            + (f", and with them all of {listed(emptied)}." if emptied else ".")
        )
    if (infinite := np.isinf(table.columns[target])).any():
        raise InputError(
            f"{table.place(infinite.argmax())} has an infinite {target}. Mend that row."
        )
    if len(repeats := _repeats(table)):
        notes.append(f"Left out {counted(len(repeats), 'exact duplicate row')}.")
        table = table.where(np.bincount(repeats, minlength=len(table.dates)) == 0)
    if infinite_in := [name for name, values in table.columns.items() if np.isinf(values).any()]:
        notes.append(f"Infinite values of {listed(infinite_in)} count as missing.")
        columns = table.columns
        table = table.with_columns(
            {name: np.where(np.isinf(columns[name]), np.nan, columns[name]) for name in infinite_in}
        )
    return table, notes


def _repeats(table: LongTable) -> Rows:
    """The rows that repeat the one before. Two different rows for one date are refused."""
    rows = np.flatnonzero(table.continues & (table.dates[1:] == table.dates[:-1])) + 1
    for column, values in table.columns.items():
        one, other = values[rows - 1], values[rows]
        if (differ := (one != other) & ~(np.isnan(one) & np.isnan(other))).any():
            first = differ.argmax()
            raise InputError(
                f"{table.place(rows[first])} has rows that differ: {column} is {one[first]:.15g} "
                f"and {other[first]:.15g}. Keep one, or, if the rows belong to several series, "
                "name the column that says which with --series-column."
            )
    return rows
