"""Finds the columns that would leak the target's future to a model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from bench.core.columns import DEFAULT_TARGETS, MARKET_COLUMNS
from bench.core.contract import Floats
from bench.core.errors import InputError
from bench.data.dataset import LongTable, Mask
from bench.data.selection import pick_column

_MARKET = (*MARKET_COLUMNS, *DEFAULT_TARGETS, "change", "change_pct", "return", "returns", "vwap")
_COPY_ROWS, _MAX_SHIFT = 5000, 5
_COPY = 1 - 1e-5  # a rounded copy exceeds this correlation, and no real cause does
_REGRESSION_ROWS = 4000
_MAX_REACH = 130  # rows on either side, which covers an average centred in a year of days
_ROWS_PER_REACH = 10
_MAX_RESIDUAL, _ROUNDING = 0.25, 0.005  # as shares of the standard deviation of a column's changes
_LATER_OVER_RESIDUAL = 2


def require_knowable(
    table: LongTable, target: str, known: list[str], market: list[str], hindsight: list[str]
) -> None:
    """Refuses a `--known` column that gives the answer away. `market` are joined market columns."""
    for name in known:
        pick_column("--known: the data", table, name)  # refuses a column that is not there
        if name == target:
            reason = "it is the target"
        elif name in _MARKET or name in market:
            reason = "it is market data"
        elif original := _original(table, table.columns[name], target):
            reason = f"it is a copy of {original}, or of its changes, perhaps scaled or shifted"
        elif name in hindsight:
            reason = "it is computed from the target's later rows"
        else:
            continue
        raise InputError(
            f"--known: {name} cannot be known in advance, as {reason}. "
            "Leave it out of --known; models still see its past."
        )


def _original(table: LongTable, values: Floats, target: str) -> str | None:
    """The target or market column of which `values` are a copy, if any."""
    if _absolute_correlation(values, table.columns[target]) > _COPY:
        return target
    values = values[table.longest][-_COPY_ROWS:]
    for column in dict.fromkeys([target, *(c for c in table.columns if c in _MARKET)]):
        own = pd.Series(table.columns[column][table.longest][-_COPY_ROWS:])
        change, ratio = own.diff(), own / own.shift()
        with np.errstate(all="ignore"):
            forms = own, np.log(own), change, ratio, np.log(ratio), np.heaviside(change, 0)
        shifts = range(-_MAX_SHIFT, _MAX_SHIFT + 1) if column == target else [0]
        copies = (form.shift(shift).to_numpy() for form in forms for shift in shifts)
        if any(_absolute_correlation(values, copy) > _COPY for copy in copies):
            return column
    return None


def _absolute_correlation(one: Floats, other: Floats) -> float:
    """Uses the rows that both have, and is 0 if they are too few or constant."""
    both = np.isfinite(one) & np.isfinite(other)
    one, other = one[both], other[both]
    if len(one) < 10 or not np.ptp(one) or not np.ptp(other):
        return 0.0
    return abs(float(np.corrcoef(one, other)[0, 1]))


def is_leading(y: Floats, values: Floats) -> bool:
    """Whether a column's change predicts the target's next, as when its market closes later."""
    changes, moves = np.diff(values), np.diff(y)
    noise = 5 / np.sqrt(max(1, np.isfinite(changes).sum()))
    together = _absolute_correlation(changes, moves)
    return _absolute_correlation(changes[:-1], moves[1:]) > max(0.2, noise, together)


def computed_from_later_rows(y: Floats, columns: Mapping[str, Floats]) -> list[str]:
    """The columns that the target's moves explain almost wholly, but only with its later moves.

    A centred average is one, as is the target's distance from it. A true predictor of a market
    explains little of its moves, and so is not mistaken for one.
    """
    y = y[-_REGRESSION_ROWS:]
    if not columns or len(y) <= _ROWS_PER_REACH**2:
        return []
    table = np.column_stack([each[-_REGRESSION_ROWS:] for each in columns.values()])
    found = _needs_later_moves(np.diff(y), np.diff(table, axis=0))
    if (y > 0).all():
        with np.errstate(all="ignore"):
            logs = np.where((table <= 0).any(axis=0), table, np.log(table))
        found |= _needs_later_moves(np.diff(np.log(y)), np.diff(logs, axis=0))
    return [name for name, is_found in zip(columns, found, strict=True) if is_found]


def _needs_later_moves(moves: Floats, changes: Floats) -> Mask:
    """Regresses each column of `changes` on the moves before, in and after its row."""
    reach = min(_MAX_REACH, len(moves) // _ROWS_PER_REACH)
    around = sliding_window_view(moves, 2 * reach + 1)
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(around)), around]))
    if np.abs(triangle.diagonal()[1:]).min() < 1e-3 * np.linalg.norm(moves):
        return np.zeros(changes.shape[1], bool)  # the target's past determines its future
    changes = np.nan_to_num(changes[reach:-reach])
    loadings = basis.T @ changes
    residuals, later = changes - basis @ loadings, basis[:, -reach:] @ loadings[-reach:]
    # Medians, or else a crash that happens to follow one odd value would seem to explain it.
    usual_residual, usual_later = (np.median(np.abs(each), axis=0) for each in (residuals, later))
    size = changes.std(axis=0)
    is_needed = usual_later > np.maximum(_LATER_OVER_RESIDUAL * usual_residual, _ROUNDING * size)
    return is_needed & (residuals.std(axis=0) < _MAX_RESIDUAL * size)
