"""The series that forecasts are scored on, and the table of their origins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bench.core.contract import Floats, Kind, Rows
from bench.core.holding_returns import holding_returns
from bench.core.specs.tasks import ForecastOrigins
from bench.data.dataset import Series
from bench.data.frequency import Frequency, infer_frequency


@dataclass(frozen=True, eq=False)
class EvaluatedSeries:
    """A series as the dataset has it, with the number of rows known at each of its origins."""

    series: Series
    ends: Rows
    kind: Kind
    tradable: bool
    has_history: bool = True  # False if its values are known only from a table of forecasts

    @cached_property
    def origins(self) -> ForecastOrigins:
        """The series up to its last cutoff, which is all that a task's `adapt` may see."""
        y, ends = self.series.y, self.ends
        known = y[: ends[0]] if self.has_history else y
        is_return = self.kind == "stationary" and bool(known.min() < 0 < known.max())
        return ForecastOrigins(y[: ends[-1]].copy(), ends, self.kind, is_return)

    @property
    def shares(self) -> Floats:
        """At each origin, the divisor that undoes the split adjustment, giving the quoted price."""
        return self.series.shares_at(self.ends - 1)

    def steps(self, horizon: int) -> Rows:
        """The number of steps with an actual value at each origin; fewer near the series' end."""
        return np.minimum(len(self.series.y) - self.ends, horizon)


def longest_frequency(evaluated: Sequence[EvaluatedSeries]) -> Frequency:
    return infer_frequency(max((each.series.dates for each in evaluated), key=len))


def origin_table(
    evaluated: Sequence[EvaluatedSeries], horizon: int, step: int, season: int
) -> pd.DataFrame:
    """A row per series and cutoff, with what scoring needs besides the forecast table."""
    end = max(e.series.dates.values[e.ends[-1] + e.steps(horizon)[-1] - 1] for e in evaluated)

    def columns(each: EvaluatedSeries) -> dict[str, np.ndarray]:
        series, rows, size = each.series, each.ends - 1, len(each.ends)
        tested = series.y[: series.dates.values.searchsorted(end, "right")]
        held, held_late = holding_returns(tested, rows, step)
        suspect = np.zeros(len(series.y)) if series.suspect is None else series.suspect
        suspect_before = np.append(0, suspect.cumsum())
        return {
            "unique_id": np.full(size, series.name, object),
            "cutoff": series.dates.values[rows],
            "group": np.full(size, series.group, object),
            "kind": np.full(size, each.kind, object),
            "is_return": np.full(size, each.kind == "stationary" and each.origins.is_return),
            "tradable": np.full(size, each.tradable and each.kind == "price"),
            "scale": _mean_seasonal_change(each, season) / each.shares,
            "steps": each.steps(horizon),
            "suspect": suspect_before[each.ends + each.steps(horizon)] > suspect_before[rows],
            "last_change": (series.y[rows] - series.y[np.maximum(rows - 1, 0)]) / each.shares,
            "held_return": held,
            "late_return": held_late,
        }

    parts = [*map(columns, evaluated)]
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _mean_seasonal_change(each: EvaluatedSeries, season: int) -> Floats:
    """MASE's scale up to each cutoff, or NaN if it is not known."""
    y, lag = each.series.y, 1 if each.kind == "price" else season
    totals = np.append(0.0, np.abs(y[lag:] - y[:-lag]).cumsum())
    counts = np.maximum(each.ends - lag, 0) if each.has_history else np.zeros_like(each.ends)
    return totals[counts] / np.where(counts > 0, counts, np.nan)
