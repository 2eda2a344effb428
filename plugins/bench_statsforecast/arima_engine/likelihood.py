"""The exact Gaussian likelihood as a sum of squares, which converges fast from a near start."""

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

import bench
from bench_statsforecast.arima_engine.equation import Equation
from bench_statsforecast.arima_engine.kalman import Filter

# An update stops once a step gains less log-likelihood than this, or after so many steps.
_SMALLEST_GAIN = 0.002
_MAX_STEPS = 30
# A maximum often lies at 1 itself, so the search may pass it, but not run away.
_MAX_MA_ROOT = 1.1


class Likelihood:
    """Of one series under an equation's orders, as a function of the coefficients."""

    def __init__(self, equation: Equation, y: bench.Floats, covariates: bench.Floats) -> None:
        self._equation, self._orders = equation, equation.orders
        self._y = self._orders.differenced(y)
        self._design = self._orders.differenced(equation.design(covariates))

    def innovations(
        self, coefficients: bench.Floats, rows: int | None = None
    ) -> tuple[bench.Floats, float]:
        """The one-step errors at equal variance, and the sum of the logs of their variance ratios.

        Once the Kalman filter has settled, the errors are those of conditional least squares, which
        are much cheaper. With an MA root near 1, as SARIMA has on prices, it never does.
        """
        from scipy.signal import lfilter

        y, slopes = self._y[:rows], coefficients[self._orders.estimated :]
        if len(slopes):
            y = y - self._design[:rows] @ slopes
        ar, ma = self._orders.polynomials(coefficients)
        kalman, errors = Filter(ar, ma, np.empty(0)), np.empty_like(y)
        log_ratios = kalman.uncounted if len(y) else 0.0
        while kalman.rows < len(y) and not kalman.has_settled:
            chunk = slice(kalman.rows, 3 * kalman.rows + 32)
            errors[chunk], chunk_ratios = kalman.advance(y[chunk], want_errors=True)
            log_ratios += chunk_ratios
        if kalman.rows < len(y):
            lags = np.zeros((2, len(kalman.state) + 1))
            lags[:, 0], lags[0, 1 : len(ar) + 1], lags[1, 1 : len(ma) + 1] = 1, -ar, ma
            start = -kalman.transition @ kalman.state
            errors[kalman.rows :] = lfilter(*lags, y[kalman.rows :], zi=start)[0]
        return errors, log_ratios

    def log_likelihood(self, coefficients: bench.Floats, given_rows: int = 0) -> float:
        """At the best variance. With `given_rows`, of the later rows given those first ones."""
        given = max(given_rows - self._orders.lost_rows, 0)
        errors, log_ratios = self.innovations(coefficients)
        log_ratios -= self.innovations(coefficients, given)[1]
        with np.errstate(divide="ignore"):  # a perfect fit
            log_variance = np.log(2 * np.pi * np.mean(errors[given:] ** 2))
        return float(-((len(errors) - given) * (log_variance + 1) + log_ratios) / 2)

    def maximised(self) -> Equation:
        """By Levenberg-Marquardt from the equation's coefficients, so never worse than those."""
        from scipy.optimize import leastsq

        start = self._invertible(self._equation.coefficients)
        steps, rows = self._steps(), len(self._y)
        refused = np.full(rows, 1e3 * np.abs(self._y).max() + 1)

        # The search starts from ones, since MINPACK's differences are relative to the position.
        def residuals(position: bench.Floats) -> bench.Floats:
            coefficients = start + (position - 1) * steps
            if not self._is_admissible(coefficients):
                return refused
            errors, log_ratios = self.innovations(coefficients)
            return errors * np.exp(log_ratios / (2 * rows)) if np.isfinite(log_ratios) else refused

        best = start
        if len(start):
            position, *_ = leastsq(
                residuals,
                np.ones(len(start)),
                ftol=2 * _SMALLEST_GAIN / rows,
                maxfev=_MAX_STEPS * (len(start) + 1),
                epsfcn=1e-12,
                full_output=True,  # or it warns when it runs out of steps
            )
            best = self._invertible(start + (position - 1) * steps)
        errors, _ = self.innovations(best)
        variance = float(errors @ errors) / (rows - len(best))
        return replace(self._equation, coefficients=best, variance=variance)

    def standard_errors(self) -> bench.Floats:
        """From the curvature. The library's come from the optimiser's rough estimate of it."""
        from statsmodels.tools.numdiff import approx_hess

        coefficients = self._equation.coefficients
        with np.errstate(invalid="ignore"):  # undefined where the fit is no maximum
            curvature = -approx_hess(coefficients, self.log_likelihood, 1e-4 * self._steps())
            if not np.isfinite(curvature).all() or not np.linalg.det(curvature):
                return np.full(len(coefficients), np.nan)
            return np.sqrt(np.diag(np.linalg.inv(curvature)))

    def _steps(self) -> bench.Floats:
        """A large change of each coefficient."""
        sizes = np.sqrt(np.mean(self._design**2, axis=0))
        slopes = (self._y.std() or 1.0) / np.where(sizes > 0, sizes, 1.0)
        return np.concatenate([np.ones(self._orders.estimated), slopes])

    def _parts(self, coefficients: bench.Floats) -> list[bench.Floats]:
        """Views of the AR, MA, seasonal AR and seasonal MA coefficients."""
        edges = [0, *accumulate(self._orders[:4])]
        return [coefficients[first:last] for first, last in pairwise(edges)]

    def _is_admissible(self, coefficients: bench.Floats) -> bool:
        ar, ma, seasonal_ar, seasonal_ma = self._parts(coefficients)
        return all(_roots_below(-lags, 1) for lags in (ar, seasonal_ar)) and all(
            _roots_below(lags, _MAX_MA_ROOT) for lags in (ma, seasonal_ma)
        )

    def _invertible(self, coefficients: bench.Floats) -> bench.Floats:
        """Mirrors MA roots at the unit circle, which changes neither likelihood nor forecasts."""
        coefficients = coefficients.copy()
        for lags in self._parts(coefficients)[1::2]:
            if not _roots_below(lags, 1):
                roots = np.roots([1, *lags])
                lags[:] = np.poly(roots / np.maximum(np.abs(roots), 1) ** 2).real[1:]
        return coefficients


def _roots_below(lags: bench.Floats, limit: float) -> bool:
    """Whether the inverse roots of 1 + lags[0] B + ... are, for a limit of at least 1."""
    return bool(np.abs(lags).sum() < 1 or np.abs(np.roots([1, *lags])).max() < limit)
