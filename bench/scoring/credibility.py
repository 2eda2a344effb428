"""Edges that no traded price leaves open, and so are more likely a mistake."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.scoring.losses import Losses, hits
from bench.scoring.outcomes import Origins
from bench.scoring.verdict import LEVEL, p_value
from bench.specs.metrics import Outcome

LEAST_CREDIBLE_RMSE = 0.93  # of naive's
MOST_CREDIBLE_LEAD = 0.15  # in accuracy, over always saying the commoner direction
_PLAINLY_TOO_GOOD, _FEWEST_ORIGINS = 0.5, 10  # where there are too few origins for a test


def incredible_edge(outcomes: Sequence[Outcome], origins: Origins, step_rows: int) -> str | None:
    """What is too good at the first or the last step, if anything is."""
    against_naive = [replace(each, baseline=None) if _differs(each) else each for each in outcomes]
    losses = Losses.of(against_naive) if outcomes[0].has("point") else None
    right = hits(outcomes)
    moves = np.concatenate([outcome.moves() for outcome in outcomes])
    for step in sorted({1, moves.shape[1]}):
        overlap, at = step / step_rows, (slice(None), step - 1)
        if losses:
            own, naive = origins.by_date(losses.model[at]), origins.by_date(losses.baseline[at])
            ratio = np.sqrt(own.sum() / naive.sum()) if naive.sum() else np.nan
            is_plain = ratio < _PLAINLY_TOO_GOOD and len(own) >= _FEWEST_ORIGINS * max(overlap, 1)
            if is_plain or (ratio < LEAST_CREDIBLE_RMSE and p_value(own - naive, overlap) < LEVEL):
                return f"its RMSE at step {step} is {1 - ratio:.0%} below the random walk's"
        constant = (1 + moves[at] * (1 if moves[at].sum() >= 0 else -1)) / 2
        lead = origins.by_date(right[at] - constant)
        if len(lead) and lead.mean() > MOST_CREDIBLE_LEAD and p_value(lead, overlap) < LEVEL:
            return f"it calls {np.nanmean(right[at]):.0%} of the moves at step {step} right"
    return None


def _differs(outcome: Outcome) -> bool:
    return outcome.baseline is not None and bool((outcome.baseline.y_hat != outcome.y_cutoff).any())
