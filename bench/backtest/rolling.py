"""Rolling forecasts of a fitted model and their errors, for models that are made of others."""

from bench.backtest.adapter import ModelAdapter
from bench.core.contract import Floats, Forecast, History, Rows, Task
from bench.core.protocols import Model


def predict(model: Model, history: History, task: Task) -> Forecast:
    """The model's `predict`, checked against the contract."""
    return ModelAdapter(model).predict(history, task)


def roll(model: Model, history: History, ends: Rows, task: Task) -> Forecast:
    """Row `i` is the fitted model's forecast from the first `ends[i]` rows. Ends must ascend."""
    return ModelAdapter(model).roll(history, ends, task)


def step_errors(y: Floats, points: Floats, first_end: int, step: int) -> Floats:
    """The realised errors of the forecasts for `step`, aligned with the last rows of `y`.

    `points[i]` is the forecast from the first `first_end + i` rows. The result's last item is the
    error on `y[-1]`, so nothing in it depends on a later row.
    """
    actual = y[first_end + step - 1 :]
    return actual - points[: len(actual), step - 1]
