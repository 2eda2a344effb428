"""Any other statsforecast class, with the same safeguards as arima, theta and the others."""

import inspect
from typing import Annotated, Any

import numpy as np
from annotated_types import Predicate

import bench
from bench_statsforecast.arima import GivenOrders, checked_arima
from bench_statsforecast.arima_engine.family import SPARE_ROWS, levels
from bench_statsforecast.classes import ARIMAS, NEEDS, check_name
from bench_statsforecast.searches import Stepwise
from bench_statsforecast.seasons import MAX_ARIMA_SEASON, optional_season, required_season
from bench_statsforecast.units import Levels, Scale, unit_for


def by_name(
    name: Annotated[str, Predicate(check_name), "A class in statsforecast.models, in quotes."],
    **arguments: Annotated[Any, "The class's own arguments. season_length defaults to --season."],
) -> bench.Model:
    """Any other statsforecast model, by its class name."""
    wrapped = _LibraryModel(name, arguments)
    if name not in ARIMAS:
        return _Other(wrapped)
    return _SearchedArima(wrapped) if name == "AutoARIMA" else _GivenArima(wrapped)


class _LibraryModel:
    """A statsforecast class with the user's arguments, checked against its signature."""

    def __init__(self, name: str, arguments: dict[str, Any]) -> None:
        from statsforecast import models

        self.name, self.arguments, self._class = name, arguments, getattr(models, name)
        self.parameters = inspect.signature(self._class).parameters
        bench.check_arguments(self._class, arguments)
        for given, value in arguments.items():
            if isinstance(value, bench.Member):
                raise bench.InputError(f"{name} cannot take a bench model as its {given}.")
        for needed, parameter in self.parameters.items():
            if parameter.default is parameter.empty and needed not in (*arguments, "season_length"):
                raise bench.InputError(f"{name} needs the argument {needed}.")

    @property
    def season(self) -> Any:
        return self.arguments.get("season_length")

    def build(self, season: Any) -> Any:
        parameter = self.parameters.get("season_length")
        # Some classes want None for no season.
        if parameter is None or (season == 1 and parameter.default is None):
            return self._class(**self.arguments)
        return self._class(**self.arguments | {"season_length": season})

    @property
    def is_gaussian(self) -> bool:
        return self.arguments.get("distribution", "normal") == "normal"


class _GivenArima(GivenOrders):
    def __init__(self, wrapped: _LibraryModel) -> None:
        super().__init__()
        self._wrapped = wrapped

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        wrapped, season = self._wrapped, 1
        if any(wrapped.arguments.get("seasonal_order", ())):
            season = required_season(wrapped.season, task, MAX_ARIMA_SEASON)
        self._model = model = wrapped.build(season)
        checked_arima(history, model.order, model.seasonal_order, season)
        # An update would free the fixed coefficients, and assumes normal shocks.
        self.can_update = wrapped.is_gaussian and not model.fixed
        scale = levels(history, differences=model.order[1] + model.seasonal_order[1] > 0)
        has_fixed_units = {"intercept", "drift"} & set(model.fixed or ())
        return Levels(scale.shift, 1.0) if has_fixed_units else scale


class _SearchedArima(Stepwise):
    def __init__(self, wrapped: _LibraryModel) -> None:
        super().__init__()
        self._wrapped, self.can_update = wrapped, wrapped.is_gaussian

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        season = self._wrapped.season or optional_season(task, MAX_ARIMA_SEASON)
        if season > 1:
            required_season(season, task, MAX_ARIMA_SEASON)
        bench.require_rows(history, 2 * season + SPARE_ROWS)
        return self._wrapped.build(season)

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        scale = super()._prepare(history, task)
        # Without a mean, the shift would become one.
        lacks_mean = not self._model.allowmean and not self._model.d
        return levels(history, differences=False) if lacks_mean else scale


class _Other:
    """Calls the library at every cutoff. Its intervals are not used, as AutoCES's never widen."""

    def __init__(self, wrapped: _LibraryModel) -> None:
        self._wrapped, self._needs = wrapped, NEEDS[wrapped.name]

    def fit(self, history: bench.History, task: bench.Task) -> None:
        wrapped, needs = self._wrapped, self._needs
        season = wrapped.season or (
            task.season if needs.season else optional_season(task, needs.max_season)
        )
        longest = int(np.max(season)) if "season_length" in wrapped.parameters else 1
        if needs.season or longest > 1:
            required_season(longest, task, needs.max_season)
        # On fewer rows the library silently drops the season, or gives NaN.
        self.warmup = max(
            SPARE_ROWS, 2 * longest + 1, wrapped.arguments.get("window_size", 1) * longest
        )
        bench.require_rows(history, self.warmup)
        self._unit = unit_for(history.y, needs.smallest_move) if needs.smallest_move else 1.0
        model = wrapped.build(season)
        # The library's `predict` would forecast from the end of the fit, blind to newer rows.
        if hasattr(model, "forward") and not needs.refits:
            self._forecast = model.fit(history.y / self._unit).forward
        else:
            self._forecast = model.forecast
            self.chosen = {"fitted": "anew at every origin"}

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        mean = self._forecast(history.y / self._unit, task.horizon)["mean"]
        return bench.Forecast(point=np.asarray(mean) * self._unit)
