"""Turns a series' market columns into input channels, which the network scales per window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

import bench

Scaling = Literal["ratios", "minmax"]


def market_columns(histories: Sequence[bench.History]) -> tuple[str, ...]:
    """The market columns that have a value in at least one series.

    A column that equals the target is kept too. Dropping it would look ahead, because whether a
    raw close equals the adjusted one depends on later splits.
    """
    return tuple(
        name
        for name in bench.MARKET_COLUMNS
        if any(np.isfinite(history.covariates.get(name, np.nan)).any() for history in histories)
    )


@dataclass(frozen=True)
class Channels:
    """Converts one series into the table from which its windows are cut."""

    target: bench.Changes
    columns: tuple[str, ...]
    scaling: Scaling

    @classmethod
    def fit(cls, history: bench.History, columns: tuple[str, ...], scaling: Scaling) -> "Channels":
        if len(history.y) < bench.Learner.MIN_EXAMPLES:  # a new listing: too few rows for a mean
            return cls(bench.Changes(history.kind != "stationary"), columns, scaling)
        return cls(bench.Changes.fit(history), columns, scaling)

    def table(self, history: bench.History, start: int = 0) -> bench.Floats:
        """The rows from `start` on: the labels, the target's channel, then one for each column.

        Missing values become 0.
        """
        first = max(start - 1, 0)  # a ratio needs the row before
        y = history.y[first:]
        market = {name: np.full(len(y), np.nan) for name in (*self.columns, "close", "adj_close")}
        for name in market.keys() & history.covariates.keys():
            values = history.covariates[name][first:]
            market[name] = np.where(values == 0, np.nan, values)  # vendors write 0 for unknown

        labels = self.target.encode(y)
        if self.scaling == "minmax":
            channels = [y, *(market[name] for name in self.columns)]
        else:
            # The training mean is put back, since it depends on the labels.
            changes = labels + self.target.mean / (self.target.deviation or 1.0)
            price = y if history.kind == "price" else np.nan
            channels = [changes, *(_log_ratios(name, market, price) for name in self.columns)]
        return np.nan_to_num(np.column_stack([labels, *channels]), posinf=0, neginf=0)[
            start - first :
        ]


def _log_ratios(
    name: str, market: dict[str, bench.Floats], price: bench.Floats | float
) -> bench.Floats:
    """Open, high and low are relative to the same row's close, and the rest to the row before."""
    values = market[name]
    base = np.concatenate([[np.nan], values[:-1]])
    if not name.endswith(("close", "volume")):
        close = market["adj_close" if name.startswith("adj_") else "close"]
        close = np.where(np.isnan(close), price, close)
        base = np.where(np.isnan(close), base, close)
    with np.errstate(all="ignore"):
        return np.log(values / base)
