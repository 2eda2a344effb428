"""What a plugin says of a metric, and what the metric is computed from."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

import numpy as np

from bench.contract import Floats, Kind
from bench.specs.rules import is_identifier, one_of, require

Need = Literal["point", "bands", "p_up", "price"]
Average = Literal["mean", "geometric"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """One model's results on one series. Parts that the model did not give are NaN or `None`."""

    series: str
    kind: Kind
    y: Floats  # (origins, horizon)
    y_hat: Floats  # (origins, horizon)
    y_cutoff: Floats  # (origins, 1), which is also naive's forecast
    scale: Floats  # (origins, 1): mean absolute seasonal-naive error up to each cutoff
    p_up: Floats | None = None  # (origins, horizon)
    quantiles: Floats | None = None  # (origins, horizon, levels)
    levels: tuple[float, ...] = ()

    def comparable_errors(self) -> tuple[Floats, Floats]:
        """The model's errors and naive's, as shares of the price at the cutoff for a price.

        In plain units a few high-priced days would decide every comparison.
        """
        by_price = self.kind == "price" and bool((self.y_cutoff > 0).all())
        unit = self.y_cutoff if by_price else np.ones_like(self.y_cutoff)
        return (self.y - self.y_hat) / unit, (self.y - self.y_cutoff) / unit


@dataclass(frozen=True)
class MetricSpec:
    """A metric: `compute(outcome)` gives a float for one series, NaN where it is undefined.

    Attributes:
        needs: What an outcome must have; without it the metric is undefined.
        average: How the values of several series are joined.
        headline: Whether the main table shows it when `--metrics` is not given.
    """

    name: str
    compute: Callable[[Outcome], float]
    higher_is_better: bool = False
    _: KW_ONLY
    summary: str = ""
    needs: tuple[Need, ...] = ("point",)
    average: Average = "mean"
    headline: bool = True

    def __post_init__(self) -> None:
        needs = get_args(Need)
        require(
            self,
            name=(is_identifier(self.name) and self.name.islower(), "a lower-case identifier"),
            needs=(set(self.needs) <= set(needs), f"a tuple from {needs}"),
            average=one_of(self.average, get_args(Average)),
        )
