"""The series that were tested, and the table of their origins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bench.core.contract import Floats, Kind, Rows
from bench.core.holding_returns import holding_returns
from bench.data.dataset import Mask, Series
from bench.data.frequency import Frequency


@dataclass(frozen=True, eq=False)
class EvaluatedSeries:
    """A series as the dataset has it, with the number of rows known at each of its origins."""

    series: Series
    ends: Rows
    kind: Kind
    tradable: bool
    has_history: bool = True  # False if it is only what a table of forecasts shows of the series

    @cached_property
    def running_mean(self) -> Floats:
        return self.series.y.cumsum() / np.arange(1, len(self.series.y) + 1)

    @property
    def shares(self) -> Floats:
        """At each origin: what a value is divided by, to count per share as it was then."""
        return self.series.shares_at(self.ends - 1)

    def steps(self, horizon: int) -> Rows:
        """How many of each origin's steps have a row. Near a series' end, not all do."""
        return np.minimum(len(self.series.y) - self.ends, horizon)

    def is_suspect(self, horizon: int) -> Mask:
        """For each origin: whether the data checks doubt its cutoff or one of its steps."""
        if self.series.suspect is None:
            return np.zeros(len(self.ends), bool)
        totals = np.concatenate([[0], self.series.suspect.cumsum()])
        return totals[self.ends + self.steps(horizon)] > totals[self.ends - 1]

    def naive_error(self, season: int) -> Floats:
        """The seasonal naive forecast's mean absolute error up to each cutoff; NaN if unknown."""
        y, lag = self.series.y, 1 if self.kind == "price" else season
        totals = np.concatenate([[0.0], np.abs(y[lag:] - y[:-lag]).cumsum()])
        counts = np.maximum(self.ends - lag, 0) * self.has_history
        return totals[counts] / np.where(counts > 0, counts, np.nan)


def origins_per_year(origins: pd.DataFrame, frequency: Frequency, step: int) -> float:
    """As counted in a test period of a year or more, else as is usual for the frequency."""
    cutoffs = origins["cutoff"]
    years = (cutoffs.max() - cutoffs.min()) / pd.Timedelta(days=365.25)
    return (cutoffs.nunique() - 1) / years if years >= 1 else frequency.rows_per_year / step


def origin_table(
    tracks: Sequence[EvaluatedSeries], horizon: int, step: int, season: int
) -> pd.DataFrame:
    """A row per series and cutoff, with what scoring needs besides the forecast table."""
    end = max(t.series.dates.values[t.ends[-1] + t.steps(horizon)[-1] - 1] for t in tracks)

    def columns(track: EvaluatedSeries) -> dict[str, np.ndarray]:
        series, rows, size = track.series, track.ends - 1, len(track.ends)
        tested = series.y[: series.dates.values.searchsorted(end, "right")]
        held, held_late = holding_returns(tested, rows, step)
        return {
            "unique_id": np.full(size, series.name, object),
            "cutoff": series.dates.values[rows],
            "group": np.full(size, series.group, object),
            "kind": np.full(size, track.kind, object),
            "tradable": np.full(size, track.tradable and track.kind == "price"),
            "scale": track.naive_error(season) / track.shares,
            "steps": track.steps(horizon),
            "suspect": track.is_suspect(horizon),
            "last_change": (series.y[rows] - series.y[np.maximum(rows - 1, 0)]) / track.shares,
            "held_return": held,
            "late_return": held_late,
        }

    parts = [*map(columns, tracks)]
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
