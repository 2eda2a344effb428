"""Cheap stand-ins for the members of composites. Most have only `fit` and `predict`."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import bench
from bench.registry.calls import read_call
from bench.registry.plugins import Registry
from support import block, fitted


@dataclass
class Shifted:
    """The last value plus `by`, which may differ by step."""

    by: float | tuple[float, ...] = 0.0

    def fit(self, history, task):
        pass

    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, history.y[-1]) + self.by)


@dataclass
class Full(Shifted):
    """Gives all three parts."""

    p_up: float = 0.5

    def predict(self, history, task):
        point = super().predict(history, task).point
        quantiles = point[:, None] + np.array(task.quantiles) - 0.5
        return bench.Forecast(point, quantiles, np.full(task.horizon, self.p_up))


class Direction(Full):
    def predict(self, history, task):
        return bench.Forecast(p_up=super().predict(history, task).p_up)


@dataclass
class Polynomial:
    """Weighted least squares of a value on powers of the last one, fed its own forecasts."""

    degree: int = 1

    def fit(self, history, task):
        weights = None if history.weights is None else np.sqrt(history.weights[1:])
        self.coefficients = np.polyfit(history.y[:-1], history.y[1:], self.degree, w=weights)
        self.bounds = history.y.min(), history.y.max()
        self.chosen = {"rows": len(history.y)}

    update = fit

    def predict(self, history, task):
        path = [history.y[-1]]
        for _ in range(task.horizon):
            path.append(np.polyval(self.coefficients, np.clip(path[-1], *self.bounds)))
        return bench.Forecast(point=path[1:])

    def details(self):
        table = {"value": self.coefficients}
        return bench.Details(facts={"degree": self.degree}, tables={"fit": table}, estimated=1)


class Spy(Shifted):
    """Records what it is fitted on."""

    fits = []  # noqa: RUF012

    def fit(self, history, task):
        self.fits.append((history, task))


@cache
def _registry():
    return Registry(
        [
            bench.ModelSpec("shifted", Shifted),
            bench.ModelSpec("full", Full),
            bench.ModelSpec("direction", Direction),
            bench.ModelSpec("polynomial", Polynomial, takes_weights=True),
            bench.ModelSpec("spy", Spy, takes_weights=True),
        ]
    )


def called(call):
    """A call that may name the stand-ins, as a factory."""
    Spy.fits.clear()
    return read_call(call, _registry().models)


def outcome(call, data, ends, **options):
    factory = called(call)
    return block(lambda: factory(), data, ends, **options)


def forecast(call, data, ends, **options):
    result = outcome(call, data, ends, **options)
    assert isinstance(result, bench.Forecast), result
    return result


def fit(call, data, **task):
    factory = called(call)
    return fitted(lambda: factory(), data, **task)


def rmse(call, data, ends, horizon=1, **task):
    """By step."""
    point = forecast(call, data, ends, horizon=horizon, **task).point
    return np.sqrt(np.mean((point - data.y[ends[:, None] + np.arange(horizon)]) ** 2, axis=0))


def linear_and_not(rows, seed=0):
    """An autoregression whose shocks follow a tent map with noise."""
    noise, shocks, y = (
        np.random.default_rng(seed).normal(0, 0.3, rows),
        np.zeros(rows),
        np.zeros(rows),
    )
    for row in range(1, rows):
        shocks[row] = 1 - 1.5 * min(abs(shocks[row - 1]), 1.6) + noise[row]
        y[row] = 0.2 * y[row - 1] + shocks[row]
    return y
