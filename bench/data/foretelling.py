"""Finds the columns that seem to hold the target's future."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.contract import Floats
from bench.data.known import correlation

_MOST_ROWS = 4000
_WIDEST_REACH = 130  # rows on either side, which covers an average centred in a year of days
_ROWS_PER_REACH = 10
_EXPLAINED, _BY_LATER_MOVES = 0.9, 0.05  # shares of the variance of a column's changes


def leading_columns(y: Floats, columns: Mapping[str, Floats]) -> list[str]:
    """Those whose change goes with the target's next, as when their market closes later."""

    def leads(values: Floats) -> bool:
        changes, moves = np.diff(values), np.diff(y)
        noise = 5 / np.sqrt(max(1, np.isfinite(changes).sum()))
        ahead, together = correlation(changes[:-1], moves[1:]), correlation(changes, moves)
        return bool(abs(ahead) > max(0.2, noise, abs(together)))

    return [name for name, values in columns.items() if leads(values)]


def computed_from_later_rows(y: Floats, columns: Mapping[str, Floats]) -> list[str]:
    """Those that the target's earlier and later moves explain almost wholly, as a centred average.

    A true predictor of a market explains little of its moves, and so does not pass for one.
    """
    moves = np.diff(y[-_MOST_ROWS:])
    reach = min(_WIDEST_REACH, len(moves) // _ROWS_PER_REACH)
    if not columns or reach < _ROWS_PER_REACH:
        return []
    around = sliding_window_view(moves, 2 * reach + 1)  # earlier moves, this one, later ones
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(around)), around]))
    if np.abs(triangle.diagonal()[1:]).min() < 1e-3 * np.linalg.norm(moves):
        return []  # the target's past determines its future, and so any column's
    changes = np.column_stack([np.diff(each[-_MOST_ROWS:]) for each in columns.values()])
    changes = np.nan_to_num(changes[reach:-reach])
    with np.errstate(all="ignore"):
        shares = (basis.T @ changes)[1:] ** 2 / (len(changes) * changes.var(axis=0))
    found = (shares.sum(axis=0) > _EXPLAINED) & (shares[-reach:].sum(axis=0) > _BY_LATER_MOVES)
    return [name for name, is_found in zip(columns, found, strict=True) if is_found]
