"""Where a result holds: by step, year, series, group and seed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.scoring.losses import Losses, sums, weighted_mean
from bench.scoring.outcomes import Outcomes

_WHOLE = np.zeros((1, 1), int)


class Breakdowns:
    """The task's score and the accuracy are taken on each series, then averaged as usual."""

    def __init__(self, outcomes: Outcomes, score: str) -> None:
        origins, targets = outcomes.origins, outcomes.targets
        self._origins, self._weights = origins, outcomes.weights
        self.columns = ["by", "part", "model", score, "accuracy"]
        years = np.fmax.accumulate(targets, axis=1).astype("datetime64[Y]").astype(int) + 1970
        labels = {
            "step": np.arange(1, targets.shape[1] + 1)[None],
            "year": years,
            "group": origins.table["group"].fillna("no group").to_numpy()[:, None],
        }
        self._splits: dict[str, tuple[np.ndarray, pd.Index]] = {}
        for by, grid in labels.items():
            codes, parts = pd.factorize(grid.ravel(), sort=True)
            self._splits[by] = codes.reshape(grid.shape), pd.Index(parts)
        self._splits["series"] = _WHOLE, origins.names

    def of(self, model: str, losses: Losses | None, hits: Floats) -> Iterator[pd.DataFrame]:
        for by, (codes, parts) in self._splits.items():
            if len(parts) > 1:
                yield self._rows(by, codes, parts, model, losses, hits)

    def of_seed(self, model: str, seed: int, losses: Losses | None, hits: Floats) -> pd.DataFrame:
        return self._rows("seed", _WHOLE, pd.Index([seed]), model, losses, hits)

    def _rows(
        self,
        by: str,
        codes: np.ndarray,
        parts: pd.Index,
        model: str,
        losses: Losses | None,
        hits: Floats,
    ) -> pd.DataFrame:
        counts = np.array([sums(x, codes, self._origins.series) for x in (hits, ~np.isnan(hits))])
        # By series, the series axis holds the parts, and there is nothing to average.
        axes, weights = ((0, 2, 1), np.ones(1)) if by == "series" else ((0, 1, 2), None)
        with np.errstate(all="ignore"):
            right, moved = counts.transpose(axes)
            accuracy = weighted_mean(right / moved, self._weights if weights is None else weights)
        score = np.full(len(parts), np.nan)
        if losses and (not losses.is_by_date or by in ("year", "seed")):
            found = losses.score(losses.totals(codes).transpose(axes), weights)
            score[: len(found)] = found
        values = by, parts.astype(str), model, score, accuracy
        return pd.DataFrame(dict(zip(self.columns, values, strict=True)))
