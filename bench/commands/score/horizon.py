"""Chooses the steps and the origins that are scored, so that all origins have the same steps."""

import numpy as np
import pandas as pd

from bench.commands.score.matching import NOT_DUE
from bench.core.wording import counted
from bench.data.dataset import Dataset

_ORIGIN = ["unique_id", "end"]


def within_horizon(rows: pd.DataFrame, dataset: Dataset, horizon: int) -> tuple[pd.DataFrame, int]:
    """Marks more forecasts as `left_out`. A horizon of 0 becomes the steps that origins share."""
    usable = rows[rows["left_out"] == ""].drop_duplicates([*_ORIGIN, "lead"]).sort_values("lead")
    usable["is_unbroken"] = usable["lead"] == usable.groupby(_ORIGIN).cumcount() + 1
    origins = usable.groupby(_ORIGIN).agg(
        steps=("is_unbroken", "sum"),  # from 1 up to the first that is missing
        is_unbroken=("is_unbroken", "all"),
        rows_left=("rows_left", "first"),
        cutoff=("cutoff", "min"),
        last=("ds", "max"),
    )
    steps, reaches_end = origins["steps"], origins["steps"] == origins["rows_left"]
    calendar = np.unique(np.concatenate([series.dates.values for series in dataset.series]))
    later_dates = len(calendar) - calendar.searchsorted(origins["cutoff"].to_numpy(), "right")

    # An origin that the end of the table or of the data cut short says nothing about the horizon.
    origins["span"] = origins["last"] - origins["cutoff"]
    most = origins[["last", "span"]].groupby("unique_id").transform("max")
    is_cut = (origins["last"] == most["last"]) & (origins["span"] < most["span"])
    is_cut |= reaches_end & (later_dates > steps)
    is_cut |= origins.index.isin(rows[rows["left_out"] == NOT_DUE].set_index(_ORIGIN).index)
    shared = min(steps[origins["is_unbroken"] & ~is_cut], default=max(steps, default=1))
    horizon = horizon or max(1, shared)

    # As in a backtest, a series that ends early is scored to its last row while the others go on.
    is_scored = (steps >= horizon) | (reaches_end & (later_dates >= horizon))
    origins["cause"] = f"of origins that lack some of the steps 1 to {horizon}"
    origins.loc[reaches_end, "cause"] = f"of origins whose step {horizon} is not yet due"
    cause = rows[_ORIGIN].join(origins["cause"].mask(is_scored, ""), on=_ORIGIN)["cause"]
    beyond = f"beyond the {counted(horizon, 'step')} on which all origins are scored"
    cause = cause.mask((cause == "") & (rows["lead"] > horizon), beyond)
    return rows.assign(left_out=rows["left_out"].mask(rows["left_out"] == "", cause)), horizon
