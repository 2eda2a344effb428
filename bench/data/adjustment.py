"""Hides later splits and dividends from models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from bench.contract import Floats
from bench.data.dataset import Series
from bench.data.table import Table

_PRICES = ("close", "open", "high", "low")
_CLEAR_EVIDENCE = 0.1  # in log points; a day's move can hide a smaller split


def rebased(series: Series, target: str) -> tuple[Floats, dict[str, Floats], float]:
    """The target and covariates as models see them, and the factor applied to the target.

    Vendors adjust backwards from their last day, so an adjusted price over a raw one reveals every
    later split and dividend. Scaled to equal the raw price on the first row, it shows past ones.
    """
    columns = {**series.covariates, target: series.y}
    later = series.later_splits
    factors = dict.fromkeys(("price", "last", "dividend"), later)
    # Prices share one factor: two taken on different rows would differ by the splits in between.
    for fields, undone in ((_PRICES, later), (("volume",), 1 / later)):
        factors |= dict.fromkeys(fields, undone)
        factors |= dict.fromkeys((f"adj_{f}" for f in fields), undone * _factor(columns, fields))
    columns |= {
        name: columns[name] * by for name, by in factors.items() if name in columns and by != 1
    }
    return columns.pop(target), columns, factors.get(target, 1.0)


def with_later_splits(table: Table, uncut: Table) -> Table:
    """Records the splits that even the plain prices were adjusted for, as in Yahoo's files.

    A raw price moves on the day of a split. If these do not, their level tells of splits to come.
    """
    splits = uncut.columns.get("split")
    closes = [c for c in (*_PRICES, "price", "last", "adj_close") if c in uncut.columns]
    if splits is None or not closes:
        return table
    rows = np.flatnonzero(uncut.continues & (splits[1:] > 0) & (splits[1:] != 1)) + 1
    rows = rows[uncut.dates[rows] != uncut.dates[rows - 1]]  # not twice for a duplicate row
    prices = uncut.columns[closes[0]]
    with np.errstate(all="ignore"):
        moves = np.log(prices[rows] / prices[rows - 1])
        evidence = np.abs(moves + np.log(splits[rows])) - np.abs(moves)
    if evidence[np.isfinite(evidence)].sum() <= _CLEAR_EVIDENCE:
        return table
    starts = dict(zip(table.names, table.dates[table.bounds[:-1]], strict=True))
    later: dict[str, float] = {}
    for row in rows:
        name = uncut.names[uncut.codes[row]]
        if name in starts and uncut.dates[row] > starts[name]:
            later[name] = later.get(name, 1.0) * float(splits[row])
    return replace(table, later_splits=later)


def _factor(columns: dict[str, Floats], fields: Sequence[str]) -> float:
    """Raw over adjusted on the first row that has one of each, of the same field if it can be."""
    found = []
    for raw, field in product(fields, repeat=2):
        if raw in columns and (adjusted := columns.get(f"adj_{field}")) is not None:
            for row in np.flatnonzero((columns[raw] > 0) & (adjusted > 0))[:1]:
                found.append(((row, raw != field), float(columns[raw][row] / adjusted[row])))
    return min(found, key=lambda each: each[0])[1] if found else 1.0
