"""AR, MA, ARMA, ARIMA and seasonal ARIMA of given orders."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import bench
from bench_statsforecast.arima_engine.equation import Equation
from bench_statsforecast.arima_engine.family import (
    SPARE_ROWS,
    ArimaFamily,
    Degree,
    IntervalMethod,
    Order,
    SeasonalOrder,
    levels,
    library_fit,
)
from bench_statsforecast.seasons import MAX_ARIMA_SEASON, required_season
from bench_statsforecast.units import Scale, SummedChanges

ArLags = Annotated[Degree, "Autoregressive lags."]
MaLags = Annotated[Degree, "Moving-average lags."]


def checked_arima(
    history: bench.History,
    order: Order,
    seasonal_order: SeasonalOrder = (0, 0, 0),
    season: int = 1,
    **options: Any,
) -> Any:
    """The library's unfitted model, if the history is long enough for it."""
    from statsforecast.models import ARIMA

    bench.require_rows(history, sum(order) + season * sum(seasonal_order) + SPARE_ROWS)
    return ARIMA(order=order, seasonal_order=seasonal_order, season_length=season, **options)


class GivenOrders(ArimaFamily):
    """Fits the library's model that `_prepare` has made."""

    _model: Any

    def _estimate(self, y: bench.Floats, history: bench.History, task: bench.Task) -> Equation:
        covariates = self._covariates(history, 0)
        return library_fit(self._model, y, covariates if covariates.size else None)


@dataclass
class Arima(GivenOrders):
    """ARIMA of a given order."""

    order: Order = (3, 1, 2)

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        self._model = checked_arima(history, self.order)
        return levels(history, differences=self.order[1] > 0)


@dataclass
class ArimaMonteCarlo(Arima):
    """ARIMA with prediction intervals from Monte Carlo paths that resample its own errors."""

    bands: IntervalMethod = field(default="paths", kw_only=True)


@dataclass
class Sarima(GivenOrders):
    """Seasonal ARIMA of given orders."""

    order: Order = (0, 1, 1)
    seasonal_order: SeasonalOrder = (0, 1, 1)
    season: bench.Season = None

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        season = required_season(self.season, task, MAX_ARIMA_SEASON)
        self._model = checked_arima(history, self.order, self.seasonal_order, season)
        return levels(history, differences=self.order[1] + self.seasonal_order[1] > 0)


class _OnChanges(GivenOrders):
    """ARMA assumes a fixed mean, so it is fitted to a price's returns rather than to the price."""

    p = q = 0

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        differenced = history.kind != "stationary"
        order = (self.p, int(differenced), self.q)
        self._model = checked_arima(history, order, include_constant=True)
        return SummedChanges(history) if differenced else levels(history, differences=False)


@dataclass
class Ar(_OnChanges):
    """Autoregression of returns, with a mean."""

    p: ArLags = 5


@dataclass
class Ma(_OnChanges):
    """Moving-average model of returns, with a mean."""

    q: MaLags = 5


@dataclass
class Arma(_OnChanges):
    """ARMA of returns, with a mean."""

    p: ArLags = 1
    q: MaLags = 1
