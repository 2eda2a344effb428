"""A fitted GARCH(1,1) process: its variance after each row, and the quantiles that it implies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

import bench

_PATHS = 10_000


@dataclass(eq=False)
class Process:
    """The next variance is omega + (alpha + gamma after a fall) * shock² + beta * variance."""

    mean: float
    omega: float
    alpha: float
    gamma: float
    beta: float
    first_variance: float
    shock_quantile: Callable[[bench.Floats], bench.Floats]  # at unit variance
    _simulated: dict[tuple[Any, ...], bench.Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Any) -> Process:
        values, distribution = result.params, result.model.distribution
        shape = values[distribution.parameter_names()].to_numpy()
        return cls(
            mean=values["mu"],
            omega=values["omega"],
            alpha=values["alpha[1]"],
            gamma=values.get("gamma[1]", 0.0),
            beta=values["beta[1]"],
            first_variance=result.conditional_volatility[0] ** 2,
            shock_quantile=partial(distribution.ppf, parameters=shape),
        )

    @property
    def persistence(self) -> float:
        return self.alpha + self.gamma / 2 + self.beta

    def _impact(self, shocks: bench.Floats) -> bench.Floats:
        # The optimiser may leave alpha + gamma a rounding error below zero.
        return np.maximum(self.alpha + self.gamma * (shocks < 0), 0) * shocks**2

    def next_variances(self, changes: bench.Floats) -> bench.Floats:
        """Item `i` is the variance that follows the first `i` changes.

        arch's `fix` would take its start and its bounds from all the rows that it is given.
        """
        from scipy.signal import lfilter

        news = self.omega + self._impact(changes - self.mean)
        return lfilter([1], [1, -self.beta], np.concatenate([[self.first_variance], news]))

    def quantiles(self, variances: bench.Floats, task: bench.Task, summed: bool) -> bench.Floats:
        """Quantiles of each step's shock, or of their running sum: (variances, horizon, levels).

        Later steps have no closed form. Divided by the first step's standard deviation, they change
        slowly with its variance, so they are simulated at powers of two and interpolated.
        """
        standard = np.empty((len(variances), task.horizon, len(task.quantiles)))
        standard[:, 0] = self.shock_quantile(np.array(task.quantiles))
        if task.horizon > 1:
            below, share = np.divmod(np.log2(variances), 1)
            lower, upper = (
                np.array([self._later_steps(2.0**power, task, summed) for power in powers])
                for powers in (below, below + 1)
            )
            standard[:, 1:] = lower + share[:, None, None] * (upper - lower)
        return np.sqrt(variances)[:, None, None] * standard

    @cached_property
    def _shocks(self) -> bench.Floats:
        """Evenly spaced quantiles of the shock, which are less noisy than a random sample."""
        return self.shock_quantile((np.arange(_PATHS) + 0.5) / _PATHS)

    def _later_steps(self, first_variance: float, task: bench.Task, summed: bool) -> bench.Floats:
        key = (first_variance, task.horizon, task.quantiles, summed)
        if key not in self._simulated:
            # This is numerical integration, so the run's seed must not change the result.
            generator = np.random.default_rng(0)
            variance, total, steps = np.full(_PATHS, first_variance), np.zeros(_PATHS), []
            for _ in range(task.horizon):
                shocks = np.sqrt(variance) * generator.permutation(self._shocks)
                total = total + shocks if summed else shocks
                steps.append(np.quantile(np.sort(total), task.quantiles))  # faster once sorted
                variance = self.omega + self._impact(shocks) + self.beta * variance
            self._simulated[key] = np.array(steps[1:]) / np.sqrt(first_variance)
        return self._simulated[key]
