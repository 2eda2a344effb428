"""Picks the series, groups, target column and dates that the user asked for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from functools import partial

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS, MARKET_COLUMNS, column_name
from bench.core.contract import date_text
from bench.core.errors import InputError, suggestion
from bench.core.specs.datasets import Layout
from bench.core.wording import listed
from bench.data.dataset import LongTable
from bench.data.fetching import absolute, call_plugin
from bench.registry.plugins import Registry

_NAME_HEADERS = ("unique_id", "ticker", "symbol", "code", "series")
_GROUP_HEADERS = ("group", "industry", "category")
_NO_GROUP = ("", "-", "n/a", "#n/a", "nan", "null", "none")


def name_finder(names: Sequence[str]) -> Callable[[str], list[int]]:
    """Gives a name's indices in `names`. Without an exact match, BRK.B finds brk-b and BRK_B."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for code, name in enumerate(names):
        exact.setdefault(name, []).append(code)
        loose.setdefault(_loose(name), []).append(code)
    return lambda name: exact.get(name) or loose.get(_loose(name), [])


def _loose(name: str) -> str:
    return re.sub(r"[\s./_-]+", ".", unicodedata.normalize("NFKC", name).strip().casefold())


def pick_series(name: str, table: LongTable, wanted: Sequence[str]) -> LongTable:
    """The series that `wanted` names, by their own name or their group's."""
    groups = [table.groups.get(each, "") for each in table.names]
    by_name, by_group = name_finder(table.names), name_finder(groups)

    def codes_of(text: str, separators: str = ", ") -> list[int]:
        """A name may hold a separator, so the text is split only if it is no name as a whole."""
        if text and (found := by_name(text) or by_group(text)):
            return found
        if not separators:
            known = listed(sorted(set(groups) - {""}), 12)
            raise InputError(
                f"--series: {name} has no series {text!r}. It has {listed(table.names, 10)}"
                + (f", in the groups {known}." if known else ".")
            )
        parts = filter(None, map(str.strip, text.split(separators[0])))
        return [code for part in parts for code in codes_of(part, separators[1:])]

    if not (chosen := [code for text in wanted for code in codes_of(text)]):
        raise InputError("--series names no series.")
    return table.where(np.isin(table.codes, chosen))


def read_groups(path: str, names: Sequence[str], registry: Registry) -> dict[str, str]:
    """Reads `--groups`: the sector, or other group, of each of the series that the file lists."""
    if not (file := absolute(path)).is_file():
        raise InputError(f"--groups: there is no file {file}.")
    read = partial(registry.hook.bench_read_columns, table=file, layout=Layout(), dates=())
    texts = (*_NAME_HEADERS, *_GROUP_HEADERS)
    frame = call_plugin(f"--groups {file.name}", partial(read, texts=texts)).frame
    # The header counts as a row too, because a list of groups often has none.
    rows = [list(map(_text, row)) for row in (frame.columns, *frame.itertuples(index=False))]
    headers, find = list(map(column_name, rows[0])), name_finder(names)
    matches = Counter(place for row in rows for place, cell in enumerate(row) if find(cell))
    if not matches:
        raise InputError(
            f"--groups: {file.name} names none of the series ({listed(names)}). "
            "It needs a column of their names and a column of groups."
        )
    name_column = max(matches, key=lambda place: (headers[place] in _NAME_HEADERS, matches[place]))
    rows = [row for row in rows if find(row[name_column])]
    group_column = _group_column(file.name, headers, rows, name_column)
    groups: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        if (group := row[group_column]).casefold() in _NO_GROUP:
            continue
        group = spellings.setdefault(group.casefold().rstrip("."), group)
        for name in (names[code] for code in find(row[name_column])):
            if groups.setdefault(name, group) != group:
                both = f"{groups[name]} and {group}"
                raise InputError(f"--groups: {file.name} puts {name} in both {both}. Keep one.")
    return groups


def _text(cell: object) -> str:
    text = f"{cell:.15g}" if isinstance(cell, float) else str(cell)
    return "" if pd.isna(cell) else " ".join(unicodedata.normalize("NFKC", text).split())


def _group_column(file: str, headers: list[str], rows: list[list[str]], name_column: int) -> int:
    """The column with a header for groups, or else the only one besides the names."""
    places = {header: place for place, header in enumerate(headers) if place != name_column}
    if headed := [places[header] for header in _GROUP_HEADERS if header in places]:
        return headed[0]
    others = {place for row in rows for place, cell in enumerate(row) if cell} - {name_column}
    if len(others) != 1 or places.get("name") in others:
        raise InputError(f"--groups: {file} needs a column with the header group or sector.")
    return others.pop()


def filled_columns(table: LongTable) -> list[str]:
    return [name for name, values in table.columns.items() if not np.isnan(values).all()]


def default_target(table: LongTable) -> str | None:
    columns = filled_columns(table)
    if usual := [column for column in DEFAULT_TARGETS if column in columns]:
        return usual[0]
    # A lone column is the target, unless a name such as volume shows that the closes are missing.
    return columns[0] if len(columns) == 1 and columns[0] not in MARKET_COLUMNS else None


def pick_column(name: str, table: LongTable, wanted: str | None) -> str:
    """The standard name of the wanted numeric column, or else of the default target."""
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


def pick_dates(
    name: str, table: LongTable, start: datetime | None, end: datetime | None
) -> LongTable:
    dates, keep = pd.DatetimeIndex(table.dates), np.ones(len(table.dates), bool)
    if start:
        keep &= dates >= start
    if end:  # a date without a time includes all of that day's bars
        keep &= dates < end + timedelta(days=1) if end.time() == time() else dates <= end
    if not keep.any():
        first, last = date_text(dates.min()), date_text(dates.max())
        raise InputError(f"--start and --end leave no rows: {name} runs from {first} to {last}.")
    return table.where(keep)
