"""Turns market columns into channels that look alike at any price level."""

from dataclasses import dataclass

import numpy as np

import bench

# Beyond this many deviations a value is a split or a bad print, and would swamp the others.
_CLIP = 6.0


@dataclass(frozen=True)
class Channels:
    """The target's changes, then one ratio per market column, scaled from the training data."""

    target: bench.Changes
    scaling: dict[str, tuple[float, float]]  # mean and deviation by column

    @classmethod
    def fit(cls, history: bench.History) -> "Channels":
        scaling = {}
        for name in bench.MARKET_COLUMNS:
            if name in history.covariates and not _repeats_target(history, name):
                ratios = _log_ratios(history, name)
                known = ratios[np.isfinite(ratios)]
                if len(known) > 1 and known.std() > 1e-12:
                    scaling[name] = float(known.mean()), float(known.std())
        return cls(bench.Changes.fit(history), scaling)

    def table(self, history: bench.History) -> bench.Floats:
        """(rows, channels). A missing or zero value becomes the channel's mean."""
        columns = [self.target.encode(history.y)]
        for name, (mean, deviation) in self.scaling.items():
            scaled = (_log_ratios(history, name) - mean) / deviation
            columns.append(np.where(np.isfinite(scaled), scaled, 0.0).clip(-_CLIP, _CLIP))
        return np.column_stack(columns)


def _repeats_target(history: bench.History, name: str) -> bool:
    """As an index's close repeats its adjusted close."""
    return np.array_equal(history.covariates[name], history.y)


def _log_ratios(history: bench.History, name: str) -> bench.Floats:
    """Open, high and low against the same row's close; close and volume against the row before."""
    values = history.covariates[name]
    prefix, _, field = name.rpartition("_")
    close = history.covariates.get(f"{prefix}_close" if prefix else "close")
    if close is None and history.kind == "price":
        close = history.y
    if close is None or field in ("close", "volume"):
        close = np.concatenate([[np.nan], values[:-1]])
    with np.errstate(all="ignore"):
        return np.log(values / close)
