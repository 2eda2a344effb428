"""The block bootstrap: confidence intervals for the task's score, and the model confidence set."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from bench.core.contract import Floats
from bench.scoring.losses import Losses
from bench.scoring.outcomes import Origins
from bench.scoring.verdict import LEVEL, degrees_of_freedom, p_value

_DRAWS = 1000
_MOST_BATCHES = 2000
_SEED = 0


class Resampler:
    """Draws blocks of whole dates, which keeps the dependence over time and between series."""

    def __init__(self, origins: Origins, overlap: float) -> None:
        self._overlap, dates = overlap, len(origins.dates)
        self._has_enough_dates = degrees_of_freedom(dates, overlap) > 0
        self._per_batch = math.ceil(dates / _MOST_BATCHES)  # dates summed into one batch
        self._batch = origins.date // self._per_batch
        self._batches = int(self._batch.max()) + 1
        self._block = math.ceil(max(dates ** (1 / 3), 2 * overlap) / self._per_batch)

    @cached_property
    def _counts(self) -> Floats:
        """How often each bootstrap draw contains each batch of dates: (draws, batches)."""
        from arch.bootstrap import CircularBlockBootstrap

        bootstrap = CircularBlockBootstrap(self._block, np.arange(self._batches), seed=_SEED)
        draws = (bootstrap.update_indices() for _ in range(_DRAWS))
        return np.array([np.bincount(drawn, minlength=self._batches) for drawn in draws], float)

    def interval(self, losses: Losses) -> tuple[float, float]:
        """A confidence interval for the score, from the bootstrap standard error and Student's t.

        A percentile interval would be too narrow when there are few blocks.
        """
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
        """Each model's p-value for the hypothesis that it is the best.

        The bootstrap alone excludes too many models when horizons overlap. So a model is excluded
        only if it also loses to the leader in the verdict's test, with a Bonferroni correction
        because the leader was picked from the same data.
        """
        leader = min(differences.values(), key=np.mean)
        reference = None if baseline is None else baseline + leader
        pairwise = pd.Series(
            {m: p_value(each - leader, self._overlap, reference) for m, each in differences.items()}
        )
        return self._by_range(differences).clip(lower=pairwise * (len(pairwise) - 1)).clip(upper=1)

    def _by_range(self, differences: Mapping[str, Floats]) -> pd.Series:
        """The model confidence set's p-values, from Hansen, Lunde and Nason's range statistic."""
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
        except ValueError:  # the losses differ by a constant, or hardly differ
            return pd.Series(np.nan, list(differences))
        return pd.Series(column).map(found.pvalues["Pvalue"].astype(float))
