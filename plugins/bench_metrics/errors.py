"""Metrics of point forecasts."""

from functools import partial

import numpy as np

import bench
from bench_metrics.ratio import ratio


def mae(outcome: bench.Outcome) -> float:
    return float(np.abs(outcome.y - outcome.y_hat).mean())


def mse(outcome: bench.Outcome) -> float:
    return float(np.square(outcome.y - outcome.y_hat).mean())


def rmse(outcome: bench.Outcome) -> float:
    return float(np.sqrt(mse(outcome)))


def nrmse(outcome: bench.Outcome) -> float:
    return ratio(rmse(outcome), np.abs(outcome.y).mean())


def mape(outcome: bench.Outcome) -> float:
    if (outcome.y <= 0).any():
        return np.nan
    return float(100 * (np.abs(outcome.y - outcome.y_hat) / outcome.y).mean())


def smape(outcome: bench.Outcome) -> float:
    sizes = np.abs(outcome.y) + np.abs(outcome.y_hat)
    # Forecasting zero for zero is no error.
    return float(200 * (np.abs(outcome.y - outcome.y_hat) / np.where(sizes, sizes, 1)).mean())


def mase(outcome: bench.Outcome) -> float:
    if not (outcome.scale > 0).all():
        return np.nan
    return float((np.abs(outcome.y - outcome.y_hat) / outcome.scale).mean())


def r2(outcome: bench.Outcome) -> float:
    return np.nan if _is_constant(outcome.y) else 1 - mse(outcome) / float(outcome.y.var())


def pearson(outcome: bench.Outcome) -> float:
    if _is_constant(outcome.y) or _is_constant(outcome.y_hat):
        return np.nan
    y, y_hat = outcome.y - outcome.y.mean(), outcome.y_hat - outcome.y_hat.mean()
    return ratio(np.vdot(y, y_hat), np.linalg.norm(y) * np.linalg.norm(y_hat))


def rel_rmse(outcome: bench.Outcome) -> float:
    model, baseline = outcome.comparable_errors()
    return ratio(np.linalg.norm(model), np.linalg.norm(baseline))


def rel_mae(outcome: bench.Outcome) -> float:
    model, baseline = outcome.comparable_errors()
    return ratio(np.abs(model).sum(), np.abs(baseline).sum())


def _is_constant(values: bench.Floats) -> bool:
    """Compares the extremes, since rounding can leave a constant's variance slightly above zero."""
    return bool(values.min() == values.max())


def specs() -> list[bench.MetricSpec]:
    shares = "For a price, errors are shares of the price at the cutoff."
    main, spec = bench.MetricSpec, partial(bench.MetricSpec, headline=False)
    return [
        main(
            "rel_rmse",
            rel_rmse,
            summary=f"RMSE divided by the baseline's. {shares}",
            average="geometric",
        ),
        spec(
            "rel_mae",
            rel_mae,
            summary="MAE divided by the baseline's, scaled as rel_rmse is.",
            average="geometric",
        ),
        main("rmse", rmse, summary="Root of the mean squared error, in the target's units."),
        spec("mae", mae, summary="Mean absolute error, in the target's units."),
        spec(
            "mape", mape, summary="Mean absolute error in percent of the actual value, if positive."
        ),
        spec(
            "mase",
            mase,
            summary="MAE divided by that of the seasonal naive forecast up to each cutoff.",
        ),
        spec("smape", smape, summary="Symmetric percentage error, from 0 to 200."),
        spec("mse", mse, summary="Mean squared error."),
        spec("nrmse", nrmse, summary="RMSE divided by the mean absolute actual value."),
        spec("r2", r2, True, summary="Share of variance explained; near 1 for naive on any price."),
        spec("pearson", pearson, True, summary="Correlation of forecasts and actual values."),
    ]
