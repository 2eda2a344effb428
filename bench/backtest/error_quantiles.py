"""Quantiles for a model that gives none, from the errors that were known at each cutoff."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.backtest.evaluated import EvaluatedSeries
from bench.core.contract import QUANTILES, Floats, Rows

_LEVELS = np.array(QUANTILES)
# The quantiles are recomputed this many times while the window of errors moves by its own length.
# Recomputing them more often would change little.
_RENEWALS = 50
_WINDOWS_AT_ONCE = 2000


def error_quantiles(evaluated: EvaluatedSeries, y_hat: Floats) -> Floats:
    """Quantiles around `y_hat`, (origins, horizon, levels). Steps may pass the series' last row."""
    y, cutoffs = evaluated.series.y, evaluated.ends - 1
    first = int(evaluated.ends[0])
    unit = np.ones_like(y)
    if evaluated.kind == "price" and (y[:first] > 0).all():
        unit = np.where(y == 0, np.nan, np.abs(y))
    simple = y.cumsum() / np.arange(1, len(y) + 1) if evaluated.kind == "stationary" else y
    quantiles = np.empty((*y_hat.shape, len(_LEVELS)))
    for step in range(1, y_hat.shape[1] + 1):
        # The window is longer for later steps, whose errors overlap and are less informative.
        size = min(250 + 50 * (step - 1), 1000)
        earlier = np.arange(max(0, first - step - size), max(0, first - step))
        prior = (y[earlier + step] - simple[earlier]) / unit[earlier]
        due = cutoffs[cutoffs + step < len(y)]
        own = (y[due + step] - y_hat[: len(due), step - 1]) / unit[due]
        realised = (cutoffs + step).searchsorted(cutoffs, "right")
        errors = np.concatenate([prior, own])
        spread = _quantiles(errors, len(prior), realised, size) * np.nan_to_num(unit[cutoffs, None])
        quantiles[:, step - 1] = y_hat[:, step - 1, None] + spread
    return quantiles


def _quantiles(errors: Floats, prior: int, realised: Rows, size: int) -> Floats:
    """Quantiles of the last `size` errors known at each origin, at the positions (n + 1) p."""
    every = size // _RENEWALS
    renewals = realised // every
    size = max(1, min(size, len(errors)))
    padded = np.concatenate([np.full(size, np.nan), errors])
    windows = sliding_window_view(padded, size)[prior::every][: renewals[-1] + 1]
    found = []
    for first in range(0, len(windows), _WINDOWS_AT_ONCE):
        ordered = np.sort(windows[first : first + _WINDOWS_AT_ONCE], axis=1)  # NaN goes last
        count = size - np.isnan(ordered).sum(axis=1, keepdims=True)
        position = np.clip((count + 1) * _LEVELS - 1, 0, np.maximum(count - 1, 0))
        rows = np.arange(len(ordered))[:, None]
        low, high = (ordered[rows, side(position).astype(int)] for side in (np.floor, np.ceil))
        found.append(low + position % 1 * (high - low))
    return np.concatenate(found)[renewals]
