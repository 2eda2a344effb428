"""Histories with a made-up future. A forecast from before that future must not change."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.backtest.column_reads import map_columns
from bench.core.contract import Floats, History


def disturbed(history: History, end: int, seed: int) -> History:
    """Moves every number after the first `end` rows outside the range of its column."""
    generator = np.random.default_rng(seed)
    return _mapped(history, lambda values: _disturb(values, end, generator))


def resampled(history: History, end: int, seed: int) -> History:
    """Replaces the later rows with copies of earlier ones, so a high is still above its low."""
    drawn = np.random.default_rng(seed).integers(end, size=len(history.y) - end)
    return _mapped(history, lambda values: np.concatenate([values[:end], values[drawn]]))


def _mapped(history: History, change: Callable[[Floats], Floats]) -> History:
    known = history.ahead.covariates
    covariates = map_columns(history.covariates, lambda n, old: old if n in known else change(old))
    return replace(history, y=change(history.y), covariates=covariates)


def _disturb(values: Floats, end: int, generator: np.random.Generator) -> Floats:
    """Values alternate far above and below the range, which moves any mean, extreme or neighbour.

    The first row goes against the real move, which catches a model that peeks only at its sign.
    Data without negative values gets none, for models that take logarithms.
    """
    known = values[np.isfinite(values) & (values != 0)]
    low, high = (known.min(), known.max()) if len(known) else (1.0, 1.0)
    count = len(values) - end
    stretch = generator.uniform(1.5, 2.5, count)
    if low > 0:
        above, below = high * stretch, low / stretch
    else:
        width = max(high, 0) - low
        above, below = high + 2 * width * stretch, low - width * stretch
    rose = int(values[end] > values[end - 1])
    return np.concatenate([values[:end], np.where(np.arange(count) % 2 == rose, above, below)])
