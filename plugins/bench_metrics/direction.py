"""Metrics of up and down. An unchanged value is left out, and no call counts as half of each."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

import bench
from bench_metrics.ratio import ratio


class _Counts(NamedTuple):
    true_up: float
    false_up: float
    true_down: float
    false_down: float


@lru_cache(maxsize=1)  # an outcome's metrics are computed one after the other
def _counts(outcome: bench.Outcome) -> _Counts:
    return _tally(outcome.moves(), outcome.calls())


def _tally(moves: bench.Floats, calls: bench.Floats) -> _Counts:
    said_up = (calls + 1) / 2
    rose, fell = said_up[moves > 0], said_up[moves < 0]
    return _Counts(rose.sum(), fell.sum(), len(fell) - fell.sum(), len(rose) - rose.sum())


def accuracy(outcome: bench.Outcome) -> float:
    counts = _counts(outcome)
    return ratio(counts.true_up + counts.true_down, sum(counts))


def always_up(outcome: bench.Outcome) -> float:
    counts = _counts(outcome)
    return ratio(counts.true_up + counts.false_down, sum(counts))


def precision(outcome: bench.Outcome) -> float:
    counts = _counts(outcome)
    return ratio(counts.true_up, counts.true_up + counts.false_up)


def recall(outcome: bench.Outcome) -> float:
    counts = _counts(outcome)
    return ratio(counts.true_up, counts.true_up + counts.false_down)


def balanced_accuracy(outcome: bench.Outcome) -> float:
    counts = _counts(outcome)
    return (recall(outcome) + ratio(counts.true_down, counts.true_down + counts.false_up)) / 2


def f1(outcome: bench.Outcome) -> float:
    counts = _counts(outcome)
    return ratio(2 * counts.true_up, 2 * counts.true_up + counts.false_up + counts.false_down)


def mcc(outcome: bench.Outcome) -> float:
    return _correlation(_counts(outcome), if_one_call=0.0)  # which says nothing of the move


def _correlation(counts: _Counts, if_one_call: float) -> float:
    true_up, false_up, true_down, false_down = counts
    actual = (true_up + false_down) * (true_down + false_up)
    called = (true_up + false_up) * (true_down + false_down)
    if actual and not called:
        return if_one_call
    return ratio(true_up * true_down - false_up * false_down, math.sqrt(actual * called))


def pt_p(outcome: bench.Outcome) -> float:
    """On step 1 alone: later steps overlap, and the test takes its rows as independent.

    Its statistic is the Matthews correlation times the root of the number of rows.
    """
    moves, calls = (each[outcome.steps == 1] for each in (outcome.moves(), outcome.calls()))
    counts = _tally(moves[calls != 0], calls[calls != 0])
    return math.erfc(_correlation(counts, if_one_call=np.nan) * math.sqrt(sum(counts) / 2)) / 2


def _chances(outcome: bench.Outcome) -> tuple[bench.Floats, bench.Floats]:
    """`p_up` where the series rose, and where it fell. On returns it foresees no sign."""
    if outcome.p_up is None or outcome.is_return:
        return np.empty(0), np.empty(0)
    moves = outcome.moves()
    return outcome.p_up[moves > 0], outcome.p_up[moves < 0]


def brier(outcome: bench.Outcome) -> float:
    rose, fell = _chances(outcome)
    return ratio(np.square(1 - rose).sum() + np.square(fell).sum(), len(rose) + len(fell))


def auc(outcome: bench.Outcome) -> float:
    rose, fell = _chances(outcome)
    ordered = np.sort(fell)
    below, up_to = (ordered.searchsorted(rose, side).sum() for side in ("left", "right"))
    return ratio((below + up_to) / 2, len(rose) * len(fell))


def specs() -> list[bench.MetricSpec]:
    spec = partial(
        bench.MetricSpec, topic="direction", needs=("direction",), headline=False, style=".3f"
    )
    share, chance = partial(spec, style=".1%"), partial(spec, needs=("p_up",), style=".4f")
    return [
        share("accuracy", accuracy, True, summary="Share of moves called right.", headline=True),
        share("always_up", always_up, True, summary="The accuracy of always saying up."),
        share(
            "balanced_accuracy",
            balanced_accuracy,
            True,
            summary="Mean of the accuracies on rises and on falls.",
        ),
        share("precision", precision, True, summary="Share of the calls of up that were right."),
        share("recall", recall, True, summary="Share of the rises that were called."),
        spec("f1", f1, True, summary="Harmonic mean of precision and recall."),
        spec("mcc", mcc, True, summary="Matthews correlation of calls and moves; 0 is no skill."),
        spec(
            "pt_p",
            pt_p,
            summary="One-sided Pesaran-Timmermann p-value at step 1, for this model alone.",
        ),
        chance("brier", brier, summary="Mean squared error of p_up; a coin scores 0.25."),
        chance("auc", auc, True, summary="Area under the ROC curve of p_up; a coin scores 0.5."),
    ]
