"""A regression with seasonal ARIMA errors, at given coefficients."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import bench


class Orders(NamedTuple):
    """The orders of a seasonal ARIMA model, in the sequence in which statsforecast stores them."""

    p: int
    q: int
    seasonal_p: int
    seasonal_q: int
    season: int
    d: int
    seasonal_d: int

    @property
    def estimated(self) -> int:
        return self.p + self.q + self.seasonal_p + self.seasonal_q

    @property
    def lost_rows(self) -> int:
        return self.d + self.season * self.seasonal_d

    def differenced(self, values: bench.Floats) -> bench.Floats:
        for lag in [1] * self.d + [self.season] * self.seasonal_d:
            values = values[lag:] - values[:-lag]
        return values

    def polynomials(self, coefficients: bench.Floats) -> tuple[bench.Floats, bench.Floats]:
        """The AR and the MA lags, with the seasonal parts multiplied in."""
        from statsforecast.arima import arima_transpar

        return arima_transpar(coefficients, np.array(self, dtype=np.int32), False)

    def __str__(self) -> str:
        seasonal = (self.seasonal_p, self.seasonal_d, self.seasonal_q)
        text = f"({self.p},{self.d},{self.q})"
        return text + ("({},{},{})[{}]".format(*seasonal, self.season) if any(seasonal) else "")


@dataclass(frozen=True, eq=False)
class Equation:
    """The coefficients are the ARMA ones, then an intercept or drift if any, then covariates'."""

    orders: Orders
    names: tuple[str, ...]
    coefficients: bench.Floats
    variance: float
    differencing: bench.Floats  # the lags that undo the differences

    @classmethod
    def of(cls, fitted: dict[str, Any]) -> Equation:
        """From the library's `model_`."""
        coefficients = np.array(list(fitted["coef"].values()), dtype=np.float64)
        orders, differencing = Orders(*fitted["arma"]), fitted["model"]["delta"]
        return cls(orders, tuple(fitted["coef"]), coefficients, fitted["sigma2"], differencing)

    @property
    def slopes(self) -> bench.Floats:
        return self.coefficients[self.orders.estimated :]

    def design(self, covariates: bench.Floats) -> bench.Floats:
        """The design matrix: an intercept or drift column if there is one, then the covariates."""
        if "intercept" in self.names:
            return np.column_stack([np.ones(len(covariates)), covariates])
        if "drift" in self.names:
            return np.column_stack([np.arange(1.0, len(covariates) + 1), covariates])
        return covariates

    def __str__(self) -> str:
        constants = {"drift": " with drift", "intercept": " with a mean"}
        return str(self.orders) + "".join(
            constants[name] for name in constants if name in self.names
        )
