"""Each model's score and accuracy by step, year, series, group and seed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.scoring.losses import WHOLE, Losses, sums, weighted_mean
from bench.scoring.outcomes import Outcomes


class Breakdowns:
    """Computes the score and accuracy of each part per series, then averages over the series."""

    def __init__(self, outcomes: Outcomes) -> None:
        origins, targets = outcomes.origins, outcomes.targets
        self._series, self._weights = origins.series, outcomes.weights
        labels = {
            "step": np.arange(1, targets.shape[1] + 1)[None],
            "year": np.fmax.accumulate(targets, axis=1).astype("datetime64[Y]").astype(int) + 1970,
            "group": origins.table["group"].fillna("no group").to_numpy()[:, None],
        }
        splits = []
        for by, grid in labels.items():
            codes, parts = pd.factorize(grid.ravel(), sort=True)
            splits.append((by, codes.reshape(grid.shape), parts))
        splits.append(("series", WHOLE, origins.names))
        self._splits = [(by, codes, parts) for by, codes, parts in splits if len(parts) > 1]

    def rows(
        self, model: str, losses: Losses | None, hits: Floats, seed: int | None = None
    ) -> Iterator[tuple[str, str, str, float, float]]:
        """Yields (split, part, model, score, accuracy) for each part, or once for a `seed`."""
        for by, codes, parts in self._splits if seed is None else [("seed", WHOLE, [seed])]:
            counts = np.array([sums(x, codes, self._series) for x in (hits, ~np.isnan(hits))])
            # In the split by series each series is a part, so there is no average over series.
            axes, weights = ((0, 2, 1), np.ones(1)) if by == "series" else ((0, 1, 2), None)
            right, moved = counts.transpose(axes)
            accuracy = weighted_mean(right / moved, self._weights if weights is None else weights)
            score = np.full(len(parts), np.nan)
            if losses and (not losses.is_by_date or by in ("year", "seed")):
                found = losses.score(losses.totals(codes).transpose(axes), weights)
                score[: len(found)] = found
            for number, part in enumerate(parts):
                yield by, str(part), model, score[number], accuracy[number]
