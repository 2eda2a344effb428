"""Finds the columns that seem to hold the target's future."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.core.contract import Floats
from bench.data.dataset import Mask
from bench.data.known import correlation

_MOST_ROWS = 4000
_WIDEST_REACH = 130  # rows on either side, which covers an average centred in a year of days
_ROWS_PER_REACH = 10
_MOST_LEFT, _ROUNDING = 0.25, 0.005  # shares of the deviation of a column's changes
_LATER_OVER_LEFT = 2


def leading_columns(y: Floats, columns: Mapping[str, Floats]) -> list[str]:
    """Those whose change goes with the target's next, as when their market closes later."""

    def leads(values: Floats) -> bool:
        changes, moves = np.diff(values), np.diff(y)
        noise = 5 / np.sqrt(max(1, np.isfinite(changes).sum()))
        ahead, together = correlation(changes[:-1], moves[1:]), correlation(changes, moves)
        return bool(abs(ahead) > max(0.2, noise, abs(together)))

    return [name for name, values in columns.items() if leads(values)]


def computed_from_later_rows(y: Floats, columns: Mapping[str, Floats]) -> list[str]:
    """Those that the target's moves explain almost wholly, but only with the later ones.

    A centred average is one, as is the target's distance from it. A true predictor of a market
    explains little of its moves, and so does not pass for one.
    """
    y = y[-_MOST_ROWS:]
    if not columns or len(y) <= _ROWS_PER_REACH**2:
        return []
    table = np.column_stack([each[-_MOST_ROWS:] for each in columns.values()])
    found = _needs_later_moves(np.diff(y), np.diff(table, axis=0))
    if (y > 0).all():
        with np.errstate(all="ignore"):
            logs = np.where((table <= 0).any(axis=0), table, np.log(table))
        found |= _needs_later_moves(np.diff(np.log(y)), np.diff(logs, axis=0))
    return [name for name, is_found in zip(columns, found, strict=True) if is_found]


def _needs_later_moves(moves: Floats, changes: Floats) -> Mask:
    """Regresses each column of `changes` on the moves before, in and after its row."""
    reach = min(_WIDEST_REACH, len(moves) // _ROWS_PER_REACH)
    around = sliding_window_view(moves, 2 * reach + 1)
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(around)), around]))
    if np.abs(triangle.diagonal()[1:]).min() < 1e-3 * np.linalg.norm(moves):
        return np.zeros(changes.shape[1], bool)  # the target's past determines its future
    changes = np.nan_to_num(changes[reach:-reach])
    loadings = basis.T @ changes
    left, later = changes - basis @ loadings, basis[:, -reach:] @ loadings[-reach:]
    # By medians, or a crash that happens to follow one odd value would seem to explain it.
    usual_left, usual_later = (np.median(np.abs(each), axis=0) for each in (left, later))
    size = changes.std(axis=0)
    is_needed = usual_later > np.maximum(_LATER_OVER_LEFT * usual_left, _ROUNDING * size)
    return is_needed & (left.std(axis=0) < _MOST_LEFT * size)
