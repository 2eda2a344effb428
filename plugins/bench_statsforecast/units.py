"""The library's tolerances are absolute, so its fits go wrong unnoticed on very small values."""

import numpy as np

import bench

_LARGEST_MOVE = 1e6
_SAFE_MOVE = 16.0


def unit_for(y: bench.Floats, smallest_move: float) -> float:
    """What to divide `y` by: 1 where the library copes, so that the fit is then exactly its own."""
    move = float(np.abs(np.diff(y)).mean())
    return 1.0 if move == 0 or smallest_move <= move <= _LARGEST_MOVE else move / _SAFE_MOVE
