"""Metrics of quantile forecasts."""

from functools import lru_cache, partial

import numpy as np

import bench
from bench_metrics.ratio import ratio


def _interval(outcome: bench.Outcome, percent: int) -> tuple[bench.Floats, bench.Floats]:
    assert outcome.quantiles is not None
    low, high = (outcome.levels.index((100 + side * percent) / 200) for side in (-1, 1))
    return outcome.quantiles[..., low], outcome.quantiles[..., high]


def coverage(percent: int, outcome: bench.Outcome) -> float:
    low, high = _interval(outcome, percent)
    if np.isnan(high - low).any():
        return np.nan
    return float(((low <= outcome.y) & (outcome.y <= high)).mean())


def width(percent: int, outcome: bench.Outcome) -> float:
    low, high = _interval(outcome, percent)
    return float((high - low).mean())


@lru_cache(maxsize=2)  # a model's and its baseline's
def _losses(outcome: bench.Outcome) -> bench.Floats:
    """(origins, horizon): the pinball loss, averaged over the levels."""
    if outcome.quantiles is None:
        return np.full_like(outcome.y, np.nan)
    levels = np.array(outcome.levels)
    errors = (outcome.y - outcome.quantiles.transpose(2, 0, 1)).reshape(len(levels), -1)
    total = levels @ np.maximum(errors, 0) + (levels - 1) @ np.minimum(errors, 0, out=errors)
    return total.reshape(outcome.y.shape) / len(levels)


def pinball(outcome: bench.Outcome) -> float:
    return float(_losses(outcome).mean())


def rel_pinball(outcome: bench.Outcome) -> float:
    model, baseline = (
        _losses(each) / outcome.unit for each in (outcome, outcome.baseline or outcome)
    )
    return ratio(model.sum(), baseline.sum())


def specs() -> list[bench.MetricSpec]:
    spec = partial(bench.MetricSpec, topic="bands", needs=("bands",), headline=False)
    found = [
        spec(
            "rel_pinball",
            rel_pinball,
            summary="Pinball loss divided by the baseline's, scaled as rel_rmse is.",
            average="geometric",
        ),
        spec(
            "pinball",
            pinball,
            summary="Mean pinball loss over the quantile grid, in the target's units.",
        ),
    ]
    for percent in (80, 95):
        found += [
            spec(
                f"coverage_{percent}",
                partial(coverage, percent),
                summary=f"Share of the actual values inside the {percent}% prediction interval.",
                ideal=percent / 100,
                style=".1%",
            ),
            spec(
                f"width_{percent}",
                partial(width, percent),
                summary="The mean width of that interval, in the target's units.",
            ),
        ]
    return found
