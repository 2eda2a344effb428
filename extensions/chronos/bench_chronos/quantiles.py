"""Takes a checkpoint's quantiles to the levels that the task asks for."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

import bench


def on_grid(values: bench.Floats, levels: Sequence[float], wanted: Sequence[float]) -> bench.Floats:
    """(..., levels) to (..., wanted), linear in normal scores.

    Past the outermost level, the line from the median through it goes on. The library stops there,
    which would make the 95% band of Chronos-Bolt its 80% band.
    """
    known, asked = (np.array([*map(NormalDist().inv_cdf, each)]) for each in (levels, wanted))
    within = asked.clip(known[0], known[-1])
    shares = np.array([np.interp([0.0, *within], known, unit) for unit in np.eye(len(known))])
    median, inner = np.split(np.sort(values, axis=-1) @ shares, [1], axis=-1)
    stretch = np.divide(asked, within, out=np.ones_like(asked), where=asked != within)
    return median + (inner - median) * stretch
