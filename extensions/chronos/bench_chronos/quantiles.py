"""Interpolates a checkpoint's quantiles to the levels that the task asks for."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

import bench


def on_grid(values: bench.Floats, levels: Sequence[float], wanted: Sequence[float]) -> bench.Floats:
    """Maps (..., levels) to (..., wanted), linearly on the scale of normal quantiles.

    Beyond the outermost level it extrapolates from the median. The library clips there instead,
    which would make Chronos-Bolt's 95% interval equal to its 80% interval.
    """
    known, asked = (np.array([*map(NormalDist().inv_cdf, each)]) for each in (levels, wanted))
    within = asked.clip(known[0], known[-1])
    shares = np.array([np.interp([0.0, *within], known, unit) for unit in np.eye(len(known))])
    median, inner = np.split(np.sort(values, axis=-1) @ shares, [1], axis=-1)
    stretch = np.divide(asked, within, out=np.ones_like(asked), where=asked != within)
    return median + (inner - median) * stretch
