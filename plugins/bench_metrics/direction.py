"""Metrics of direction. Unchanged values are left out, and predicting no change is half right."""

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


def _tally(moves: bench.Floats, directions: bench.Floats) -> _Counts:
    said_up = (directions + 1) / 2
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
    return _correlation(_counts(outcome), if_constant=0.0)  # a constant forecast has no skill


def _correlation(counts: _Counts, if_constant: float) -> float:
    true_up, false_up, true_down, false_down = counts
    actual = (true_up + false_down) * (true_down + false_up)
    predicted = (true_up + false_up) * (true_down + false_down)
    if actual and not predicted:
        return if_constant
    return ratio(true_up * true_down - false_up * false_down, math.sqrt(actual * predicted))


def pt_p(outcome: bench.Outcome) -> float:
    """The one-sided Pesaran-Timmermann p-value, at step 1 only.

    Later steps overlap, and the test assumes independent rows. Its statistic is the Matthews
    correlation times the square root of the number of rows.
    """
    moves, predicted = (each[outcome.steps == 1] for each in (outcome.moves(), outcome.calls()))
    counts = _tally(moves[predicted != 0], predicted[predicted != 0])
    return math.erfc(_correlation(counts, if_constant=np.nan) * math.sqrt(sum(counts) / 2)) / 2


def _chances(outcome: bench.Outcome) -> tuple[bench.Floats, bench.Floats]:
    """The forecast probabilities of a rise, split by whether the series then rose or fell."""
    if (chances := outcome.chance_of_rise) is None:
        return np.empty(0), np.empty(0)
    moves = outcome.moves()
    return chances[moves > 0], chances[moves < 0]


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
        share(
            "accuracy",
            accuracy,
            True,
            summary="The share of moves whose direction was predicted right.",
            headline=True,
        ),
        share("always_up", always_up, True, summary="The accuracy of always predicting a rise."),
        share(
            "balanced_accuracy",
            balanced_accuracy,
            True,
            summary="Mean of the accuracies on rises and on falls.",
        ),
        share(
            "precision", precision, True, summary="The share of the predicted rises that came true."
        ),
        share("recall", recall, True, summary="The share of the rises that were predicted."),
        spec("f1", f1, True, summary="Harmonic mean of precision and recall."),
        spec(
            "mcc",
            mcc,
            True,
            summary="Matthews correlation of predicted and actual directions; 0 is no skill.",
        ),
        spec(
            "pt_p",
            pt_p,
            summary="One-sided Pesaran-Timmermann p-value at step 1, for one model and one series.",
            average="none",
        ),
        chance("brier", brier, summary="Mean squared error of p_up; a coin scores 0.25."),
        chance("auc", auc, True, summary="Area under the ROC curve of p_up; a coin scores 0.5."),
    ]
