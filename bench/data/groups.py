"""`--groups`: reads which sector, or other group, each series belongs to."""

import unicodedata
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from bench.core.columns import column_name
from bench.core.errors import InputError
from bench.core.specs.datasets import Layout
from bench.core.wording import counted, listed
from bench.data.fetching import call_plugin
from bench.data.long_table import LongTable
from bench.data.selection import Names
from bench.registry.plugins import Registry

_NAME_HEADERS = ("unique_id", "ticker", "symbol", "code", "series")
_GROUP_HEADERS = ("group", "industry", "category")
_NO_GROUP = ("", "-", "n/a", "#n/a", "nan", "null", "none")

Grid = list[list[str]]


def with_groups(table: LongTable, file: Path, registry: Registry) -> LongTable:
    """The table with the file's groups in place of any that it had."""
    names = Names(table.names)
    grid = _grid(file, registry)
    name_column = _name_column(grid, names)
    if name_column is None:
        raise InputError(
            f"--groups: {file.name} names none of the series ({listed(table.names)}). "
            "It needs a column of their names and a column of groups."
        )
    rows = [row for row in grid if names.find(row[name_column])]
    group_column = _group_column(file, grid, rows, name_column)
    groups: list[str | None] = [None] * len(table.names)
    spellings: dict[str, str] = {}
    for row in rows:
        group = row[group_column]
        if group.casefold() in _NO_GROUP:
            continue
        group = spellings.setdefault(group.casefold().rstrip("."), group)
        for code in names.find(row[name_column]):
            if groups[code] not in (None, group):
                raise InputError(
                    f"--groups: {file.name} puts {table.names[code]} in both {groups[code]} "
                    f"and {group}. Keep one."
                )
            groups[code] = group
    return replace(table, groups=groups)


def group_notes(table: LongTable) -> list[str]:
    lacking = [name for name, group in zip(table.names, table.groups, strict=True) if not group]
    if not 0 < len(lacking) < len(table.names):
        return []
    return [f"No group for {counted(len(lacking), 'series', 'series')}: {listed(lacking)}."]


def _grid(file: Path, registry: Registry) -> Grid:
    """The file's cells as text. The header is a row too, as a list of groups often has none."""
    if not file.is_file():
        raise InputError(f"--groups: there is no file {file}.")
    texts = (*_NAME_HEADERS, *_GROUP_HEADERS)
    read = registry.hook.bench_read_columns
    frame = call_plugin(
        f"--groups {file.name}", partial(read, table=file, layout=Layout(), dates=(), texts=texts)
    ).frame
    rows = [frame.columns, *frame.itertuples(index=False)]
    return [[_cell(value) for value in row] for row in rows]


def _cell(value: object) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return "" if pd.isna(value) else " ".join(unicodedata.normalize("NFKC", text).split())


def _name_column(grid: Grid, names: Names) -> int | None:
    """Of the columns that hold series' names, the one headed so, or else the one with most."""
    counts = Counter(place for row in grid for place, cell in enumerate(row) if names.find(cell))
    headed = [place for place in counts if column_name(grid[0][place]) in _NAME_HEADERS]
    return max(headed or counts, key=counts.__getitem__, default=None)


def _group_column(file: Path, grid: Grid, rows: Grid, name_column: int) -> int:
    header = {column_name(cell): place for place, cell in enumerate(grid[0])}
    for wanted in _GROUP_HEADERS:
        if header.get(wanted, name_column) != name_column:
            return header[wanted]
    others = {place for row in rows for place, cell in enumerate(row) if cell} - {name_column}
    if len(others) != 1 or header.get("name") in others:
        raise InputError(
            f"--groups: cannot tell which column of {file.name} holds the groups. "
            "Head it group or sector."
        )
    return others.pop()
