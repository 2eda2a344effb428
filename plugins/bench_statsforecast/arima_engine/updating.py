"""Maximises the likelihood again from the last coefficients, which takes a step or two."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

import bench
from bench_statsforecast.arima_engine.equation import Equation, Orders
from bench_statsforecast.arima_engine.likelihood import Likelihood

# A search stops once a step gains less log-likelihood than this, or after so many steps.
_SMALLEST_GAIN = 0.01
_MAX_STEPS = 30
# A maximum often lies at an MA root of 1, so a search may pass it. Far beyond, the library's
# filter leaves rows out of its sums, which makes false maxima.
_MAX_MA_ROOT = 1.1


def maximised(likelihood: Likelihood) -> Equation:
    """The equation at the nearest maximum. It is never worse than before."""
    equation, orders = likelihood.equation, likelihood.equation.orders
    best = _invertible(equation.coefficients, orders)
    if len(best):
        search = _newton if _has_ma_root_near_one(best, orders, likelihood.rows) else _least_squares
        best = _invertible(search(likelihood, best), orders)
    errors, _ = likelihood.innovations(best)
    variance = float(errors @ errors) / (likelihood.rows - len(best))
    return replace(equation, coefficients=best, variance=variance)


def _least_squares(likelihood: Likelihood, start: bench.Floats) -> bench.Floats:
    from scipy.optimize import leastsq

    steps, rows = likelihood.steps(), likelihood.rows
    errors, log_ratios = likelihood.innovations(start)
    at_start = errors * np.exp(log_ratios / (2 * rows))

    # The search starts from ones, since MINPACK's differences are relative to the position.
    def residuals(position: bench.Floats) -> bench.Floats:
        if (position == 1).all():  # asked for several times
            return at_start.copy()
        coefficients = start + (position - 1) * steps
        if _is_admissible(coefficients, likelihood.equation.orders):
            errors, log_ratios = likelihood.innovations(coefficients)
            if np.isfinite(log_ratios):
                return errors * np.exp(log_ratios / (2 * rows))
        return 10 * at_start

    position, *_ = leastsq(
        residuals,
        np.ones(len(start)),
        ftol=2 * _SMALLEST_GAIN / rows,
        maxfev=_MAX_STEPS * (len(start) + 1),
        epsfcn=1e-12,
        full_output=True,  # or it warns when it runs out of steps
    )
    return start + (position - 1) * steps


def _newton(likelihood: Likelihood, start: bench.Floats) -> bench.Floats:
    """At an MA root of 1 least squares sees no curvature, and stalls."""
    from statsmodels.tools.numdiff import approx_hess1

    steps = likelihood.steps()

    def loss(position: bench.Floats) -> float:
        coefficients = start + position * steps
        is_admissible = _is_admissible(coefficients, likelihood.equation.orders)
        return -likelihood.log_likelihood(coefficients) if is_admissible else np.inf

    position = np.zeros(len(start))
    lowest = loss(position)
    for _ in range(_MAX_STEPS):
        with np.errstate(invalid="ignore"):
            hessian, gradient = approx_hess1(position, loss, 1e-5, return_grad=True)
        if not np.isfinite(hessian).all():
            break
        curvatures, axes = np.linalg.eigh(hessian)
        slopes, sizes = axes.T @ gradient, np.maximum(np.abs(curvatures), 1)
        # The slope is always zero at a root of 1, so a saddle point there needs an extra step.
        moves = slopes / sizes + (curvatures < 0) * np.copysign(sizes**-0.5, slopes)
        before = lowest
        position, lowest = _descended(loss, position, lowest, -axes @ moves)
        if before - lowest < _SMALLEST_GAIN:
            break
    return start + position * steps


def _descended(
    loss: Callable[[bench.Floats], float], position: bench.Floats, value: float, move: bench.Floats
) -> tuple[bench.Floats, float]:
    for share in 0.25 ** np.arange(5):
        if (lower := loss(position + share * move)) < value:
            return position + share * move, lower
    return position, value


def _parts(coefficients: bench.Floats, orders: Orders) -> list[bench.Floats]:
    """Views of the AR, MA, seasonal AR and seasonal MA coefficients."""
    return [coefficients[first:last] for first, last in pairwise([0, *accumulate(orders[:4])])]


def _roots_below(lags: bench.Floats, limit: float) -> bool:
    """Whether all inverse roots of 1 + lags[0] B + ... are below `limit` (the step-down test)."""
    values = [lag / limit**power for power, lag in enumerate(lags.tolist(), 1)]
    while values:
        if not abs(last := values.pop()) < 1:
            return False
        values = [(a - last * b) / (1 - last**2) for a, b in zip(values, values[::-1], strict=True)]
    return True


def _is_admissible(coefficients: bench.Floats, orders: Orders) -> bool:
    parts = _parts(coefficients, orders)
    is_stationary = all(_roots_below(-lags, 1) for lags in parts[::2])
    return is_stationary and all(_roots_below(lags, _MAX_MA_ROOT) for lags in parts[1::2])


def _has_ma_root_near_one(coefficients: bench.Floats, orders: Orders, rows: int) -> bool:
    """Near enough that the first error still has 1% of its effect on the last row."""
    _, ma, _, seasonal_ma = _parts(coefficients, orders)
    limit = 0.01 ** (1 / rows)
    return not (_roots_below(ma, limit) and _roots_below(seasonal_ma, limit**orders.season))


def _invertible(coefficients: bench.Floats, orders: Orders) -> bench.Floats:
    """Mirrors MA roots at the unit circle, which changes neither likelihood nor forecasts."""
    coefficients = coefficients.copy()
    for lags in _parts(coefficients, orders)[1::2]:
        if not _roots_below(lags, 1):
            roots = np.roots([1, *lags])
            lags[:] = np.poly(roots / np.maximum(np.abs(roots), 1) ** 2).real[1:]
    return coefficients
