"""Chooses the steps and the origins that are scored, so that all origins have the same steps."""

import numpy as np
import pandas as pd

from bench.commands.score.matching import NOT_DUE
from bench.core.wording import counted

_ORIGIN = ["unique_id", "end"]


def within_horizon(
    rows: pd.DataFrame, sizes: pd.Series, calendar: pd.DatetimeIndex, horizon: int | None
) -> tuple[pd.DataFrame, int]:
    """The matched forecasts with more of them `left_out`, and the horizon.

    Args:
        sizes: The number of rows of each series, by name.
        calendar: The dates on which any series has a row.
        horizon: By default the steps that the origins share.
    """
    origins = _origins(rows, sizes, calendar)
    if not horizon:
        complete = origins["steps"][origins["is_complete"]]
        horizon = max(1, int(complete.min() if len(complete) else origins["steps"].max()))
    # As in a backtest: a series that stops is scored to its last row while the others go on.
    has_stopped = origins["reaches_end"] & (origins["later_dates"] >= horizon)
    is_whole = (origins["steps"] >= horizon) | has_stopped
    causes = origins["reaches_end"].map(
        {
            True: f"of origins whose step {horizon} is not yet due",
            False: f"of origins that lack some of the steps 1 to {horizon}",
        }
    )
    cause = rows[_ORIGIN].join(causes.mask(is_whole, "").rename("cause"), on=_ORIGIN)["cause"]
    beyond = f"beyond the {counted(horizon, 'step')} on which all origins are scored"
    cause = cause.mask((cause == "") & (rows["lead"] > horizon), beyond)
    return rows.assign(left_out=rows["left_out"].mask(rows["left_out"] == "", cause)), horizon


def _origins(rows: pd.DataFrame, sizes: pd.Series, calendar: pd.DatetimeIndex) -> pd.DataFrame:
    """A row each. `steps` counts those from 1 up to the first that is missing."""
    usable = rows[rows["left_out"] == ""].drop_duplicates([*_ORIGIN, "lead"]).sort_values("lead")
    usable["is_unbroken"] = usable["lead"] == usable.groupby(_ORIGIN).cumcount() + 1
    origins = usable.groupby(_ORIGIN).agg(
        steps=("is_unbroken", "sum"),
        is_unbroken=("is_unbroken", "all"),
        cutoff=("cutoff", "min"),
        last=("ds", "max"),
    )
    names, ends = map(origins.index.get_level_values, _ORIGIN)
    origins["reaches_end"] = ends + origins["steps"] == sizes[names].to_numpy()
    origins["later_dates"] = len(calendar) - calendar.searchsorted(origins["cutoff"], "right")

    # An origin that the end of the data or of the table cut short says nothing of the horizon.
    origins["span"] = origins["last"] - origins["cutoff"]
    most = origins[["last", "span"]].groupby("unique_id").transform("max")
    is_cut = np.any(
        [
            (origins["last"] == most["last"]) & (origins["span"] < most["span"]),
            origins["reaches_end"] & (origins["later_dates"] > origins["steps"]),
            origins.index.isin(rows[rows["left_out"] == NOT_DUE].set_index(_ORIGIN).index),
        ],
        axis=0,
    )
    return origins.assign(is_complete=origins["is_unbroken"] & ~is_cut)
