"""A model's squared errors and its baseline's, in a form that can be added over series."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.contract import Floats
from bench.core.specs.metrics import Outcome

_HUGE = 1e50  # an error that overflows must still count against its model


@dataclass(frozen=True, eq=False)
class Losses:
    """(origins, horizon), in units of the baseline's mean on the series, as in `scaled_errors`."""

    model: Floats
    baseline: Floats
    weights: Floats  # (series,)

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Losses":
        own, rival = scaled_errors(outcomes)
        return cls(own**2, rival**2, np.array([outcome.weight for outcome in outcomes]))

    def relative_rmse(self, series: np.ndarray) -> float:
        """`series` holds the number of each origin's."""
        whole = np.zeros_like(series)
        own, rival = (sums(each.sum(1), whole, series)[0] for each in (self.model, self.baseline))
        return float(relative_rmse(own, rival, self.weights))


def scaled_errors(outcomes: Sequence[Outcome]) -> tuple[Floats, Floats]:
    """The model's and the baseline's, (origins, horizon), over the baseline's RMSE on the series.

    Their squares carry the series' weight. A step without an actual value adds no error. An origin
    without any is NaN, as is a series without weight or on which the baseline makes no error.
    """
    pairs = []
    with np.errstate(all="ignore"):
        for outcome in outcomes:
            missing = np.isnan(outcome.y)
            errors = np.where(missing, 0, outcome.comparable_errors())
            size = np.sqrt(np.sum(errors[1] ** 2) / np.sum(~missing) / np.float64(outcome.weight))
            size = size if 0 < size < np.inf else np.nan
            pairs.append(np.where(missing[:, :1], np.nan, (errors / size).clip(-_HUGE, _HUGE)))
    own, rival = np.concatenate(pairs, axis=1)
    return own, rival


def relative_rmse(model: Floats, baseline: Floats, weights: Floats | float) -> Floats:
    """From sums of losses with the series last: the geometric mean over those that have any."""
    with np.errstate(all="ignore"):
        known = baseline > 0
        logs = np.where(known, np.log(model / baseline), 0)
        return np.exp((logs * weights).sum(axis=-1) / (known * weights).sum(axis=-1) / 2)


def sums(values: Floats, rows: np.ndarray, series: np.ndarray) -> Floats:
    """A table of totals, with a row for each number in `rows` and a column for each series."""
    shape = rows.max() + 1, series.max() + 1
    cells = np.ravel_multi_index(np.broadcast_arrays(rows, series), shape).ravel()
    totals = np.bincount(cells, np.nan_to_num(values).ravel(), np.prod(shape))
    return totals.astype(float, copy=False).reshape(shape)


def hits(outcomes: Sequence[Outcome]) -> Floats:
    """(origins, horizon): 1 for a right call, 1/2 for none, and NaN where nothing moved."""
    moves = np.concatenate([outcome.moves() for outcome in outcomes])
    calls = np.concatenate([outcome.calls() for outcome in outcomes])
    return np.where(moves == 0, np.nan, (1 + moves * calls) / 2)
