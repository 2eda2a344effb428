"""Where a result holds: by step, year, series and group."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.scoring.losses import Losses, relative_rmse, sums
from bench.scoring.outcomes import Outcomes

COLUMNS = ["by", "part", "model", "rel_rmse", "accuracy"]


class Breakdowns:
    """Both measures are taken on each series, and then averaged as the board's are."""

    def __init__(self, outcomes: Outcomes) -> None:
        origins, targets, self._weights = outcomes.origins, outcomes.targets, outcomes.weights
        self._series, self._names, self._shape = (
            origins.series[:, None],
            origins.names,
            targets.shape,
        )
        years = np.fmax.accumulate(targets, axis=1).astype("datetime64[Y]").astype(int) + 1970
        labels = {
            "step": np.arange(1, targets.shape[1] + 1)[None],
            "year": years,
            "group": origins.table["group"].fillna("no group").to_numpy()[:, None],
        }
        self._splits: dict[str, tuple[np.ndarray, pd.Index]] = {}
        for by, grid in labels.items():
            codes, parts = pd.factorize(grid.ravel(), sort=True)
            if len(parts) > 1:
                self._splits[by] = codes.reshape(grid.shape), pd.Index(parts)

    def of(self, model: str, losses: Losses | None, hits: Floats) -> Iterator[pd.DataFrame]:
        for by, (codes, parts) in self._splits.items():
            yield _rows(by, parts, model, self._totals(codes, losses, hits), self._weights)
        if len(self._names) > 1:
            totals = self._totals(np.zeros((1, 1), int), losses, hits)
            yield _rows("series", self._names, model, [total.T for total in totals], 1.0)

    def of_seed(self, model: str, seed: int, losses: Losses | None, hits: Floats) -> pd.DataFrame:
        totals = self._totals(np.zeros((1, 1), int), losses, hits)
        return _rows("seed", pd.Index([seed]), model, totals, self._weights)

    def _totals(self, codes: np.ndarray, losses: Losses | None, hits: Floats) -> list[Floats]:
        """Each is (parts, series)."""
        rows, nothing = np.broadcast_to(codes, self._shape), np.zeros(self._shape)
        pair = (losses.model, losses.baseline) if losses else (nothing, nothing)
        return [sums(each, rows, self._series) for each in (*pair, hits, 1.0 - np.isnan(hits))]


def _rows(
    by: str, parts: pd.Index, model: str, totals: list[Floats], weights: Floats | float
) -> pd.DataFrame:
    own, baseline, right, moved = totals
    with np.errstate(all="ignore"):
        accuracy = np.nansum(weights * right / moved, axis=1) / (weights * (moved > 0)).sum(axis=1)
    values = by, parts.astype(str), model, relative_rmse(own, baseline, weights), accuracy
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))
