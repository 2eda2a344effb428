"""Keeps splits from looking like price moves, and hides later splits and dividends from models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from bench.core.contract import Floats, Rows
from bench.data.dataset import LongTable, Series

_PRICES = ("close", "open", "high", "low")
_RAW_PRICES = (*_PRICES, "price", "last")
_CLEAR_EVIDENCE = 0.1  # in log points; a day's move can hide a smaller split


def rebased(series: Series, target: str) -> tuple[Floats, dict[str, Floats], float]:
    """The target and covariates as models see them, and the factor applied to the target.

    Vendors adjust backwards from their last day, so the ratio of adjusted to raw prices reveals
    later splits and dividends. Scaled so that it starts at 1, it reveals only past ones.
    """
    columns = dict(series.covariates)
    has_adjusted_bars = any(f"adj_{field}" in columns for field in ("open", "high", "low"))
    if series.covariate_shares is not None and not has_adjusted_bars:
        columns = restated(columns, target, series.covariate_shares)
    columns[target] = series.y
    later = series.later_splits
    factors = dict.fromkeys(("price", "last", "dividend"), later)
    # Prices share one factor: two taken on different rows would differ by the splits in between.
    for fields, undone in ((_PRICES, later), (("volume",), 1 / later)):
        factors |= dict.fromkeys(fields, undone)
        factors |= dict.fromkeys((f"adj_{f}" for f in fields), undone * _ratio(columns, fields))
    columns |= {
        name: columns[name] * by for name, by in factors.items() if name in columns and by != 1
    }
    return columns.pop(target), columns, factors.get(target, 1.0)


def with_splits(table: LongTable, uncut: LongTable, target: str) -> LongTable:
    """Applies the splits that the source lists, including those after `--end` in `uncut`.

    A raw price jumps at a split, so a raw target is restated per share as of its first row. If even
    the plain prices are adjusted, as in Yahoo's files, `rebased` undoes that with `later_splits`.
    """
    if (splits := uncut.columns.get("split")) is None:
        return table
    rows = np.flatnonzero(uncut.continues & (splits[1:] > 0) & (splits[1:] != 1)) + 1
    rows = rows[uncut.dates[rows] != uncut.dates[rows - 1]]  # not twice for a duplicate row
    plain = next((c for c in (*_RAW_PRICES, "adj_close") if c in uncut.columns), target)
    is_raw = target in (*_RAW_PRICES, plain) and (table.columns[target] > 0).all()
    rows_of = dict(zip(table.names, table.rows, strict=True))
    later: dict[str, float] = {}
    shares = np.ones(len(table.dates))
    for row, evidence in zip(rows, _adjustment_evidence(uncut, plain, rows), strict=True):
        own = rows_of.get(name := uncut.names[uncut.codes[row]], slice(0))
        if not (since := table.dates[own].searchsorted(uncut.dates[row])):
            continue  # the table has no row from before this split
        if evidence > _CLEAR_EVIDENCE:
            later[name] = later.get(name, 1.0) * float(splits[row])
        elif evidence < 0:
            shares[own][since:] *= splits[row]
    table = replace(table, later_splits=later)
    if (shares == 1).all():
        return table
    if not is_raw:
        return replace(table, marks={"covariate_shares": shares})
    return replace(table, columns=restated(table.columns, target, shares), marks={"shares": shares})


def restated(columns: Mapping[str, Floats], target: str, shares: Floats) -> dict[str, Floats]:
    """Multiplies prices and dividends by `shares`, and divides the volume by it."""
    factors = dict.fromkeys((*_RAW_PRICES, "dividend", target), shares) | {"volume": 1 / shares}
    return {name: values * factors.get(name, 1.0) for name, values in columns.items()}


def _adjustment_evidence(table: LongTable, column: str, rows: Rows) -> Floats:
    """For each split: above zero if its series' prices are adjusted already, below if they are raw.

    A series whose own splits are too small to tell is judged by those of the whole panel.
    """
    known = np.flatnonzero(np.abs(table.columns[column]) > 0)
    if not len(known):
        return np.zeros(len(rows))
    after = known.searchsorted(rows)
    before, after = (known[np.clip(place, 0, len(known) - 1)] for place in (after - 1, after))
    moves = np.log(np.abs(table.columns[column][after] / table.columns[column][before]))
    evidence = np.abs(moves + np.log(table.columns["split"][rows])) - np.abs(moves)
    evidence[(table.codes[before] != table.codes[after]) | (before == after)] = 0
    own = np.bincount(table.codes[rows], evidence)[table.codes[rows]]
    return np.where(np.abs(own) > _CLEAR_EVIDENCE, own, evidence.sum())


def _ratio(columns: dict[str, Floats], fields: Sequence[str]) -> float:
    """The ratio of raw to adjusted on the first row that has both, of one field if possible."""
    found = []
    for raw, field in product(fields, repeat=2):
        if raw in columns and (adjusted := columns.get(f"adj_{field}")) is not None:
            for row in np.flatnonzero((columns[raw] > 0) & (adjusted > 0))[:1]:
                found.append(((row, raw != field), float(columns[raw][row] / adjusted[row])))
    return min(found, key=lambda each: each[0])[1] if found else 1.0
