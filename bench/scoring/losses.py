"""The losses of a model and of its baseline, scaled so that they can be summed over series."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from bench.core.contract import Floats, Rows
from bench.core.errors import InputError, one_line
from bench.core.specs.metrics import Outcome
from bench.core.specs.tasks import Comparison, Panel
from bench.scoring.outcomes import Origins

Loss = Callable[[Panel], Floats]
LOSS_COLUMNS = ["model", "cutoff", "loss", "baseline_loss"]
POWERS = {"ratio": 1.0, "root ratio": 0.5}
_HUGE = 1e100  # a loss that overflows or is undefined must still count against its model
WHOLE = np.zeros((1, 1), int)  # a `parts` argument that puts every forecast into the same part


class Losses:
    """A model's and its baseline's losses as (origins, steps), zero where nothing is scored.

    If the task compares losses as a ratio, they are divided by the baseline's mean loss on their
    series, so that series of any scale count equally. If the task gives one loss per date, it is
    stored at that date's first origin, and the panel is treated as a single series.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, loss: Loss, comparison: Comparison, outcomes: Sequence[Outcome], origins: Origins
    ) -> None:
        self.comparison, self.origins = comparison, origins
        own, self.is_by_date = evaluate(loss, outcomes, origins)
        baseline, _ = evaluate(loss, [each.baseline or each for each in outcomes], origins)
        self.series, self.weights = origins.series, np.array([each.weight for each in outcomes])
        if self.is_by_date:
            self.series, self.weights = np.zeros_like(origins.series), np.ones(1)
        known = np.isfinite(baseline)
        baseline, scale = np.where(known, baseline, 0), self.weights
        if comparison != "difference":
            if (baseline < 0).any() or (own < 0).any():
                raise InputError('A loss that can be negative needs comparison="difference".')
            totals, counts = (np.bincount(self.series, x.sum(axis=1)) for x in (baseline, known))
            scale = np.nan_to_num(self.weights * counts / totals, posinf=0)
        self.factor = known * scale[self.series, None]  # by which each loss is multiplied
        self.model = np.where(self.factor > 0, np.fmin(own * self.factor, _HUGE), 0)
        self.baseline = baseline * self.factor
        self.is_scored = self.factor.sum(axis=1) > 0  # for each origin
        self.differences = self.by_date(self.model - self.baseline)
        # The baseline's loss by date, or None if the task compares losses by their difference.
        self.reference = None if comparison == "difference" else self.by_date(self.baseline)

    def by_date(self, values: Floats) -> Floats:
        """The mean over steps and series, on each date on which any is scored."""
        return self.origins.by_date(np.where(self.is_scored, values.mean(axis=1), np.nan))

    def totals(self, parts: np.ndarray) -> Floats:
        """The numerator and the denominator of the score: (2, parts, series)."""
        pair = self.model, self.baseline
        if self.comparison == "difference":
            pair = self.model - self.baseline, self.factor
        return np.array([sums(each, parts, self.series) for each in pair])

    def score(self, totals: Floats, weights: Floats | None = None) -> Floats:
        """The score from `totals`, averaged over their last axis (geometrically for a ratio)."""
        weights = self.weights if weights is None else weights
        values = totals[0] / totals[1]
        if self.comparison == "difference":
            return weighted_mean(values, weights)
        logs = np.where(totals[1] > 0, np.log(values), np.nan)
        return np.exp(weighted_mean(logs, weights) * POWERS[self.comparison])

    def overall(self) -> float:
        if (self.model == _HUGE).any():
            return np.inf
        return float(self.score(self.totals(WHOLE))[0])

    def table(self, model: str) -> pd.DataFrame:
        """The losses by date that the verdict is based on."""
        dates = self.origins.dates[np.unique(self.origins.date[self.is_scored])]
        values = model, dates, self.by_date(self.model), self.by_date(self.baseline)
        return pd.DataFrame(dict(zip(LOSS_COLUMNS, values, strict=True)))


def evaluate(loss: Loss, outcomes: Sequence[Outcome], origins: Origins) -> tuple[Floats, bool]:
    """Returns a task's loss as (origins, steps), and whether the task gave one value per date."""
    panel = Panel(outcomes, origins.date)
    try:
        values = np.asarray(loss(panel), float)
    except Exception as error:
        raise InputError(f"The task's loss failed with {one_line(error)}") from error
    y = panel.stack(lambda outcome: outcome.y)
    if values.shape == y.shape:
        return np.where(np.isnan(y), np.nan, values), False
    if values.shape != origins.dates.shape:
        raise InputError(
            f"The task's loss has the shape {values.shape}. It must be {origins.dates.shape}, "
            f"a value per date, or {y.shape}, a value per forecast."
        )
    placed = np.full((len(y), 1), np.nan)
    placed[np.unique(origins.date, return_index=True)[1], 0] = values
    return placed, True


def parity(comparison: Comparison) -> float:
    """The score of a model that is as good as the baseline."""
    return 0.0 if comparison == "difference" else 1.0


def relation(comparison: Comparison) -> str:
    return "minus" if comparison == "difference" else "divided by"


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """The weighted mean over the last axis, ignoring NaN."""
    counted = ~np.isnan(values) * weights
    return (np.where(counted > 0, values, 0) * counted).sum(axis=-1) / counted.sum(axis=-1)


def sums(values: Floats, parts: np.ndarray, series: Rows) -> Floats:
    """Sums (origins, steps) into (parts, series). `parts` gives the part of each origin or step.

    It may also give the part of each single forecast.
    """
    if parts.shape[1] == 1 or values.shape[1] == 1:
        values, parts = np.nansum(values, axis=1, keepdims=True), parts[:, :1]
    shape = parts.max() + 1, series.max() + 1
    cells = np.ravel_multi_index(np.broadcast_arrays(parts, series[:, None]), shape).ravel()
    totals = np.bincount(cells, np.nan_to_num(values).ravel(), np.prod(shape))
    return totals.astype(float, copy=False).reshape(shape)


def hits(outcomes: Sequence[Outcome]) -> Floats:
    """(origins, horizon): 1 if the direction was right, 0 if wrong, 1/2 if none was predicted.

    It is NaN where the series did not move.
    """
    moves = np.concatenate([outcome.moves() for outcome in outcomes])
    predicted = np.concatenate([outcome.calls() for outcome in outcomes])
    return np.where(moves == 0, np.nan, (1 + moves * predicted) / 2)
