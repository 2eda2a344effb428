"""The series that were tested, and the table of their origins."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from bench.contract import Floats, Kind, Rows
from bench.data.dataset import Series
from bench.data.frequency import Frequency


@dataclass(frozen=True, eq=False)
class Track:
    """A series in the target's own units, with the number of rows known at each of its origins."""

    series: Series
    ends: Rows
    kind: Kind
    tradable: bool
    has_history: bool = True  # False if it is only what a table of forecasts shows of the series

    @cached_property
    def running_mean(self) -> Floats:
        return self.series.y.cumsum() / np.arange(1, len(self.series.y) + 1)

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


def origin_table(tracks: Sequence[Track], season: int) -> pd.DataFrame:
    """A row per series and cutoff, with what scoring needs of the history before it."""
    sizes = [len(track.ends) for track in tracks]
    return pd.DataFrame(
        {
            "unique_id": np.repeat(np.array([t.series.name for t in tracks], object), sizes),
            "cutoff": np.concatenate([t.series.dates.values[t.ends - 1] for t in tracks]),
            "group": np.repeat(np.array([t.series.group for t in tracks], object), sizes),
            "kind": np.repeat(np.array([t.kind for t in tracks], object), sizes),
            "tradable": np.repeat([t.tradable and t.kind == "price" for t in tracks], sizes),
            "scale": np.concatenate([track.naive_error(season) for track in tracks]),
        }
    )
