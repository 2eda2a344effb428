"""What chance can explain: the tests of losses, and the bootstrap's intervals and best models."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import TaskSpec
from bench.scoring.losses import POWERS, Losses, evaluate
from bench.scoring.outcomes import Origins

LEVEL = 0.05
MIN_DEGREES_OF_FREEDOM = 2
MIN_ORIGINS = 30
_ROUNDING = 1e-9
_DRAWS = 1000
_MOST_BATCHES = 2000
_SEED = 0


def degrees_of_freedom(origins: int, overlap: float) -> int:
    """How many cosine terms estimate the variance; 0 if there are too few origins for a test.

    The first bound is from Lazarus, Lewis, Stock and Watson (2018). The second keeps the shortest
    cosine slower than the dependence that overlapping horizons bring.
    """
    terms = int(min(0.4 * origins ** (2 / 3), origins / (6 * max(overlap, 1))))
    return terms if origins >= MIN_ORIGINS and terms >= MIN_DEGREES_OF_FREEDOM else 0


def diebold_mariano(differences: Floats, overlap: float) -> tuple[float, float]:
    """The statistic with Harvey, Leybourne and Newbold's correction, and its two-sided p-value.

    `overlap` is the horizon over the step.
    """
    from statsmodels.tsa.stattools import diebold_mariano_test

    horizon = math.ceil(overlap)
    if len(differences) <= 2 * horizon:
        return np.nan, np.nan
    if np.abs(differences).max() < _ROUNDING:  # the baseline again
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
    """The larger of both tests', NaN with too few origins. `baseline` is the loss subtracted."""
    return _tests(differences, overlap, baseline)[-1]


def _tests(
    differences: Floats, overlap: float, baseline: Floats | None
) -> tuple[float, float, float]:
    """The usual test rejects too often at long horizons, and wherever losses persist.

    With the equal-weighted cosine variance the statistic is Student's t in those cases too.
    """
    statistic, usual = diebold_mariano(differences, overlap)
    if not (terms := degrees_of_freedom(len(differences), overlap)):
        return statistic, usual, np.nan
    noise = differences
    if baseline is not None:  # volatility moves both losses, and their steady ratio is no noise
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
    """The standard error of a model's gain, per unit of its distance from the baseline.

    It reflects what makes evidence weak here: few origins, overlap, volatile periods, and series
    that move together. It is NaN for a model that never differs from the baseline.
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
    """The true improvement in the task's score that is called better half of the time.

    A model that rightly explains a share R of the loss is at a distance of R from the baseline, so
    its statistic is about sqrt(R) over the noisiness.
    """
    known = [value for value in noise if math.isfinite(value)]
    if not known:
        return None
    critical = scipy.special.stdtrit(degrees, 1 - LEVEL / 2 / len(noise))
    ratio = (critical * float(np.median(known))) ** 2
    return float(1 - (1 + ratio) ** -POWERS[task.comparison])


class Resampler:
    """Draws blocks of whole dates, which keeps the dependence over time and between series."""

    def __init__(self, origins: Origins, overlap: float) -> None:
        self._overlap, dates = overlap, len(origins.dates)
        self._has_enough_dates = degrees_of_freedom(dates, overlap) > 0
        self._per_batch = math.ceil(dates / _MOST_BATCHES)  # neighbours are added up first
        self._batch = origins.date // self._per_batch
        self._batches = int(self._batch.max()) + 1
        self._block = math.ceil(max(dates ** (1 / 3), 2 * overlap) / self._per_batch)

    @cached_property
    def _counts(self) -> Floats:
        """(draws, batches): how often each was drawn."""
        from arch.bootstrap import CircularBlockBootstrap

        bootstrap = CircularBlockBootstrap(self._block, np.arange(self._batches), seed=_SEED)
        draws = (bootstrap.update_indices() for _ in range(_DRAWS))
        return np.array([np.bincount(drawn, minlength=self._batches) for drawn in draws], float)

    def interval(self, losses: Losses) -> tuple[float, float]:
        """By the draws' deviation and Student's t: with few blocks, percentiles are too close."""
        if not self._has_enough_dates:
            return np.nan, np.nan
        totals, is_ratio = losses.totals(self._batch[:, None]), losses.comparison != "difference"
        estimate = float(losses.score(totals.sum(axis=1)))
        drawn = losses.score(self._counts @ totals)
        drawn = np.log(drawn) if is_ratio else drawn
        drawn, blocks = drawn[np.isfinite(drawn)], self._batches / self._block
        if not len(drawn):
            return estimate, estimate
        critical = scipy.special.stdtrit(blocks - 1, 1 - LEVEL / 2)
        margin = critical * drawn.std() * math.sqrt(blocks / (blocks - 1))
        if is_ratio:
            return estimate * math.exp(-margin), estimate * math.exp(min(margin, 100))
        return estimate - margin, estimate + margin

    def confidence_set(
        self, differences: Mapping[str, Floats], baseline: Floats | None
    ) -> pd.Series:
        """Each model's p-value of being the best.

        The bootstrap alone drops too many where horizons overlap. So a model must also lose to the
        leader by the verdict's test, with Bonferroni's allowance for having picked the leader.
        """
        leader = min(differences.values(), key=np.mean)
        reference = None if baseline is None else baseline + leader
        pairwise = pd.Series(
            {m: p_value(each - leader, self._overlap, reference) for m, each in differences.items()}
        )
        return self._by_range(differences).clip(lower=pairwise * (len(pairwise) - 1)).clip(upper=1)

    def _by_range(self, differences: Mapping[str, Floats]) -> pd.Series:
        """By Hansen, Lunde and Nason's range statistic."""
        from arch.bootstrap import MCS

        # arch raises on equal columns, and rounding alone must not tell two models apart.
        distinct: list[Floats] = []
        column = {}
        for model, own in sorted(differences.items()):
            same = (n for n, each in enumerate(distinct) if np.allclose(own, each, 1e-7, 1e-7))
            column[model] = next(same, len(distinct))
            if column[model] == len(distinct):
                distinct.append(own)
        if len(distinct) < 2:
            return pd.Series(1.0, list(differences))
        table = np.column_stack(distinct)
        batched = np.add.reduceat(table, np.arange(0, len(table), self._per_batch))
        try:
            found = MCS(batched, LEVEL, _DRAWS, self._block, bootstrap="circular", seed=_SEED)
            found.compute()
        except ValueError:  # losses that differ by a constant, or hardly any
            return pd.Series(np.nan, list(differences))
        return pd.Series(column).map(found.pvalues["Pvalue"].astype(float))
