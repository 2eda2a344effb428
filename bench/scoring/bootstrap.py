"""What needs the block bootstrap: intervals for `rel_rmse`, and the model confidence set."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.scoring.losses import Losses, relative_rmse, sums
from bench.scoring.outcomes import Origins
from bench.scoring.verdict import LEVEL, p_value

_DRAWS = 1000
_MOST_BATCHES = 2000
_SEED = 0


class Resampler:
    """Draws runs of whole dates, which keeps both overlap and the ties between series."""

    def __init__(self, origins: Origins, overlap: float) -> None:
        self._origins, self._overlap = origins, overlap
        dates = len(origins.dates)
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
        from scipy.special import stdtrit

        model, baseline = (
            sums(each.mean(axis=1), self._batch, self._origins.series)
            for each in (losses.model, losses.baseline)
        )
        estimate = float(relative_rmse(model.sum(axis=0), baseline.sum(axis=0), losses.weights))
        with np.errstate(all="ignore"):
            drawn = np.log(
                relative_rmse(self._counts @ model, self._counts @ baseline, losses.weights)
            )
        drawn, blocks = drawn[np.isfinite(drawn)], self._batches / self._block
        if not len(drawn):
            return estimate, estimate
        margin = stdtrit(blocks - 1, 1 - LEVEL / 2) * drawn.std() * math.sqrt(blocks / (blocks - 1))
        return estimate * math.exp(-margin), estimate * math.exp(min(margin, 100))

    def confidence_set(self, differences: Mapping[str, Floats], baseline: Floats) -> pd.Series:
        """Each model's p-value of being the best.

        The bootstrap alone drops too many where horizons overlap. So a model must also lose to the
        leader by the verdict's test, with Bonferroni's allowance for having picked the leader.
        """
        leader = min(differences.values(), key=np.mean)
        rival, others = baseline + leader, len(differences) - 1
        duels = {m: p_value(each - leader, self._overlap, rival) for m, each in differences.items()}
        return self._by_range(differences).clip(lower=pd.Series(duels) * others).clip(upper=1)

    def _by_range(self, differences: Mapping[str, Floats]) -> pd.Series:
        """By Hansen, Lunde and Nason's range statistic."""
        from arch.bootstrap import MCS

        distinct: list[Floats] = []
        column = {}
        for model in sorted(differences):
            # arch raises on equal columns, and rounding alone must not tell two models apart.
            same = (np.allclose(differences[model], each, 1e-7, 1e-7) for each in distinct)
            column[model] = next((n for n, is_same in enumerate(same) if is_same), len(distinct))
            distinct += [differences[model]] * (column[model] == len(distinct))
        if len(distinct) < 2:
            return pd.Series(1.0, list(differences))
        table = np.column_stack(distinct)
        batched = np.add.reduceat(table, np.arange(0, len(table), self._per_batch))
        try:
            found = MCS(batched, LEVEL, _DRAWS, self._block, bootstrap="circular", seed=_SEED)
            with np.errstate(all="ignore"):  # beside a model that blows up, the others look alike
                found.compute()
        except ValueError:  # losses that differ by a constant, or hardly any
            return pd.Series(np.nan, list(differences))
        return pd.Series(column).map(found.pvalues["Pvalue"].astype(float))
