"""The task `value`: are the point forecasts closer to the next values than the random walk's?"""

import numpy as np

import bench

_HISTORICAL_MEAN = bench.Baseline(
    "historical_mean",
    "the historical mean",
    kinds=("stationary",),
    reason="A stationary series, such as returns, reverts to its mean, which makes its last value "
    "easy to beat. It is therefore compared with the historical mean.",
)


def squared_error(panel: bench.Panel) -> bench.Floats:
    return panel.stack(lambda outcome: ((outcome.y - outcome.y_hat) / outcome.unit) ** 2)


def squared_distance(panel: bench.Panel) -> bench.Floats:
    return panel.stack(lambda outcome: np.subtract(*outcome.comparable_errors()) ** 2)


VALUE = bench.TaskSpec(
    "value",
    squared_error,
    [_HISTORICAL_MEAN, bench.Baseline("naive", "the random walk")],
    summary="The next values, judged by their squared error against the random walk.",
    score="rel_rmse",
    comparison="root ratio",
    loss_name="squared error",
    mean_name="RMSE",
    loss_note="For a price, errors are shares of the price at the cutoff.",
    rivals=("naive",),
    distance=squared_distance,
)
