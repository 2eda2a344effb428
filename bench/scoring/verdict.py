"""Whether a model's squared errors differ from naive's by more than chance."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from scipy.fft import dct
from scipy.special import stdtr

from bench.contract import Floats
from bench.specs.metrics import Outcome

LEVEL = 0.05
MIN_DEGREES_OF_FREEDOM = 2
MIN_ORIGINS = 30
_HUGE = 1e100  # a loss that overflows must still count against its model

Verdict = Literal["better", "same", "worse"]


def loss_differences(outcomes: Sequence[Outcome], cutoffs: pd.Series) -> pd.Series:
    """The model's squared error minus naive's at each cutoff, in units of naive's mean.

    Series are averaged per date, so ones that move together count as one piece of evidence.
    """
    differences = []
    for outcome in outcomes:
        with np.errstate(over="ignore"):
            model, naive = (np.mean(errors**2, axis=1) for errors in outcome.comparable_errors())
            differences.append(np.minimum((model - naive) / (naive.mean() or np.nan), _HUGE))
    per_origin = pd.Series(np.concatenate(differences), index=cutoffs.to_numpy())
    return per_origin.groupby(level=0).mean().dropna()


def degrees_of_freedom(origins: int, overlap: float) -> int:
    """How many cosine terms estimate the variance; 0 if there are too few origins for a test.

    The first bound is from Lazarus, Lewis, Stock and Watson (2018). The second keeps the shortest
    cosine slower than the dependence that overlapping horizons bring.
    """
    terms = int(min(0.4 * origins ** (2 / 3), origins / (6 * max(overlap, 1))))
    return terms if origins >= MIN_ORIGINS and terms >= MIN_DEGREES_OF_FREEDOM else 0


def diebold_mariano(differences: Floats, overlap: float) -> float:
    """The two-sided p-value for a mean of zero, or NaN if there are too few origins.

    `overlap` is the horizon over the step. The equal-weighted cosine variance makes the statistic
    Student's t; with the usual Newey-West one, a 5% test at horizon 20 rejects 9% of the time.
    """
    terms = degrees_of_freedom(len(differences), overlap)
    if not terms:
        return np.nan
    mean = differences.mean()
    if np.abs(differences).max() < 1e-9:  # naive again, but for rounding
        return 1.0
    variance = np.mean(dct(differences, norm="ortho")[1 : terms + 1] ** 2)
    with np.errstate(divide="ignore"):
        return float(2 * stdtr(terms, -abs(mean) / np.sqrt(variance / len(differences))))


def holm(p_values: pd.Series) -> pd.Series:
    """Adjusts for the number of models tested, which NaNs do not count toward."""
    ordered = p_values.dropna().sort_values()
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def verdicts(differences: dict[str, pd.Series], overlap: float) -> pd.DataFrame:
    """Each model's `verdict` and adjusted `p_value`, from its loss differences."""
    raw = {model: diebold_mariano(d.to_numpy(), overlap) for model, d in differences.items()}
    p_values = holm(pd.Series(raw, dtype=float))

    def verdict(model: str) -> Verdict:
        if not p_values[model] < LEVEL:
            return "same"
        return "better" if differences[model].mean() < 0 else "worse"

    named = pd.Series({model: verdict(model) for model in differences}, dtype=object)
    return pd.DataFrame({"verdict": named, "p_value": p_values})
