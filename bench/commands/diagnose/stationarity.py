"""Whether a series wanders or returns to its mean, by the ADF and KPSS tests."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.commands.diagnose.subject import standardised
from bench.core.contract import Floats

SIGNIFICANCE = 0.05
MOST_ROWS = 100_000
# Choosing the lags takes a regression for each, so beyond this the last rows choose them.
_ROWS_TO_SEARCH_ALL = 25_000
_SEARCH_ROWS = 5_000


@dataclass(frozen=True)
class Statistic:
    statistic: float
    p_value: float
    lags: int

    @property
    def rejects(self) -> bool:
        return self.p_value < SIGNIFICANCE


def adf(values: Floats) -> Statistic | None:
    """With a constant, and lags by AIC. A small p-value says that the series returns to a mean."""
    from statsmodels.tsa.stattools import adfuller

    if len(values) <= _ROWS_TO_SEARCH_ALL:
        return _tested(adfuller, values)
    searched = _tested(adfuller, values[-_SEARCH_ROWS:])
    return _tested(adfuller, values, maxlag=searched.lags if searched else 0, autolag=None)


def kpss(values: Floats) -> Statistic | None:
    """A small p-value says that the series wanders. The tables end at 0.01 and at 0.1."""
    from statsmodels.tsa import stattools

    return _tested(stattools.kpss, values)


def is_stationary(adf: Statistic | None, kpss: Statistic | None) -> bool | None:
    """None if the tests disagree, or if one could not be done."""
    if adf is None or kpss is None or adf.rejects == kpss.rejects:
        return None
    return adf.rejects


def _tested(test: Callable[..., Any], values: Floats, **options: Any) -> Statistic | None:
    """None for a series that leaves the test nothing to estimate, such as a constant."""
    values = standardised(values[-MOST_ROWS:])
    try:
        # They warn of a p-value at the end of a table, and of a regression that fits exactly.
        with warnings.catch_warnings(action="ignore"):
            result = test(values, result_object=True, **options)
    except (ValueError, OverflowError):
        return None
    if not np.isfinite(result.statistic):
        return None
    return Statistic(float(result.statistic), float(result.pvalue), int(result.lags))
