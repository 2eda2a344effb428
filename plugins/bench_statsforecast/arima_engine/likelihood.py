"""The exact Gaussian likelihood of an ARIMA equation."""

import numpy as np

import bench
from bench_statsforecast.arima_engine.equation import Equation
from bench_statsforecast.arima_engine.kalman import Filter


class Likelihood:
    """The likelihood of one series under given orders, as a function of the coefficients."""

    def __init__(self, equation: Equation, y: bench.Floats, covariates: bench.Floats) -> None:
        self.equation, self._orders = equation, equation.orders
        self._y = self._orders.differenced(y)
        self.rows = len(self._y)
        self._design = self._orders.differenced(equation.design(covariates))

    def innovations(
        self, coefficients: bench.Floats, rows: int | None = None
    ) -> tuple[bench.Floats, float]:
        """The standardised one-step errors, and the sum of the logs of their variance ratios.

        Once the Kalman filter has settled, the errors are those of conditional least squares, which
        are much cheaper. With an MA root near 1, as SARIMA has on prices, it never does.
        """
        from scipy.signal import lfilter

        y, slopes = self._y[:rows], coefficients[self._orders.estimated :]
        if len(slopes):
            y = y - self._design[:rows] @ slopes
        ar, ma = self._orders.polynomials(coefficients)
        kalman, errors = Filter(ar, ma, np.empty(0)), np.empty_like(y)
        log_ratios = kalman.uncounted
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
        """With the variance concentrated out, and conditional on the first `given_rows` rows."""
        given = max(given_rows - self._orders.lost_rows, 0)
        errors, log_ratios = self.innovations(coefficients)
        if given:
            log_ratios -= self.innovations(coefficients, given)[1]
        with np.errstate(divide="ignore"):  # a perfect fit
            log_variance = np.log(2 * np.pi * np.mean(errors[given:] ** 2))
        return float(-((len(errors) - given) * (log_variance + 1) + log_ratios) / 2)

    def standard_errors(self) -> bench.Floats:
        """From the Hessian. statsforecast uses only the optimiser's rough estimate of it."""
        from statsmodels.tools.numdiff import approx_hess

        coefficients = self.equation.coefficients
        with np.errstate(invalid="ignore"):  # undefined where the fit is no maximum
            curvature = -approx_hess(coefficients, self.log_likelihood, 1e-4 * self.steps())
            if not np.isfinite(curvature).all() or not np.linalg.det(curvature):
                return np.full(len(coefficients), np.nan)
            return np.sqrt(np.diag(np.linalg.inv(curvature)))

    def steps(self) -> bench.Floats:
        """The scale of each coefficient, which sets the size of the optimiser's steps."""
        sizes = np.sqrt(np.mean(self._design**2, axis=0))
        slopes = (self._y.std() or 1.0) / np.where(sizes > 0, sizes, 1.0)
        return np.concatenate([np.ones(self._orders.estimated), slopes])
