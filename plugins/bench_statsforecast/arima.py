"""ARIMA and seasonal ARIMA, with fixed or searched orders."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

import bench
from bench_statsforecast.units import unit_for

Degree = Annotated[int, Interval(ge=0, le=100)]
Order = tuple[Degree, Degree, Degree]

# The filter's state is two seasons long, so a fit that takes seconds at 52 is hopeless at 390.
MAX_SEASON = 60
_SPARE_ROWS = 10


class _ArimaFamily(ABC):
    """Fits with the library, then forecasts at those parameters."""

    warmup: int

    @abstractmethod
    def _unfitted(self, history: bench.History, task: bench.Task) -> Any: ...

    @abstractmethod
    def _may_difference(self, history: bench.History) -> bool: ...

    def fit(self, history: bench.History, task: bench.Task) -> None:
        # The likelihood stage silently makes no step if a differenced series starts far from zero.
        self._shift = float(history.y[0]) if self._may_difference(history) else 0.0
        model = self._unfitted(history, task)
        self._unit = unit_for(history.y, smallest_move=1e-3)
        try:
            self._fitted = model.fit(self._prepared(history))
        except ValueError:
            # The least-squares start was not stationary. Maximise the same likelihood from zero.
            model.method = "ML"
            self._fitted = model.fit(self._prepared(history))
        system = self._fitted.model_["model"]
        self.warmup = 2 * len(system["a"]) + _SPARE_ROWS  # until the filter has settled

    def _prepared(self, history: bench.History) -> bench.Floats:
        return (history.y - self._shift) / self._unit

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        mean = self._fitted.forward(self._prepared(history), task.horizon)["mean"]
        return bench.Forecast(point=mean * self._unit + self._shift)

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        """One pass of the library's Kalman filter, paused at each end.

        Its fitted values would not do: until the filter settles, each holds part of its own target.
        """
        from statsforecast.arima import arima_like, make_arima

        coefficients, fitted = self._fitted.model_["coef"], self._fitted.model_["model"]
        polynomials = fitted["phi"], fitted["theta"], fitted["delta"]
        system = make_arima(*polynomials)
        state, transition = system["a"], system["T"]
        covariance, predicted_covariance = system["P"], system["Pn"]

        times = np.arange(1, len(history.y) + task.horizon + 1)
        trend = coefficients.get("intercept", 0.0) + coefficients.get("drift", 0.0) * times
        detrended = self._prepared(history) - trend[: len(history.y)]
        states = np.empty((len(ends), len(state)))
        for origin, (done, end) in enumerate(zip([0, *ends[:-1]], ends, strict=True)):
            if end > done:
                rows = detrended[done:end]
                arima_like(rows, *polynomials, state, covariance, predicted_covariance, 0, False)
                # The filter takes the covariance of its first row as given.
                predicted_covariance = transition @ covariance @ transition.T + system["V"]
            states[origin] = state

        point = trend[ends[:, None] + np.arange(task.horizon)]
        for step in range(task.horizon):
            states = states @ transition.T
            point[:, step] += states @ system["Z"]
        return bench.Forecast(point=point * self._unit + self._shift)


def _season(chosen: int | None, task: bench.Task) -> int:
    season = chosen or task.season
    if season < 2:  # the library would drop the seasonal orders without a word
        raise bench.Decline("the data has no season; give one with --season")
    if season > MAX_SEASON:
        raise bench.Decline(f"a season of {season} is above the limit of {MAX_SEASON}")
    return season


@dataclass
class Arima(_ArimaFamily):
    """ARIMA of a given order."""

    order: Annotated[Order, "Autoregressive lags, differences and moving-average lags."] = (3, 1, 2)

    def _may_difference(self, history: bench.History) -> bool:
        return self.order[1] > 0

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        from statsforecast.models import ARIMA

        bench.require_rows(history, sum(self.order) + _SPARE_ROWS)
        return ARIMA(order=self.order)


@dataclass
class Sarima(_ArimaFamily):
    """Seasonal ARIMA of given orders."""

    order: Annotated[Order, "Autoregressive lags, differences and moving-average lags."] = (0, 1, 1)
    seasonal_order: Annotated[Order, "The same three, counted in seasons."] = (0, 1, 1)
    season: bench.Season = None

    def _may_difference(self, history: bench.History) -> bool:
        return self.order[1] + self.seasonal_order[1] > 0

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        from statsforecast.models import ARIMA

        season = _season(self.season, task)
        lags = sum(self.order) + season * sum(self.seasonal_order)
        bench.require_rows(history, lags + _SPARE_ROWS)
        return ARIMA(order=self.order, seasonal_order=self.seasonal_order, season_length=season)


class _Searched(_ArimaFamily):
    def _may_difference(self, history: bench.History) -> bool:
        # For returns a mean of zero is one of the candidates, and a shift would move it.
        return history.kind != "stationary"


@dataclass
class AutoArima(_Searched):
    """ARIMA with its order chosen at each fit, by a stepwise search on AICc."""

    max_p: Annotated[Degree, "Most autoregressive lags."] = 5
    max_q: Annotated[Degree, "Most moving-average lags."] = 5

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        from statsforecast.models import AutoARIMA

        bench.require_rows(history, _SPARE_ROWS)
        return AutoARIMA(max_p=self.max_p, max_q=self.max_q)


@dataclass
class AutoSarima(_Searched):
    """Seasonal ARIMA with its orders chosen at each fit, by a bounded stepwise search."""

    # The library's own bounds and exact likelihoods take half a minute a fit on daily prices.
    max_p: Annotated[Degree, "Most autoregressive lags."] = 2
    max_q: Annotated[Degree, "Most moving-average lags."] = 2
    max_seasonal_p: Annotated[Degree, "Most seasonal autoregressive lags."] = 1
    max_seasonal_q: Annotated[Degree, "Most seasonal moving-average lags."] = 1
    approximation: Annotated[
        bool, "Compare candidates by conditional least squares; the winner is fitted exactly."
    ] = True
    season: bench.Season = None

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        from statsforecast.models import AutoARIMA

        season = _season(self.season, task)
        bench.require_rows(history, 2 * season + _SPARE_ROWS)
        return AutoARIMA(
            season_length=season,
            max_p=self.max_p,
            max_q=self.max_q,
            max_P=self.max_seasonal_p,
            max_Q=self.max_seasonal_q,
            start_p=1,
            start_q=1,
            approximation=self.approximation,
        )
