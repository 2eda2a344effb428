"""Regression on covariates with seasonal ARIMA errors."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Interval

import bench
from bench_statsforecast.arima import GivenOrders, checked_arima
from bench_statsforecast.arima_engine.equation import Orders
from bench_statsforecast.arima_engine.family import SPARE_ROWS, Order, SeasonalOrder
from bench_statsforecast.regressors import independent, regressors_for
from bench_statsforecast.seasons import MAX_ARIMA_SEASON, required_season
from bench_statsforecast.units import Levels, Scale, usual_move

MAX_REGRESSORS = 200
_ROWS_PER_REGRESSOR = 5


@dataclass
class Sarimax(GivenOrders):
    """Regression on lagged and known-in-advance covariates, with seasonal ARIMA errors."""

    order: Annotated[
        Order | None,
        "Autoregressive lags, differences and moving-average lags. "
        "None is (0,1,1), or (1,0,0) for a stationary series.",
    ] = None
    seasonal_order: SeasonalOrder = (0, 0, 0)
    season: bench.Season = None
    covariates: Annotated[
        list[str] | str | None, "Columns to use. None uses all that stock splits do not affect."
    ] = None
    lags: Annotated[
        int,
        Interval(ge=1, le=MAX_REGRESSORS),
        "Number of lags of each past-only column. The shortest lag equals the horizon.",
    ] = 2

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        order = self.order or ((1, 0, 0) if history.kind == "stationary" else (0, 1, 1))
        seasonal, names = self.seasonal_order, self._names(history)
        season = required_season(self.season, task, MAX_ARIMA_SEASON) if any(seasonal) else 1
        self._model = checked_arima(history, order, seasonal, season, include_constant=True)

        candidates = regressors_for(history, names, range(task.horizon, task.horizon + self.lags))
        if len(candidates) > MAX_REGRESSORS:
            raise bench.Decline(
                f"{len(candidates):,} regressors are above the limit of {MAX_REGRESSORS}; "
                "name fewer in covariates=[...]"
            )
        orders = Orders(*order[::2], *seasonal[::2], season, order[1], seasonal[1])
        unused = orders.lost_rows + task.horizon + self.lags
        bench.require_rows(history, unused + _ROWS_PER_REGRESSOR * len(candidates) + SPARE_ROWS)
        self._regressors = independent(candidates, history, orders)
        if not self._regressors:
            raise bench.Decline("no covariate varies in the training data")
        # The optimiser uses one step size for all coefficients, so they need similar scales.
        return Levels(float(history.y[0]), usual_move(history.y) or 1.0)

    def _names(self, history: bench.History) -> list[str]:
        if not history.covariates:
            raise bench.Decline("the data has no covariates")
        given = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        names = [
            name if name in history.covariates else bench.column_name(name)
            for name in given or bench.default_covariates(history)
        ]
        if missing := [name for name in names if name not in history.covariates]:
            known = ", ".join(history.covariates)
            raise bench.Decline(f"the data has no covariate {missing[0]!r}, only {known}")
        return names

    def _covariates(self, history: bench.History, horizon: int) -> bench.Floats:
        return np.column_stack([each.column(history, horizon) for each in self._regressors])

    def _covariate_units(self) -> dict[str, float]:
        return {str(regressor): regressor.unit for regressor in self._regressors}
