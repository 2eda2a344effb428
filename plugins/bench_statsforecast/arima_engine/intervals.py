"""The shape of ARIMA's prediction intervals: the quantiles of the standardised forecast error."""

import numpy as np

import bench


def normal_shape(task: bench.Task) -> bench.Floats:
    from scipy.special import ndtri

    return ndtri(task.quantiles)


def simulated_shape(
    errors: bench.Floats, shock_weights: bench.Floats, paths: int, task: bench.Task
) -> bench.Floats:
    """(horizon, levels), from paths whose shocks are drawn from the past one-step `errors`.

    The model is linear, so a path is the point forecast plus a weighted sum of its shocks. One set
    of draws therefore serves every cutoff, whichever others are asked for.
    """
    from scipy.linalg import toeplitz

    pool = (errors - errors.mean()) / (errors.std() or 1.0)
    shocks = np.random.default_rng(task.seed).choice(pool, (task.horizon, paths))
    sums = np.sort(np.tril(toeplitz(shock_weights)) @ shocks)  # quantiles are faster once sorted
    deviations = np.sqrt(np.cumsum(shock_weights**2))
    return np.quantile(sums, task.quantiles, axis=1).T / deviations[:, None]
