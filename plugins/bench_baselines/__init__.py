"""The forecasts that any model should have to beat."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

import bench


class Naive(bench.Batched):
    """The random walk: repeats the last value."""

    def fit(self, history: bench.History, task: bench.Task) -> None:
        """Nothing to estimate."""

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        return bench.Forecast(point=np.repeat(history.y[ends - 1, None], task.horizon, axis=1))


class Drift(bench.Batched):
    """The last value plus the training data's mean change per step."""

    def fit(self, history: bench.History, task: bench.Task) -> None:
        bench.require_rows(history, 2)
        self._slope = (history.y[-1] - history.y[0]) / (len(history.y) - 1)

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        steps = np.arange(1, task.horizon + 1)
        return bench.Forecast(point=history.y[ends - 1, None] + self._slope * steps)


@dataclass
class WindowMean(bench.Batched):
    """The mean of the last few values."""

    window: Annotated[bench.Count, "Rows averaged."] = 20

    def fit(self, history: bench.History, task: bench.Task) -> None:
        self.warmup = self.window
        bench.require_rows(history, self.warmup)

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        means = np.array([history.y[end - self.window : end].mean() for end in ends])
        return bench.Forecast(point=np.repeat(means[:, None], task.horizon, axis=1))


class HistoricalMean(bench.Batched):
    """The mean of all values so far: the baseline for returns."""

    def fit(self, history: bench.History, task: bench.Task) -> None:
        """Nothing to estimate."""

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        means = history.y.cumsum()[ends - 1] / ends
        return bench.Forecast(point=np.repeat(means[:, None], task.horizon, axis=1))


@dataclass
class SeasonalNaive(bench.Batched):
    """Repeats the last season."""

    season: bench.Season = None

    def fit(self, history: bench.History, task: bench.Task) -> None:
        self.warmup = self.season or task.season
        bench.require_rows(history, self.warmup)

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        season = self.season or task.season
        rows = ends[:, None] - season + np.arange(task.horizon) % season
        return bench.Forecast(point=history.y[rows])


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    source = "Hyndman and Athanasopoulos, Forecasting: Principles and Practice"
    baseline = partial(bench.ModelSpec, source=source, cost=0, cached=True)
    return [
        baseline("naive", Naive),
        baseline("drift", Drift),
        baseline("window_mean", WindowMean),
        # Not in `all`, since it is useless on prices. The task `value` adds it for stationary data.
        baseline("historical_mean", HistoricalMean, in_all=False),
        baseline("seasonal_naive", SeasonalNaive),
    ]
