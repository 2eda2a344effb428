"""The task `direction`: does a model's probability of a rise beat the past share of rises?"""

from dataclasses import replace

import numpy as np

import bench
from bench_tasks.chances import with_chance_of_rise
from bench_tasks.share_of_rises import from_whole_series


def brier_score(panel: bench.Panel) -> bench.Floats:
    """A value that did not change is neither up nor down, and is not scored."""
    moves, chances = panel.stack(bench.Outcome.moves), panel.stack(_chances)
    return np.where(np.abs(moves) == 1, (chances - (moves > 0)) ** 2, np.nan)


def squared_distance(panel: bench.Panel) -> bench.Floats:
    return panel.stack(lambda each: (_chances(each) - _chances(each.baseline or each)) ** 2)


def _chances(outcome: bench.Outcome) -> bench.Floats:
    assert outcome.p_up is not None, "the task needs it"
    return outcome.p_up


def _mean_chance_so_far(outcome: bench.Outcome) -> bench.Outcome:
    counts = np.arange(1, len(outcome.y) + 1)[:, None]
    return replace(outcome, p_up=_chances(outcome).cumsum(axis=0) / counts)


# The baseline's share of rises has estimation error. Over many series or a long test, even a
# constant probability of 50% can beat it, so a winner must beat this control too.
_BASE_RATE = bench.Control(
    "base rate",
    "The model does not beat the running mean of its own probabilities, so it may know only how "
    "often the series rise, and not when. A longer history before the test period steadies the "
    "baseline.",
    _mean_chance_so_far,
)

_BASELINE = bench.Baseline("share_of_rises", "the share of rises so far", adapt=from_whole_series)
_IF_STATIONARY = (
    "On returns, up means above zero, and the baseline is the share of positive values so far. Any "
    "other stationary series reverts to its mean, so its baseline is the share of earlier values "
    "above the last one, and accuracy is tested against that too."
)

DIRECTION = bench.TaskSpec(
    "direction",
    brier_score,
    [replace(_BASELINE, kinds=("stationary",), reason=_IF_STATIONARY), _BASELINE],
    summary="Up or down from the cutoff, judged by the Brier score against the share of rises.",
    score="rel_brier",
    loss_name="Brier score",
    mean_name="Brier score",
    needs="p_up",
    adapt=with_chance_of_rise,
    rivals=("naive",),
    topics=("direction", "money"),
    metrics=("brier", "accuracy"),
    controls=[_BASE_RATE],
    distance=squared_distance,
    credible_gain=1 - 0.93**2,  # the 7% limit on RMSE in `value`, as a limit on a mean square
)
