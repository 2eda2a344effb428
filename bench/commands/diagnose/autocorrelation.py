"""Autocorrelations and the Ljung-Box test, made robust to changing volatility."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bench.commands.diagnose.subject import standardised
from bench.core.contract import Floats

_Z_95 = 1.959964
_MOST_LAGS = 200
_INVERSE_ORDER = 20


@dataclass(frozen=True, eq=False)
class Correlogram:
    """Each array starts at lag 0."""

    acf: Floats
    pacf: Floats
    inverse_acf: Floats
    band: Floats  # 95% of an unpredictable series' autocorrelations lie within plus or minus this


@dataclass(frozen=True)
class LjungBox:
    lags: int
    statistic: float
    p_value: float
    robust_p_value: float  # allows for changing volatility


def correlogram(values: Floats, season: int) -> Correlogram | None:
    """Covers 40 lags or two seasons, as far as the rows allow. A constant has none."""
    from statsmodels.tsa.arima_process import arma_acf
    from statsmodels.tsa.stattools import levinson_durbin

    if np.ptp(values) == 0:
        return None
    lags = min(max(40, 2 * season + 1), _MOST_LAGS, len(values) // 3)
    acf, variances = _autocorrelations(values, lags)
    recursion = levinson_durbin(acf, lags, isacov=True)
    # Cleveland (1972): the ACF of the moving average that has a long autoregression's coefficients.
    order = min(lags, _INVERSE_ORDER)
    inverse = arma_acf([1], np.r_[1, -recursion.phi[1 : order + 1, order]], lags=order + 1)
    return Correlogram(acf, recursion.pacf, inverse, _Z_95 * np.sqrt(variances))


def ljung_box(values: Floats, lags: Iterable[int], estimated: int = 0) -> tuple[LjungBox, ...]:
    """Tests at each lag that the rows allow and that exceeds the `estimated` coefficients."""
    from scipy.special import chdtrc
    from statsmodels.tsa.stattools import q_stat

    usable = [lag for lag in lags if estimated < lag <= len(values) // 2]
    if np.ptp(values) == 0 or not usable:
        return ()
    acf, variances = _autocorrelations(values, max(usable))
    at = np.array(usable) - 1
    plain, robust = q_stat(acf[1:], len(values))[0][at], np.cumsum(acf[1:] ** 2 / variances[1:])[at]
    p_values = chdtrc(at + 1 - estimated, [plain, robust])
    return tuple(map(LjungBox, usable, plain.tolist(), *p_values.tolist()))


def _autocorrelations(values: Floats, lags: int) -> tuple[Floats, Floats]:
    """The ACF, and its variances if only the volatility is predictable (Diebold, 1986)."""
    from statsmodels.tsa.stattools import acf, acovf

    scaled, rows = standardised(values), len(values)
    observed = acovf(scaled**2, demean=False, fft=True)[: lags + 1] / rows
    # Ljung and Box's variances are the floor, since a single jump makes the observed ones tiny.
    steady = (rows - np.arange(lags + 1)) / rows / (rows + 2)
    return acf(scaled, nlags=lags, fft=True), np.maximum(observed, steady)
