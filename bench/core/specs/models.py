"""The spec with which a plugin registers a model."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from datetime import date

from bench.core.protocols import Model
from bench.core.specs.rules import is_identifier, require


@dataclass(frozen=True)
class Preset:
    """A factory given as a call of other registered models, such as `residual(arima, lstm)`."""

    call: str


@dataclass(frozen=True)
class ModelSpec:
    """A model, and what the planner must know without building it.

    Attributes:
        factory: A callable, a `"module:Class"` that only workers import, or a `Preset`.
        source: The library or paper that it comes from.
        requires: Modules that a worker imports before it starts timing a block.
        min_history: With fewer training rows the model is skipped without being built.
        random: Whether the forecasts depend on the seed.
        cost: Rough seconds for one fit on 5,000 rows. Costly blocks start first.
        in_all: Whether `--models all` runs it, provided that it needs no arguments.
        cached: Whether its fits may be reused. Set it only if its forecasts depend on no file,
            service or variable outside its own code. A preset is cached if all its models are.
        pooled: Whether it has `fit_panel`, and so fits once over all series of a panel. Its call
            then takes `pool="all"`, `"group"` or `"series"`, which the factory never sees.
        takes_weights: Whether `fit` uses `history.weights`.
        pretrained_until: The last date that its pretraining may have seen.
    """

    name: str
    factory: Callable[..., Model] | str | Preset
    _: KW_ONLY
    summary: str = ""
    source: str = ""
    requires: tuple[str, ...] = ()
    min_history: int = 1
    random: bool = False
    cost: float = 1.0
    in_all: bool = True
    cached: bool = False
    pooled: bool = False
    takes_weights: bool = False
    pretrained_until: date | None = None

    def __post_init__(self) -> None:
        is_factory = callable(self.factory) or isinstance(self.factory, str | Preset)
        require(
            self,
            name=(is_identifier(self.name) and self.name != "all", "a Python identifier"),
            factory=(is_factory, "a class, a function, 'module:Class' or a Preset"),
            requires=(isinstance(self.requires, tuple | list), "a tuple of module names"),
            min_history=(isinstance(self.min_history, int), "a number of rows"),
            cost=(isinstance(self.cost, int | float), "a number"),
            cached=(isinstance(self.cached, bool), "True or False"),
            pretrained_until=(isinstance(self.pretrained_until, date | None), "a datetime.date"),
        )
