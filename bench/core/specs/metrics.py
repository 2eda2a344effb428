"""The spec with which a plugin registers a metric, and the inputs that a metric gets."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Floats, Kind, Rows
from bench.core.specs.rules import is_identifier, one_of, require

Need = Literal["point", "bands", "p_up", "direction", "price"]
Average = Literal["mean", "geometric", "none"]
Topic = Literal["errors", "direction", "bands", "money"]

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """One model's results on one series. Parts that the model did not give are NaN or `None`.

    If the series ends within a horizon, a metric gets one column, with a row for each forecast.
    """

    series: str
    kind: Kind
    y: Floats  # (origins, horizon)
    y_hat: Floats  # (origins, horizon)
    y_cutoff: Floats  # (origins, 1): the value at the cutoff
    scale: Floats  # (origins, 1): the mean absolute change over a season, up to each cutoff
    p_up: Floats | None = None  # (origins, horizon)
    quantiles: Floats | None = None  # (origins, horizon, levels)
    levels: tuple[float, ...] = ()
    baseline: Outcome | None = None  # if None, the value at the cutoff serves as the baseline
    weight: float = 1.0  # in a mean over series; less for one that hardly moves in the test period
    # For returns, up means above zero: whether one exceeds the last is too easy to predict.
    is_return: bool = False
    p_up_from_zero: bool = False  # whether `p_up` of a return is the chance that it is positive
    listed_steps: Rows | None = None  # (forecasts, 1): the steps, if there is a row per forecast

    @property
    def steps(self) -> Rows:
        """The step of each forecast, in the shape of `y`."""
        if self.listed_steps is not None:
            return self.listed_steps
        return np.broadcast_to(np.arange(1, self.y.shape[1] + 1), self.y.shape)

    @property
    def chance_of_rise(self) -> Floats | None:
        """`p_up`, or `None` if it defines a rise differently from `moves`, as on returns."""
        return self.p_up if self.p_up_from_zero or not self.is_return else None

    @cached_property
    def unit(self) -> Floats:
        """The divisor of the errors, (origins, 1): the price at the cutoff for a price, else 1.

        Without it, the days with the highest prices would dominate every comparison.
        """
        by_price = self.kind == "price" and bool((self.y_cutoff > 0).all())
        return self.y_cutoff if by_price else np.ones_like(self.y_cutoff)

    def comparable_errors(self) -> tuple[Floats, Floats]:
        """The model's errors and the baseline's, both divided by `unit`."""
        baseline = self.baseline.y_hat if self.baseline else self.y_cutoff
        return (self.y - self.y_hat) / self.unit, (self.y - baseline) / self.unit

    def moves(self) -> Floats:
        """1 where the series ended up, -1 where down, 0 where unchanged: (origins, horizon)."""
        return self._signs(self.y)

    def calls(self) -> Floats:
        """The predicted directions: 1 up, -1 down, 0 neither. `chance_of_rise` decides if given."""
        if (chance := self.chance_of_rise) is not None:
            return np.sign(chance - 0.5)
        return self._signs(self.y_hat)

    def has(self, need: Need) -> bool:
        has_point = not np.isnan(self.y_hat[0, 0])
        match need:
            case "point":
                return has_point
            case "direction":
                return has_point or self.chance_of_rise is not None
            case "price":
                return self.kind == "price"
            case "bands":
                return self.quantiles is not None
            case "p_up":
                return self.p_up is not None

    def _signs(self, values: Floats) -> Floats:
        change = values - (0.0 if self.is_return else self.y_cutoff)
        return np.sign(change) * (np.abs(change) > _ROUNDING * np.abs(self.y_cutoff))


@dataclass(frozen=True, eq=False, kw_only=True)
class Portfolio:
    """The result of trading on one model's predicted directions, with equally weighted series."""

    dates: NDArray[np.datetime64]  # (periods,): the cutoff at which each position was chosen
    returns: Floats  # (periods,), after costs and with the interest on cash
    cash: Floats | float = 0.0  # (periods,): what cash alone would have returned
    traded: Floats  # (periods,): the share of the capital that was bought or sold
    periods_per_year: float
    late: Portfolio | None = None  # the same positions, taken one row after the cutoff

    def wealth(self) -> Floats:
        """The value of 1 invested, (periods + 1,). It stays at 0 after a loss of 100% or more."""
        return np.cumprod(np.concatenate([[1.0], np.maximum(1 + self.returns, 0)]))


@dataclass(frozen=True)
class MetricSpec:
    """A metric: `compute(outcome)` gives a float for one series, NaN where it is undefined.

    Attributes:
        needs: What an outcome must have; without it the metric is undefined.
        average: How the values of several series are combined. With `"none"`, the metric is
            undefined on a panel.
        headline: Whether the main table shows it when `--metrics` is not given.
        topic: The board's table that shows it. A trading metric (`"money"`) gets a `Portfolio`
            instead of an `Outcome`.
        ideal: The best value, if that is neither the lowest nor the highest. Models are then
            ranked by their distance from it.
        style: A format such as `".1%"`.
    """

    name: str
    compute: Callable[[Any], float]
    higher_is_better: bool = False
    _: KW_ONLY
    summary: str = ""
    needs: tuple[Need, ...] = ("point",)
    average: Average = "mean"
    headline: bool = True
    topic: Topic = "errors"
    ideal: float | None = None
    style: str | None = None

    def __post_init__(self) -> None:
        needs = get_args(Need)
        format(0.5, self.style or "")
        require(
            self,
            name=(is_identifier(self.name) and self.name.islower(), "a lower-case identifier"),
            needs=(set(self.needs) <= set(needs), f"a tuple from {needs}"),
            average=one_of(self.average, get_args(Average)),
            topic=one_of(self.topic, get_args(Topic)),
        )
