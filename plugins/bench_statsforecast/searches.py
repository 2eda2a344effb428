"""ARIMA models whose orders are chosen at each fit."""

import io
from abc import abstractmethod
from contextlib import redirect_stdout
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any

import numpy as np
from annotated_types import MinLen

import bench
from bench_statsforecast.arima import checked_arima
from bench_statsforecast.arima_engine.equation import Equation, Orders
from bench_statsforecast.arima_engine.family import (
    SPARE_ROWS,
    ArimaFamily,
    Degree,
    levels,
    library_fit,
)
from bench_statsforecast.arima_engine.likelihood import Likelihood
from bench_statsforecast.seasons import MAX_ARIMA_SEASON, required_season
from bench_statsforecast.units import Scale

Choices = Annotated[tuple[Degree, ...], MinLen(1)] | Degree

MAX_CANDIDATES = 2000


class Stepwise(ArimaFamily):
    """Chooses the orders with statsforecast's stepwise search."""

    @abstractmethod
    def _unfitted(self, history: bench.History, task: bench.Task) -> Any: ...

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        self._model = self._unfitted(history, task)
        # A stationary series is not shifted, because a mean of zero is one of the candidates.
        return levels(history, differences=history.kind != "stationary")

    def _estimate(self, y: bench.Floats, history: bench.History, task: bench.Task) -> Equation:
        self._searched, equation = y, library_fit(self._model, y)
        self.chosen = {"order": str(equation)}
        return equation

    def _search_tables(self) -> dict[str, dict[str, Any]]:
        """The library only prints its candidates, so the search is rerun to capture them."""
        model = self._model.new()
        model.trace = True
        with redirect_stdout(io.StringIO()) as printed:
            model.fit(self._searched)
        scores: dict[str, float] = {}
        for line in printed.getvalue().splitlines():
            if line.startswith("ARIMA"):
                name, score = line.rsplit(":", 1)
                scores.setdefault(" ".join(name.split()), float(score))
        if not scores:  # a constant series is not searched
            return {}
        ranked = sorted(scores, key=scores.__getitem__)
        above = np.array([scores[name] - scores[ranked[0]] for name in ranked])
        column = f"{model.ic.upper().replace('CC', 'Cc')} above the best"
        above[~np.isfinite(above)] = np.nan
        return {"Candidates": {"model": ranked, column: above}}


@dataclass
class AutoArima(Stepwise):
    """ARIMA with its order chosen at each fit, by a stepwise search on AICc."""

    max_p: Annotated[Degree, "Maximum autoregressive lags."] = 5
    max_q: Annotated[Degree, "Maximum moving-average lags."] = 5

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        from statsforecast.models import AutoARIMA

        bench.require_rows(history, SPARE_ROWS)
        return AutoARIMA(max_p=self.max_p, max_q=self.max_q)


@dataclass
class AutoSarima(Stepwise):
    """Seasonal ARIMA with its orders chosen at each fit, by a bounded stepwise search."""

    # The library's own bounds and exact likelihoods take half a minute a fit on daily prices.
    max_p: Annotated[Degree, "Maximum autoregressive lags."] = 2
    max_q: Annotated[Degree, "Maximum moving-average lags."] = 2
    max_seasonal_p: Annotated[Degree, "Maximum seasonal autoregressive lags."] = 1
    max_seasonal_q: Annotated[Degree, "Maximum seasonal moving-average lags."] = 1
    approximation: Annotated[
        bool, "Compare candidates by conditional least squares; the winner is fitted exactly."
    ] = True
    season: bench.Season = None

    def _unfitted(self, history: bench.History, task: bench.Task) -> Any:
        from statsforecast.models import AutoARIMA

        season = required_season(self.season, task, MAX_ARIMA_SEASON)
        bench.require_rows(history, 2 * season + SPARE_ROWS)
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


@dataclass
class GridSarima(ArimaFamily):
    """Seasonal ARIMA with the lowest AIC among all combinations of the given orders."""

    p: Annotated[Choices, "Autoregressive lags to try."] = (0, 1)
    d: Annotated[Choices, "Differences to try."] = (0, 1)
    q: Annotated[Choices, "Moving-average lags to try."] = (0, 1)
    seasonal_p: Annotated[Choices, "Seasonal autoregressive lags to try."] = (0, 1)
    seasonal_d: Annotated[Choices, "Seasonal differences to try."] = (0, 1)
    seasonal_q: Annotated[Choices, "Seasonal moving-average lags to try."] = (0, 1)
    season: bench.Season = None
    same_rows: Annotated[
        bool,
        "Score all candidates on the same rows. False uses each candidate's own AIC, as many "
        "studies do, which favours candidates that lose more rows to differencing.",
    ] = True

    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        given = (self.p, self.d, self.q, self.seasonal_p, self.seasonal_d, self.seasonal_q)
        choices = [np.unique(orders).tolist() for orders in given]
        if (count := int(np.prod([len(each) for each in choices]))) > MAX_CANDIDATES:
            raise bench.InputError(
                f"The grid has {count:,} candidates; give at most {MAX_CANDIDATES:,}."
            )
        is_seasonal = any(map(any, choices[3:]))
        season = required_season(self.season, task, MAX_ARIMA_SEASON) if is_seasonal else 1
        # Largest first, so that a too-short history reports the rows that the whole grid needs.
        self._models = {
            Orders(p, q, sp, sq, season, d, sd): checked_arima(
                history, (p, d, q), (sp, sd, sq), season
            )
            for p, d, q, sp, sd, sq in reversed(list(product(*choices)))
        }
        return levels(history, differences=True)  # the other candidates' mean takes up the shift

    def _estimate(self, y: bench.Floats, history: bench.History, task: bench.Task) -> Equation:
        # Differencing drops the first rows. Conditioning on them makes the likelihoods comparable.
        given = max(orders.lost_rows for orders in self._models) if self.same_rows else 0
        equations, self._aics = {}, dict.fromkeys(reversed(self._models), np.inf)
        for orders in self._aics:
            try:
                equation = equations[orders] = library_fit(self._models.pop(orders), y)
            except ValueError:
                continue
            likelihood = Likelihood(equation, y, self._covariates(history, 0))
            value = likelihood.log_likelihood(equation.coefficients, given)
            _, aic = self._information(value, equation, len(y) - max(given, orders.lost_rows))
            self._aics[orders] = np.inf if np.isnan(aic) else aic
        if not equations:
            raise ValueError("statsforecast could fit none of the candidates")
        best = equations[min(equations, key=self._aics.__getitem__)]
        self.chosen = {"order": str(best)}
        return best

    def _search_tables(self) -> dict[str, dict[str, Any]]:
        ranked = sorted(self._aics, key=self._aics.__getitem__)
        aics = np.array([self._aics[orders] for orders in ranked])
        column = "AIC on the same rows" if self.same_rows else "AIC"
        names = [f"ARIMA{orders}" for orders in ranked]
        return {"Candidates": {"model": names, column: np.where(aics == np.inf, np.nan, aics)}}
