"""Recognises a result that is too good for a traded price, and so more likely a mistake."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import TaskSpec
from bench.scoring.losses import POWERS, Losses, hits
from bench.scoring.outcomes import Origins, at_step, without_origins
from bench.scoring.verdict import LEVEL, p_value

MOST_CREDIBLE_LEAD = 0.15  # in accuracy, over always predicting the commoner direction
_PLAINLY_TOO_GOOD, _FEWEST_ORIGINS = 0.5, 10  # where there are too few origins for a test


def incredible_result(
    task: TaskSpec,
    outcomes: Sequence[Outcome],
    origins: Origins,
    traded: NDArray[np.bool_],
    overlap: float,
) -> str | None:
    """What is too good at the first or the last step, on the origins that are `traded`."""
    if task.credible_gain is None or not traded.any():
        return None
    horizon = outcomes[0].y.shape[1]
    for step in sorted({1, horizon}):
        kept = without_origins([at_step(each, step) for each in outcomes], ~traded, origins)
        step_overlap = overlap * step / horizon
        if task.comparison in POWERS and outcomes[0].has(task.needs):
            with_drift = [replace(each, baseline=_knowing_the_drift(each)) for each in kept]
            losses = Losses.of(task.loss, task.comparison, with_drift, origins)
            if gain := _incredible_gain(losses, task.credible_gain, step_overlap):
                return (
                    f"its {task.mean_name} at step {step} is {gain:.0%} below that of a random "
                    "walk with the series' own drift"
                )
        right, moves = hits(kept)[:, 0], np.concatenate([each.moves()[:, 0] for each in kept])
        commoner = 1 if np.nansum(moves) >= 0 else -1
        lead = origins.by_date(right - (moves == commoner))
        if len(lead) and lead.mean() > MOST_CREDIBLE_LEAD and p_value(lead, step_overlap) < LEVEL:
            return f"it predicts {np.nanmean(right):.0%} of the directions at step {step}"
    return None


def _knowing_the_drift(outcome: Outcome) -> Outcome:
    """A forecast that knows how the series moved on average in the test, and nothing else."""
    y, last, moves = outcome.y, outcome.y_cutoff, outcome.moves()
    with np.errstate(all="ignore"):
        growth = np.nansum(y / last) / np.sum(~np.isnan(y))
        share = np.sum(moves > 0) / np.nansum(np.abs(moves))
    return replace(outcome, y_hat=last * growth, p_up=np.full_like(y, share), baseline=None)


def _incredible_gain(losses: Losses, limit: float, overlap: float) -> float | None:
    own, baseline = losses.by_date(losses.model), losses.by_date(losses.baseline)
    if not len(own):
        return None
    gain = float(1 - (own.sum() / baseline.sum()) ** POWERS[losses.comparison])
    is_plain = gain > _PLAINLY_TOO_GOOD and len(own) >= _FEWEST_ORIGINS * max(overlap, 1)
    is_shown = gain > limit and p_value(own - baseline, overlap) < LEVEL
    return gain if is_plain or is_shown else None
