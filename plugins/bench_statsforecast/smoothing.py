"""Exponential smoothing and the Theta method."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Ge, Interval

import bench
from bench_statsforecast.seasons import MAX_ETS_SEASON, optional_season
from bench_statsforecast.units import SMALLEST_THETA_MOVE, unit_for

_MIN_ROWS = 10


@dataclass
class AutoEts(bench.Batched):
    """Exponential smoothing with error, trend and season chosen at each fit by AICc."""

    season: Annotated[
        Annotated[int, Interval(ge=1, le=MAX_ETS_SEASON)] | None,
        "Seasonal period, at most 24. None uses the run's season, or no season if that is over 24.",
    ] = None

    def fit(self, history: bench.History, task: bench.Task) -> None:
        from statsforecast.ets import ets_f

        bench.require_rows(history, _MIN_ROWS)
        season = self.season or optional_season(task, MAX_ETS_SEASON)
        # The same fit as AutoETS, without the multi-step errors, which the likelihood does not use.
        self._fitted = ets_f(history.y.copy(), season, nmse=1)
        error, trend, seasonal, damped = self._fitted["components"]
        self.chosen = {"form": f"ETS({error},{trend}{'d' if damped == 'D' else ''},{seasonal})"}

    def details(self) -> bench.Details:
        fitted = self._fitted
        weights = dict(zip(("alpha", "beta", "gamma", "phi"), fitted["par"], strict=False))
        used = {name: value for name, value in weights.items() if np.isfinite(value)}
        return bench.Details(
            facts={"Model": self.chosen["form"], "AIC": fitted["aic"], "AICc": fitted["aicc"]},
            tables={"Coefficients": {"coefficient": list(used), "estimate": list(used.values())}},
        )

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        """Smooths once. Row `i` of the states has seen the first `i` observations."""
        from statsforecast.ets import forecast_ets, forward_ets

        smoothed = forward_ets(self._fitted, history.y.copy())
        at_ends = (smoothed | {"states": smoothed["states"][: end + 1]} for end in ends)
        return bench.Forecast(
            point=np.array([forecast_ets(state, task.horizon)["mean"] for state in at_ends])
        )


@dataclass
class Theta(bench.Batched):
    """The standard Theta method: exponential smoothing plus half of the linear trend."""

    season: bench.Season = None
    # The library's time grows with the square of the rows: 0.5 s for 5,000 and 18 s for 24,000.
    max_rows: Annotated[int, Ge(100), "The fit uses at most this many of the newest rows."] = 5000

    def fit(self, history: bench.History, task: bench.Task) -> None:
        from statsforecast.models import Theta

        # With under two cycles, the library would silently drop a chosen season.
        bench.require_rows(history, max(_MIN_ROWS, 2 * (self.season or 1)))
        season = self.season or task.season
        recent = history.y[-self.max_rows :]
        self._unit = unit_for(recent, SMALLEST_THETA_MOVE)
        fitted = Theta(season_length=season).fit(recent / self._unit).model_
        self._alpha = fitted["par"]["alpha"]
        self._initial_level = fitted["par"]["initial_smoothed"]
        self._intercept, self._slope = fitted["states"][-1, 2:4]
        if len(recent) < len(history.y):  # smoothing starts on row 0, and the start soon fades
            self._initial_level, self._intercept = history.y[0] / self._unit, 0.0
        self._multiplies = fitted.get("decomposition_type") == "multiplicative"
        next_season = fitted["seas_forecast"]["mean"] if fitted.get("decompose") else np.zeros(1)
        self._indices = np.roll(next_season, len(history.y))  # so that item 0 is row 0's

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        """The closed form of Fiorucci et al. (2016), with every estimate left as it was fitted.

        The library's `forward` estimates the trend and the season again from all that it is given.
        """
        from scipy.signal import lfilter

        alpha, rows, steps = self._alpha, len(history.y), np.arange(task.horizon)
        seasonal = np.resize(self._indices, rows + task.horizon)
        y = history.y / self._unit
        adjusted = y / seasonal[:rows] if self._multiplies else y - seasonal[:rows]
        levels, _ = lfilter(
            [alpha], [1, alpha - 1], adjusted, zi=[(1 - alpha) * self._initial_level]
        )
        decay = (1 - alpha) ** ends[:, None]
        trend = self._intercept * decay + self._slope * (steps + (1 - (1 - alpha) * decay) / alpha)
        point = levels[ends - 1, None] + trend / 2
        ahead = seasonal[ends[:, None] + steps]
        point = point * ahead if self._multiplies else point + ahead
        return bench.Forecast(point=point * self._unit)

    def details(self) -> bench.Details:
        estimates = {"alpha": self._alpha, "trend per row": self._slope * self._unit}
        season = "multiplicative" if self._multiplies else "additive"
        return bench.Details(
            facts={"Model": "Theta", "Season": season if len(self._indices) > 1 else "none"},
            tables={
                "Coefficients": {"coefficient": list(estimates), "estimate": [*estimates.values()]}
            },
        )
