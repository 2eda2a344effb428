"""Models trained by darts. It gets positions, not dates: it would fill holidays from the future."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

import bench


class _Darts(bench.Learner):
    """A darts model that was trained one step ahead."""

    _trained: Any
    _precision: type = np.float64  # darts raises on mixed float widths

    def _series(self, values: bench.Floats) -> Any:
        from darts import TimeSeries

        return TimeSeries.from_values(values.astype(self._precision))

    def extend(self, recent: bench.Floats, horizon: int) -> bench.Floats:
        forecasts = self._predict(horizon, [self._series(window) for window in recent])
        return np.array([forecast.values(copy=False)[:, 0] for forecast in forecasts], np.float64)

    def _predict(self, horizon: int, series: list[Any]) -> Any:
        return self._trained.predict(horizon, series=series)


@dataclass
class Linear(_Darts):
    """Least-squares regression of the next return on the last few."""

    window: Annotated[bench.Count, "Lagged returns in the regression."] = 5

    def train(self, encoded: bench.Floats, task: bench.Task) -> None:
        from darts.models import LinearRegressionModel

        self._trained = LinearRegressionModel(lags=self.window).fit(self._series(encoded))


@dataclass(kw_only=True)
class Tcn(bench.Net, _Darts):
    """A temporal convolutional net on a window of returns."""

    _precision = np.float32

    window: Annotated[int, Ge(4), "Rows that the net reads."] = 30
    filters: Annotated[bench.Count, "Channels in each layer."] = 8

    def train(self, encoded: bench.Floats, task: bench.Task) -> None:
        from bench_darts.tcn import train

        self._trained = train(self, encoded, self._series, task.seed)

    def _predict(self, horizon: int, series: list[Any]) -> Any:
        return self._trained.predict(horizon, series=series, batch_size=1024)


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    linear = ("darts.models.forecasting.linear_regression_model",)
    tcn = ("torch", "darts.models.forecasting.tcn_model")
    return [
        bench.ModelSpec("linear", Linear, requires=linear, min_history=32, cost=0.2),
        bench.ModelSpec("tcn", Tcn, requires=tcn, min_history=32, random=True, cost=3),
    ]
