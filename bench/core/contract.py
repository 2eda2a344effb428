"""What a model is given, and what it gives back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
Kind = Literal["price", "level", "stationary"]
# "yes" if a target is an average over its period or a revised figure; "maybe" if it could be an
# average.
Averaged = Literal["yes", "maybe", "no"]

# The quantile levels of all models. They include the bounds of the 80% and 95% intervals.
QUANTILES = (0.025, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.975)
QUANTILE_COLUMNS = {f"q{level:g}": level for level in QUANTILES}


@dataclass(frozen=True, eq=False)
class Ahead:
    """What is known in advance of the forecast steps."""

    dates: pd.DatetimeIndex  # (horizon,)
    # The columns known in advance, each (horizon,). Their past is in the history's covariates.
    covariates: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class History:
    """One series up to a cutoff. The arrays are read-only, and give no access to a later row."""

    name: str
    kind: Kind
    y: Floats  # (rows,), never missing
    dates: pd.DatetimeIndex  # (rows,)
    ahead: Ahead
    covariates: Mapping[str, Floats] = field(default_factory=dict)  # each (rows,), NaN if missing
    group: str | None = None
    weights: Floats | None = None  # (rows,)


@dataclass(frozen=True, kw_only=True)
class Task:
    """What to forecast."""

    name: str = "value"  # the name of the run's TaskSpec
    horizon: int = 1
    quantiles: tuple[float, ...] = QUANTILES
    season: int = 1
    seed: int = 0
    device: str = "cpu"  # where a net should run, as PyTorch names it; "auto" is a GPU if any


@dataclass(frozen=True, eq=False)
class Forecast:
    """A point forecast, quantiles, the probability of a rise, or any combination of them.

    Values are in the target's units. `predict_many` adds a leading axis of origins.
    """

    point: Floats | None = None  # (horizon,)
    quantiles: Floats | None = None  # (horizon, levels)
    p_up: Floats | None = None  # (horizon,): the chance of ending above the value at the cutoff

    def parts(self) -> dict[str, Floats]:
        """The parts that were given, by name."""
        return {name: part for name, part in vars(self).items() if part is not None}

    def __getitem__(self, origins: int | slice | Rows | None) -> Forecast:
        """Selects along the leading axis; `None` adds one."""
        return Forecast(**{name: part[origins] for name, part in self.parts().items()})


@dataclass(frozen=True, eq=False, kw_only=True)
class Details:
    """What a model's `details()` gives `bench diagnose`. A table maps column names to values."""

    facts: Mapping[str, str | float] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, Sequence[Any] | Floats]] = field(default_factory=dict)
    # Each is plotted with its first column on the x-axis and a line for each other column.
    curves: Mapping[str, Mapping[str, Sequence[float] | Floats]] = field(default_factory=dict)
    estimated: int = 0  # the number of ARMA coefficients, for the residuals' white-noise test


def date_text(date: pd.Timestamp) -> str:
    """A date in ISO form, with its time only if it has one."""
    return str(date).removesuffix(" 00:00:00")
