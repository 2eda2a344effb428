"""How much a series' past says about its next value, if used in a straight line."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bench.commands.diagnose.subject import standardised
from bench.core.contract import Floats

Z_95 = 1.959964
_MOST_LAGS = 200
_INVERSE_ORDER = 20


@dataclass(frozen=True, eq=False)
class Correlogram:
    """Each array starts at lag 0."""

    acf: Floats
    pacf: Floats
    inverse_acf: Floats
    band: Floats  # 95% of an unpredictable series' autocorrelations lie within it

    def beyond_band(self, values: Floats) -> list[int]:
        return [int(lag) for lag in np.flatnonzero(np.abs(values) > self.band) if lag]


@dataclass(frozen=True)
class LjungBox:
    lags: int
    statistic: float
    p_value: float
    robust_p_value: float  # allows for changing volatility


def correlogram(values: Floats, season: int) -> Correlogram | None:
    """Over 40 lags or two seasons. None for a constant."""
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
    return Correlogram(acf, recursion.pacf, inverse, Z_95 * np.sqrt(variances))


def ljung_box(values: Floats, lags: Iterable[int], estimated: int = 0) -> tuple[LjungBox, ...]:
    """At those lags that the rows allow, and that exceed the count of `estimated` coefficients."""
    from scipy.special import chdtrc
    from statsmodels.tsa.stattools import q_stat

    usable = sorted({lag for lag in lags if estimated < lag <= len(values) // 2})
    if np.ptp(values) == 0 or not usable:
        return ()
    acf, variances = _autocorrelations(values, usable[-1])
    plain = q_stat(acf[1:], len(values))[0]
    robust = np.cumsum(acf[1:] ** 2 / variances[1:])
    return tuple(
        LjungBox(
            lags=lag,
            statistic=float(plain[lag - 1]),
            p_value=float(chdtrc(lag - estimated, plain[lag - 1])),
            robust_p_value=float(chdtrc(lag - estimated, robust[lag - 1])),
        )
        for lag in usable
    )


def _autocorrelations(values: Floats, lags: int) -> tuple[Floats, Floats]:
    """With their variances if nothing is predictable but the volatility (Diebold, 1986)."""
    from statsmodels.tsa.stattools import acf, acovf

    scaled, rows = standardised(values), len(values)
    observed = acovf(scaled**2, demean=False, fft=True)[: lags + 1] / rows
    # Never less than Ljung and Box's, which a lone jump would bring about.
    steady = (rows - np.arange(lags + 1)) / rows / (rows + 2)
    return acf(scaled, nlags=lags, fft=True), np.maximum(observed, steady)
