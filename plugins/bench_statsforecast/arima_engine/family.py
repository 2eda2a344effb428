"""The base of every ARIMA model: the library fits, and the rest works from its coefficients."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Interval

import bench
from bench_statsforecast.arima_engine.equation import Equation
from bench_statsforecast.arima_engine.intervals import normal_shape, simulated_shape
from bench_statsforecast.arima_engine.kalman import Filter
from bench_statsforecast.arima_engine.likelihood import Likelihood
from bench_statsforecast.arima_engine.updating import maximised
from bench_statsforecast.units import Levels, Scale, unit_for

Degree = Annotated[int, Interval(ge=0, le=100)]
Order = Annotated[
    tuple[Degree, Degree, Degree], "Autoregressive lags, differences and moving-average lags."
]
SeasonalOrder = Annotated[tuple[Degree, Degree, Degree], "The seasonal orders (P, D, Q)."]
IntervalMethod = Annotated[
    Literal["analytic", "paths", "errors"],
    "Where the prediction intervals come from: a normal distribution ('analytic'), Monte Carlo "
    "paths ('paths') or the model's past forecast errors ('errors').",
]

SPARE_ROWS = 10


def library_fit(model: Any, y: bench.Floats, covariates: bench.Floats | None = None) -> Equation:
    try:
        model.fit(y, covariates)
    except ValueError:
        # The least-squares start was not stationary. Maximise the same likelihood from zero.
        model.method = "ML"
        model.fit(y, covariates)
    return Equation.of(model.model_)


def levels(history: bench.History, differences: bool) -> Levels:
    # The likelihood optimiser silently fails to move if a differenced series starts far from zero.
    return Levels(float(history.y[0]) if differences else 0.0, unit_for(history.y))


@dataclass(kw_only=True)
class ArimaFamily(bench.Batched):
    bands: IntervalMethod = "errors"
    paths: Annotated[int, Interval(ge=100, le=100_000), "Number of Monte Carlo paths."] = 10_000

    @abstractmethod
    def _prepare(self, history: bench.History, task: bench.Task) -> Scale:
        """Declines what the model cannot fit, and chooses the units."""

    @abstractmethod
    def _estimate(self, y: bench.Floats, history: bench.History, task: bench.Task) -> Equation:
        """Fits `y`, which is the history in the units that `_prepare` chose."""

    def _covariates(self, history: bench.History, horizon: int) -> bench.Floats:
        """The regressors, as (rows + horizon, columns). By default there are none."""
        return np.empty((len(history.y) + horizon, 0))

    def _covariate_units(self) -> dict[str, float]:
        return {}

    def _search_tables(self) -> dict[str, dict[str, Any]]:
        return {}

    def fit(self, history: bench.History, task: bench.Task) -> None:
        self._scale = self._prepare(history, task)
        y = self._scale.encode(history.y)
        self._adopt(self._estimate(y, history, task), y, history)
        self.warmup = 2 * len(self._start.state) + SPARE_ROWS  # until the filter has settled

    def update(self, history: bench.History, task: bench.Task) -> None:
        y, covariates = self._scale.encode(history.y), self._covariates(history, 0)
        self._adopt(maximised(Likelihood(self.equation, y, covariates)), y, history)

    def _adopt(self, equation: Equation, y: bench.Floats, history: bench.History) -> None:
        covariates = self._covariates(history, 0)
        self.equation, self._likelihood = equation, Likelihood(equation, y, covariates)
        polynomials = equation.orders.polynomials(equation.coefficients)
        self._start = Filter(*polynomials, equation.differencing)
        # Forecasts resume from here, and so read only the rows that are new.
        self._seen = y - equation.design(covariates) @ equation.slopes
        self._after_seen = self._start.copy()
        self._after_seen.advance(self._seen)
        self._shapes: dict[bench.Task, bench.Floats] = {}
        # A price's errors grow with it, so paths draw them relative to the previous price.
        is_price = history.kind == "price" and history.y.min() > 0
        in_shares = self.bands == "paths" and is_price and isinstance(self._scale, Levels)
        self._prices_before = np.append(history.y[0], history.y[:-1]) if in_shares else None

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        equation, seen = self.equation, len(self._seen)
        trend = equation.design(self._covariates(history, task.horizon)) @ equation.slopes
        y = self._scale.encode(history.y) - trend[: len(history.y)]
        can_resume = ends[0] >= seen and _equal(y[:seen], self._seen)
        kalman = (self._after_seen if can_resume else self._start).copy()
        means, variances = kalman.forecast(y, ends, task.horizon)
        means = (means + trend[ends[:, None] + np.arange(task.horizon)])[..., None]
        point = self._scale.decode(means, history.y, ends)[..., 0]
        if self.bands == "errors":
            return bench.Forecast(point=point)
        spread = np.sqrt(equation.variance * variances)[..., None] * self._shape(task)
        if self._prices_before is not None:
            spread *= np.abs(history.y[ends - 1, None, None])
        return bench.Forecast(point, self._scale.decode(means + spread, history.y, ends))

    def _shape(self, task: bench.Task) -> bench.Floats:
        if self.bands == "analytic":
            return normal_shape(task)
        if task not in self._shapes:
            errors, _ = self._likelihood.innovations(self.equation.coefficients)
            weights = self._start.shock_weights(task.horizon)
            prices = self._prices_before
            shocks = errors if prices is None else errors / prices[-len(errors) :]
            shape = simulated_shape(shocks, weights, self.paths, task)
            self._shapes[task] = shape * (shocks.std() / (errors.std() or 1.0))
        return self._shapes[task]

    def _information(self, likelihood: float, equation: Equation, rows: int) -> tuple[float, float]:
        """The log-likelihood of `rows` rows, and the AIC, in the series' own units."""
        likelihood -= rows * float(np.log(self._scale.unit))
        return likelihood, 2 * (len(equation.coefficients) + 1 - likelihood)

    def details(self) -> bench.Details:
        equation, scale, covariates = self.equation, self._scale, self._covariate_units()
        own = list(equation.names[: len(equation.names) - len(covariates)])
        units = np.ones(len(equation.names))
        units[equation.orders.estimated :] = scale.unit
        units[len(own) :] /= list(covariates.values())
        offsets = {"intercept": scale.shift, "drift": scale.drift}
        estimates = equation.coefficients * units + [offsets.get(n, 0.0) for n in equation.names]
        likelihood, aic = self._information(
            self._likelihood.log_likelihood(equation.coefficients),
            equation,
            self._likelihood.rows,
        )
        coefficients: dict[str, Any] = {
            "coefficient": [*own, *covariates],
            "estimate": estimates,
            "standard error": self._likelihood.standard_errors() * units,
        }
        return bench.Details(
            facts={
                "Model": f"ARIMA{equation}",
                "Fitted to": scale.subject,
                "Log-likelihood": likelihood,
                "AIC": aic,
                "Variance of a shock": equation.variance * scale.unit**2,
            },
            tables=({"Coefficients": coefficients} if len(units) else {}) | self._search_tables(),
            estimated=equation.orders.estimated,
        )


def _equal(first: bench.Floats, second: bench.Floats) -> bool:
    """Equal up to the rounding error of a matrix product, which depends on its number of rows."""
    return bool(np.abs(first - second).max() <= 1e-12 * np.abs(second).max())
