"""What plugins register: models, datasets and metrics."""

from __future__ import annotations

import keyword
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from bench.contract import Floats, Kind, Model
from bench.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


Need = Literal["point", "bands", "p_up", "price"]
Average = Literal["mean", "geometric"]


def _require(spec: object, **rules: tuple[bool, str]) -> None:
    """A spec checks itself, so that a mistake breaks its plugin and not a finished run."""
    text = {name: (isinstance(getattr(spec, name), str), "text") for name in ("name", "summary")}
    for field, (holds, rule) in [*text.items(), *rules.items()]:
        if not holds:
            value = getattr(spec, field)
            raise InputError(f"{type(spec).__name__}: {field} must be {rule}, not {value!r}.")


def _is_identifier(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)


def _one_of(value: object, choices: tuple[object, ...]) -> tuple[bool, str]:
    return value in choices, f"one of {', '.join(map(repr, choices))}"


@dataclass(frozen=True)
class Preset:
    """A factory that is a call of other registered models, such as `residual(arima, lstm)`."""

    call: str


@dataclass(frozen=True)
class ModelSpec:
    """A model, and what the planner must know without building it.

    Attributes:
        factory: A callable, a `"module:Class"` that only workers import, or a `Preset`.
        requires: Modules that a worker imports before a block's clock starts.
        min_history: With fewer training rows the model is skipped unbuilt.
        random: Whether the forecasts depend on the seed.
        cost: Rough seconds for one fit on 5,000 rows. Costly blocks start first.
        in_all: Whether `--models all` runs it, provided that it needs no arguments.
    """

    name: str
    factory: Callable[..., Model] | str | Preset
    _: KW_ONLY
    summary: str = ""
    requires: tuple[str, ...] = ()
    min_history: int = 1
    random: bool = False
    cost: float = 1.0
    in_all: bool = True

    def __post_init__(self) -> None:
        is_factory = callable(self.factory) or isinstance(self.factory, str | Preset)
        _require(
            self,
            name=(_is_identifier(self.name) and self.name != "all", "a Python identifier"),
            factory=(is_factory, "a class, a function, 'module:Class' or a Preset"),
            requires=(isinstance(self.requires, tuple | list), "a tuple of module names"),
            min_history=(isinstance(self.min_history, int), "a number of rows"),
            cost=(isinstance(self.cost, int | float), "a number"),
        )


@dataclass(frozen=True)
class DatasetSpec:
    """A dataset: `load()` gives `ds`, `y`, and optionally `unique_id`, `group` and covariates.

    Market columns (`close`, `adj_close`, ...) may stand in for `y`.
    """

    name: str
    load: Callable[[], pd.DataFrame]
    _: KW_ONLY
    summary: str = ""
    kind: Kind | None = None

    def __post_init__(self) -> None:
        _require(self, kind=_one_of(self.kind, (*get_args(Kind), None)))


@dataclass(frozen=True)
class SourceSpec:
    """Claims a prefix: `--dataset name:SYMBOL` calls `load("SYMBOL")`."""

    name: str
    load: Callable[[str], pd.DataFrame]
    _: KW_ONLY
    summary: str = ""
    kind: Kind | None = None

    def __post_init__(self) -> None:
        _require(self, kind=_one_of(self.kind, (*get_args(Kind), None)))


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the user said about a table. `None` leaves the choice to the reader."""

    target: str | None = None
    date_column: str | None = None
    series_column: str | None = None
    date_format: str | None = None
    decimal: str | None = None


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
        _require(
            self,
            name=(_is_identifier(self.name) and self.name.islower(), "a lower-case identifier"),
            needs=(set(self.needs) <= set(needs), f"a tuple from {needs}"),
            average=_one_of(self.average, get_args(Average)),
        )
