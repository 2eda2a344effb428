"""The future that a series which ends would have had, so that no model can tell the end is near."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.core.contract import Ahead
from bench.data.dataset import Series
from bench.data.frequency import Frequency
from bench.data.long_table import Dates

_WEEK_NS = 7 * 24 * 3600 * 10**9


def continuation(
    series: Series,
    survivor: Series,
    calendar: Dates,
    frequency: Frequency,
    known: Sequence[str],
    horizon: int,
) -> Ahead:
    """The panel's next dates, with the survivor's columns that are known in advance.

    No forecast for these dates is ever scored.
    """
    own = series.dates.values
    later = calendar[calendar.searchsorted(own[-1], "right") :]
    if frequency.gap_days <= 7:  # a stock does not take on the weekends of a coin beside it
        later = later[np.isin(later.view("i8") % _WEEK_NS, np.unique(own.view("i8") % _WEEK_NS))]
    gap = pd.Timedelta(days=frequency.gap_days).to_timedelta64()
    past_the_panel = calendar[-1] + gap * np.arange(1, horizon - len(later) + 1)
    dates = np.concatenate([later[:horizon], past_the_panel])
    rows = np.maximum(survivor.dates.values.searchsorted(dates, "right") - 1, 0)
    return Ahead(pd.DatetimeIndex(dates), {name: survivor.covariates[name][rows] for name in known})
