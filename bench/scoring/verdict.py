"""Whether a model's losses differ from the baseline's by more than chance."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
import scipy

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import TaskSpec
from bench.scoring.losses import POWERS, Losses, evaluate

LEVEL = 0.05
MIN_DEGREES_OF_FREEDOM = 2
MIN_ORIGINS = 30
_ROUNDING = 1e-9


def degrees_of_freedom(origins: int, overlap: float) -> int:
    """How many cosine terms estimate the variance; 0 if there are too few origins for a test.

    The first bound is from Lazarus, Lewis, Stock and Watson (2018). The second keeps the period of
    every cosine longer than the autocorrelation that overlapping horizons cause.
    """
    terms = int(min(0.4 * origins ** (2 / 3), origins / (6 * max(overlap, 1))))
    return terms if origins >= MIN_ORIGINS and terms >= MIN_DEGREES_OF_FREEDOM else 0


def diebold_mariano(differences: Floats, overlap: float) -> tuple[float, float]:
    """The statistic with Harvey, Leybourne and Newbold's correction, and its two-sided p-value.

    `overlap` is the horizon divided by the number of rows between origins.
    """
    from statsmodels.tsa.stattools import diebold_mariano_test

    horizon = math.ceil(overlap)
    if len(differences) <= 2 * horizon:
        return np.nan, np.nan
    if np.abs(differences).max() < _ROUNDING:  # the model's losses equal the baseline's
        return 0.0, 1.0
    if np.ptp(differences) < _ROUNDING * np.abs(differences).max():
        return math.copysign(math.inf, differences[0]), 0.0
    zero = np.zeros_like(differences)
    test = diebold_mariano_test(
        zero,
        differences,
        zero,
        criterion=lambda _, loss: loss,
        lags=horizon - 1,
        harvey_adj=True,
        horizon=horizon,
    )
    return float(test.statistic), float(test.pvalue)


def p_value(differences: Floats, overlap: float, baseline: Floats | None = None) -> float:
    """The larger p-value of the two tests in `_tests`, or NaN with too few origins.

    `baseline` is the loss that was subtracted from the model's to give `differences`.
    """
    return _tests(differences, overlap, baseline)[-1]


def _tests(
    differences: Floats, overlap: float, baseline: Floats | None
) -> tuple[float, float, float]:
    """The Diebold-Mariano statistic, its p-value, and the larger of that and a second p-value.

    The Diebold-Mariano test rejects too often at long horizons and when losses are autocorrelated.
    The second test uses the equal-weighted cosine variance, with which the statistic follows
    Student's t in those cases too.
    """
    statistic, usual = diebold_mariano(differences, overlap)
    if not (terms := degrees_of_freedom(len(differences), overlap)):
        return statistic, usual, np.nan
    noise = differences
    # Volatility scales both losses, so only deviations from their mean ratio count as noise.
    if baseline is not None:
        both = differences + 2 * baseline
        noise = differences - differences.mean() / both.mean() * both
    by_cosines = abs(differences.mean()) / _standard_error(noise, terms)
    return statistic, usual, float(np.fmax(usual, 2 * scipy.special.stdtr(terms, -by_cosines)))


def _standard_error(values: Floats, terms: int) -> np.float64:
    return np.sqrt(np.mean(scipy.fft.dct(values, norm="ortho")[1 : terms + 1] ** 2) / len(values))


def verdicts(
    differences: Mapping[str, Floats], overlap: float, references: Mapping[str, Floats | None]
) -> pd.DataFrame:
    """Each model's `verdict`, its test, and its `p_value` after Holm's adjustment."""
    table = pd.DataFrame(
        [_tests(each, overlap, references.get(m)) for m, each in differences.items()],
        index=list(differences),
        columns=["dm_stat", "dm_p", "p_value"],
        dtype=float,
    )
    # statsmodels' adjustment runs the garbage collector, which takes longer than all the tests.
    ordered = table["p_value"].dropna().sort_values()
    table["p_value"] = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    cases = [table["p_value"].isna(), table["p_value"] >= LEVEL, table["dm_stat"] < 0]
    return table.assign(verdict=np.select(cases, ["untested", "same", "better"], "worse"))


def noisiness(task: TaskSpec, outcomes: Sequence[Outcome], losses: Losses, overlap: float) -> float:
    """The standard error of a model's gain, divided by the root of its distance from the baseline.

    The distance is the mean of `TaskSpec.distance`. The result grows with whatever weakens the
    test: few origins, overlapping horizons, volatile periods and correlated series. It is NaN for a
    model that never differs from the baseline.
    """
    if task.distance is None or task.comparison not in POWERS:
        return np.nan
    unscaled = evaluate(task.distance, outcomes, losses.origins)[0]
    distance = losses.by_date(np.where(losses.factor > 0, unscaled * losses.factor, 0))
    terms = degrees_of_freedom(len(distance), overlap)
    if not terms or not distance.mean() > _ROUNDING:
        return np.nan
    luck = distance - losses.differences
    return float(_standard_error(luck, terms) / np.sqrt(distance.mean()))


def smallest_edge(noise: Collection[float], degrees: int, task: TaskSpec) -> float | None:
    """The true improvement in the task's score that the test detects with 50% power.

    A model that correctly explains a share R of the loss is at a distance of R from the baseline,
    so its test statistic is about sqrt(R) divided by its `noisiness`.
    """
    known = [value for value in noise if math.isfinite(value)]
    if not known:
        return None
    critical = scipy.special.stdtrit(degrees, 1 - LEVEL / 2 / len(noise))
    ratio = (critical * float(np.median(known))) ** 2
    return float(1 - (1 + ratio) ** -POWERS[task.comparison])
