"""Point-forecast metrics. Each pools all origins and steps of one series; NaN is undefined."""

import numpy as np

import bench


def mae(outcome: bench.Outcome) -> float:
    return float(np.abs(outcome.y - outcome.y_hat).mean())


def mse(outcome: bench.Outcome) -> float:
    return float(np.square(outcome.y - outcome.y_hat).mean())


def rmse(outcome: bench.Outcome) -> float:
    return float(np.sqrt(mse(outcome)))


def nrmse(outcome: bench.Outcome) -> float:
    return _ratio(rmse(outcome), np.abs(outcome.y).mean())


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
    return _ratio(np.vdot(y, y_hat), np.linalg.norm(y) * np.linalg.norm(y_hat))


def rel_rmse(outcome: bench.Outcome) -> float:
    model, naive = outcome.comparable_errors()
    return _ratio(np.linalg.norm(model), np.linalg.norm(naive))


def rel_mae(outcome: bench.Outcome) -> float:
    model, naive = outcome.comparable_errors()
    return _ratio(np.abs(model).sum(), np.abs(naive).sum())


def _is_constant(values: bench.Floats) -> bool:
    """The variance will not tell: rounding in the mean leaves it a little above zero."""
    return bool(values.min() == values.max())


def _ratio(top: float | np.floating, bottom: float | np.floating) -> float:
    return float(top / bottom) if bottom else np.nan


@bench.hookimpl
def bench_metrics() -> list[bench.MetricSpec]:
    spec = bench.MetricSpec
    shares = "For a price, errors are shares of the price at the cutoff."
    return [
        spec("rel_rmse", rel_rmse, summary=f"RMSE over naive's. {shares}", average="geometric"),
        spec("rel_mae", rel_mae, summary=f"MAE over naive's. {shares}", average="geometric"),
        spec("rmse", rmse, summary="Root of the mean squared error, in the target's units."),
        spec("mae", mae, summary="Mean absolute error, in the target's units."),
        spec(
            "mape", mape, summary="Mean absolute error in percent of the actual value, if positive."
        ),
        spec(
            "mase",
            mase,
            summary="Mean absolute error over the seasonal naive one up to each cutoff.",
            headline=False,
        ),
        spec("smape", smape, summary="Symmetric percentage error, from 0 to 200.", headline=False),
        spec("mse", mse, summary="Mean squared error.", headline=False),
        spec("nrmse", nrmse, summary="RMSE over the mean absolute actual value.", headline=False),
        spec(
            "r2",
            r2,
            True,
            summary="Share of variance explained; near 1 for naive on any price.",
            headline=False,
        ),
        spec(
            "pearson",
            pearson,
            True,
            summary="Correlation of forecasts and actual values.",
            headline=False,
        ),
    ]
