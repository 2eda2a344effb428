"""Edges that no traded price leaves open, and so are more likely a mistake."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.scoring.losses import hits
from bench.scoring.outcomes import Origins
from bench.scoring.verdict import LEVEL, p_value

LEAST_CREDIBLE_RMSE = 0.93  # of a random walk's with the drift that the series turned out to have
MOST_CREDIBLE_LEAD = 0.15  # in accuracy, over always saying the commoner direction
_PLAINLY_TOO_GOOD, _FEWEST_ORIGINS = 0.5, 10  # where there are too few origins for a test


def incredible_edge(
    outcomes: Sequence[Outcome], origins: Origins, traded: NDArray[np.bool_], overlap: float
) -> str | None:
    """What is too good at the first or the last step, on the origins that are `traded`."""
    y, y_hat, last = (
        np.concatenate([getattr(each, name) for each in outcomes])
        for name in ("y", "y_hat", "y_cutoff")
    )
    last = np.where(traded, last[:, 0], np.nan)
    right, moves = hits(outcomes), np.concatenate([outcome.moves() for outcome in outcomes])
    horizon, weights = y.shape[1], np.array([each.weight for each in outcomes])[origins.series]
    for step in sorted({1, horizon}):
        shared, at = overlap * step / horizon, (slice(None), step - 1)
        if outcomes[0].has("point"):
            gain = _gain(y[at] / last - 1, y_hat[at] / last - 1, weights, origins, shared)
            if gain:
                return f"its RMSE at step {step} is {gain:.0%} below the random walk's"
        called = np.where(traded, right[at], np.nan)
        constant = (1 + moves[at] * (1 if np.nansum(moves[at][traded]) >= 0 else -1)) / 2
        lead = origins.by_date(called - constant)
        if len(lead) and lead.mean() > MOST_CREDIBLE_LEAD and p_value(lead, shared) < LEVEL:
            return f"it calls {np.nanmean(called):.0%} of the moves at step {step} right"
    return None


def _gain(
    actual: Floats, forecast: Floats, weights: Floats, origins: Origins, overlap: float
) -> float | None:
    """The share of naive's RMSE that was saved, if a steady rise or fall cannot account for it."""

    def series_mean(values: Floats) -> Floats:
        totals = np.bincount(origins.series, np.nan_to_num(values))
        return (totals / np.bincount(origins.series, ~np.isnan(values)))[origins.series]

    with np.errstate(all="ignore"):
        size = series_mean(actual**2) / weights
        own, naive, drifting = (
            origins.by_date((actual - guess) ** 2 / np.where(size > 0, size, np.nan))
            for guess in (forecast, 0, series_mean(actual))
        )
        ratio = np.sqrt(own.sum() / drifting.sum())
    is_plain = ratio < _PLAINLY_TOO_GOOD and len(own) >= _FEWEST_ORIGINS * max(overlap, 1)
    if is_plain or (ratio < LEAST_CREDIBLE_RMSE and p_value(own - drifting, overlap) < LEVEL):
        return float(1 - np.sqrt(own.sum() / naive.sum()))
    return None
