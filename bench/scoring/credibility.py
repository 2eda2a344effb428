"""Recognises a result that is too good for a traded price, and so more likely a mistake."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import TaskSpec
from bench.scoring.doubts import Doubt
from bench.scoring.losses import POWERS, Losses, hits
from bench.scoring.outcomes import Origins, Outcomes, against, at_step, without_origins
from bench.scoring.verdict import LEVEL, p_value

_MOST_CREDIBLE_LEAD = 0.15  # in accuracy, over always predicting the commoner direction
# A gain above this, over at least this many origins, is flagged without a significance test.
_PLAINLY_TOO_GOOD, _FEWEST_ORIGINS = 0.5, 10
_TOO_GOOD = (
    "The result is too good to be credible on a traded price: {}. Look for look-ahead with "
    "`bench audit`, and for stale prices or errors with `bench inspect`."
)
_IF_NO_PRICE = " The series moves as a price does. If it is not a price, say so with --kind level."


def too_good(
    task: TaskSpec, outcomes: Sequence[Outcome], board: Outcomes, overlap: float, prices: list[str]
) -> list[Doubt]:
    """A doubt if the result on traded prices is so good that a mistake is the likelier cause.

    `prices` names the series that are presumed to be traded prices because they move like one.
    """
    origins, horizon = board.origins, board.y.shape[1]
    presumed = origins.names.isin(prices)
    traded = board.tradable | presumed[origins.series]
    for step in sorted({1, horizon}) if traded.any() else ():
        kept = without_origins([at_step(each, step) for each in outcomes], ~traded, origins)
        if result := _incredible_result(task, kept, origins, step, overlap * step / horizon):
            text = _TOO_GOOD.format(result) + (_IF_NO_PRICE if presumed.any() else "")
            return [Doubt("too good", text, needs_win=False)]
    return []


def _incredible_result(
    task: TaskSpec, outcomes: Sequence[Outcome], origins: Origins, step: int, overlap: float
) -> str | None:
    if task.credible_gain is None:
        return None
    if task.comparison in POWERS and outcomes[0].has(task.needs):
        losses = Losses(task.loss, task.comparison, against(_knowing_the_drift, outcomes), origins)
        own, baseline = losses.by_date(losses.model), losses.by_date(losses.baseline)
        gain = 1 - (own.sum() / baseline.sum()) ** POWERS[task.comparison]
        is_plain = gain > _PLAINLY_TOO_GOOD and len(own) >= _FEWEST_ORIGINS * max(overlap, 1)
        if is_plain or (gain > task.credible_gain and p_value(own - baseline, overlap) < LEVEL):
            return (
                f"its {task.mean_name} at step {step} is {gain:.0%} below that of a random walk "
                "with the series' own drift"
            )
    right, moves = hits(outcomes)[:, 0], np.concatenate([each.moves()[:, 0] for each in outcomes])
    commoner = 1 if np.nansum(moves) >= 0 else -1
    lead = origins.by_date(right - (moves == commoner))
    if len(lead) and lead.mean() > _MOST_CREDIBLE_LEAD and p_value(lead, overlap) < LEVEL:
        return f"it predicts {np.nanmean(right):.0%} of the directions at step {step}"
    return None


def _knowing_the_drift(outcome: Outcome) -> Outcome:
    """A benchmark that knows only the series' mean growth and share of rises in the test period."""
    y, last, moves = outcome.y, outcome.y_cutoff, outcome.moves()
    growth = np.nansum(y / last) / np.sum(~np.isnan(y))
    share = np.sum(moves > 0) / np.nansum(np.abs(moves))
    return replace(outcome, y_hat=last * growth, p_up=np.full_like(y, share), baseline=None)
