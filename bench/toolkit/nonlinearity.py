"""Tests whether a series' past says more about its next value than a linear model uses."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bench.core.contract import Floats
from bench.core.errors import InputError
from bench.toolkit.examples import windows

_HIDDEN_UNITS = 100
_MOST_COMPONENTS = 12
_ROWS_PER_COMPONENT = 10
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Nonlinearity:
    """A small `p_value` says that a linear autoregression misses something in the mean."""

    statistic: float
    p_value: float
    degrees_of_freedom: int  # 0 if there was nothing to test


_UNTESTED = Nonlinearity(statistic=0.0, p_value=1.0, degrees_of_freedom=0)


def nonlinearity_test(values: ArrayLike, lags: int = 1, seed: int = 0) -> Nonlinearity:
    """The neural network test of Lee, White and Granger (1993), on returns or residuals.

    It asks whether random hidden units explain what an autoregression on `lags` values leaves.
    The statistic is Wooldridge's (1990) robust one, as the plain one takes volatility clustering
    for a non-linear mean. Only the last 100,000 values count. A series that is too short,
    constant or exactly linear has the p-value 1.
    """
    from scipy.special import chdtrc, expit

    series = np.asarray(values, dtype=np.float64)
    if series.ndim != 1 or not np.isfinite(series).all():
        raise InputError("The non-linearity test takes one series with no missing value.")
    if lags < 1:
        raise InputError(f"The non-linearity test needs at least one lag, not {lags}.")
    series = series[-MOST_ROWS:]
    spare_rows = len(series) - 2 * lags - 1
    components = min(3 * lags, _MOST_COMPONENTS, spare_rows // _ROWS_PER_COMPONENT)
    if components < 1 or np.ptp(series) == 0:
        return _UNTESTED

    series = (series - series.mean()) / series.std()
    past = windows(series, np.arange(lags, len(series)), lags)
    linear = np.column_stack([np.ones(len(past)), past])
    weights = np.random.default_rng(seed).uniform(-2, 2, (lags + 1, _HIDDEN_UNITS))
    weights[1:] /= math.sqrt(lags)  # so that the units bend where the data lie, at any `lags`
    residuals = _unexplained(series[lags:], linear)
    hidden = _unexplained(expit(linear @ weights), linear)

    # The units are nearly collinear, so their leading principal components stand in for them.
    variances, directions = np.linalg.eigh(hidden.T @ hidden / len(hidden))
    leading = directions[:, variances > 1e-12][:, -components:]
    if residuals.std() < 1e-8 or not leading.size:
        return _UNTESTED
    scores = residuals[:, None] * (hidden @ leading)
    statistic = max(0.0, len(scores) - float(np.sum(_unexplained(linear[:, 0], scores) ** 2)))
    freedom = leading.shape[1]
    return Nonlinearity(statistic, float(chdtrc(freedom, statistic)), freedom)


def _unexplained(values: Floats, regressors: Floats) -> Floats:
    return values - regressors @ np.linalg.lstsq(regressors, values)[0]
