"""Cuts the forecast table into one `Outcome` per model and series."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import QUANTILE_COLUMNS, Floats
from bench.core.specs.metrics import Need, Outcome

# A series has full weight if its squared moves sum to at least this share of the median series'.
_FULL_WEIGHT_SHARE = 0.1


class Origins:
    """The table of origins, with integer codes for grouping them by series and by date."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.series, self.names = pd.factorize(table["unique_id"])
        self.date, self.dates = pd.factorize(table["cutoff"], sort=True)
        bounds = np.searchsorted(self.series, np.arange(len(self.names) + 1))
        self.parts = [*map(slice, bounds[:-1], bounds[1:])]
        self.firsts = table.iloc[bounds[:-1]]
        # The median number of panel dates between consecutive origins of one series.
        # It is above 1 if the series have their cutoffs on different dates.
        gaps = np.diff(self.date)[np.diff(self.series) == 0]
        self.spacing = int(np.median(gaps)) if len(gaps) else 1
        self.steps = table["steps"].to_numpy()  # fewer than the horizon near a series' end
        self._exists = np.arange(self.steps.max()) < self.steps[:, None]

    def by_date(self, values: Floats) -> Floats:
        """The mean over series at each date, so that correlated series are one observation."""
        known = ~np.isnan(values)
        counts = np.bincount(self.date[known])
        return np.bincount(self.date[known], values[known])[counts > 0] / counts[counts > 0]

    def grid(self, column: pd.Series) -> NDArray[Any]:
        """A column of one model's rows as (origins, horizon), missing past a series' end."""
        values = column.to_numpy()
        if len(values) == self._exists.size:
            return values.reshape(self._exists.shape)
        grid = np.full(self._exists.shape, None, values.dtype)
        grid[self._exists] = values
        return grid


class Outcomes:
    """Gives each model's outcomes, one per series, with the baseline's outcome attached."""

    def __init__(self, forecasts: pd.DataFrame, origins: pd.DataFrame, needs: Need) -> None:
        self._forecasts, self.origins, self._needs = forecasts, Origins(origins), needs
        self._rows = forecasts.groupby("model", sort=False).indices
        self.models: list[str] = sorted(self._rows, key=lambda model: self._rows[model][0])
        actual = forecasts[["ds", "y", "y_cutoff"]].iloc[self._rows[self.models[0]]]
        self.targets = self.origins.grid(actual["ds"])  # the date of each origin's steps
        self.y, last = self.origins.grid(actual["y"]), self.origins.grid(actual["y_cutoff"])[:, :1]
        self.weights = _weights(self.origins, self.y[:, 0], last[:, 0])
        # A return on a price at or below zero has no meaning, so such a series is never traded.
        lowest = pd.Series(np.nanmin(np.fmin(self.y, last), axis=1)).groupby(self.origins.series)
        self.tradable = origins["tradable"].to_numpy() & (lowest.transform("min") > 0).to_numpy()
        self.baselines: Sequence[str] = ()
        # The fields of an `Outcome` that are the same for all models: by origin, and by series.
        self._arrays = {"y": self.y, "y_cutoff": last, "scale": origins[["scale"]].to_numpy()}
        fields = self.origins.firsts[["kind", "is_return"]].assign(series=self.origins.names)
        fields = fields.assign(weight=self.weights, p_up_from_zero=needs == "p_up")
        self._fields = fields.to_dict("records")

    def can_be_scored(self, model: str | None) -> bool:
        return model in self._rows and self[str(model)][0].has(self._needs)

    def compare_with(self, baselines: Sequence[str]) -> None:
        """Sets the baseline model of each series. If any cannot be scored, none is attached."""
        self.baselines = baselines
        if all(map(self.can_be_scored, set(baselines))):
            alone = {name: self[name] for name in set(baselines)}
            for number, name in enumerate(baselines):
                self._fields[number]["baseline"] = alone[name][number]

    def __getitem__(self, model: str) -> list[Outcome]:
        return self.of(self._forecasts.iloc[self._rows[model]])

    def of(self, rows: pd.DataFrame) -> list[Outcome]:
        """The outcomes from one model's rows of a forecast table, in the order of the origins."""
        grid = self.origins.grid
        arrays: dict[str, Any] = self._arrays | {"y_hat": grid(rows["y_hat"])}
        if "p_up" in rows and rows["p_up"].notna().all():
            arrays["p_up"] = grid(rows["p_up"])
        if any(name in rows and rows[name].notna().all() for name in QUANTILE_COLUMNS):
            by_level = np.stack([grid(rows[name]) for name in QUANTILE_COLUMNS])
            arrays["quantiles"] = np.moveaxis(by_level, 0, -1)  # faster than np.stack(axis=-1)
        levels = tuple(QUANTILE_COLUMNS.values()) if "quantiles" in arrays else ()
        arrays = {name: _read_only(values) for name, values in arrays.items()}
        return [
            Outcome(levels=levels, **fields, **{name: each[part] for name, each in arrays.items()})
            for fields, part in zip(self._fields, self.origins.parts, strict=True)
        ]


def without_gaps(outcome: Outcome) -> Outcome:
    """Removes the missing steps for metrics, by reshaping the arrays to one row per forecast.

    Steps are missing only if the series ends within a horizon. Otherwise nothing changes.
    """
    exists = ~np.isnan(outcome.y)
    if exists.all():
        return outcome

    def listed(values: NDArray[Any]) -> NDArray[Any]:
        return _read_only(np.broadcast_to(values, exists.shape + values.shape[2:])[exists][:, None])

    return _with_arrays(outcome, listed)


def at_step(outcome: Outcome, step: int) -> Outcome:
    return _with_arrays(outcome, lambda values: values[:, :step][:, -1:])


def _with_arrays(outcome: Outcome, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Outcome:
    names = ("y", "y_hat", "y_cutoff", "scale", "p_up", "quantiles")
    given = {name: getattr(outcome, name) for name in names} | {"listed_steps": outcome.steps}
    parts: dict[str, Any] = {n: change(v) for n, v in given.items() if v is not None}
    baseline = outcome.baseline and _with_arrays(outcome.baseline, change)
    return replace(outcome, **parts, baseline=baseline)


def against(forecast: Callable[[Outcome], Outcome], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Replaces each outcome's baseline by `forecast(outcome)`."""
    return [replace(each, baseline=forecast(each)) for each in outcomes]


def without_origins(
    outcomes: Sequence[Outcome], dropped: NDArray[np.bool_], origins: Origins
) -> list[Outcome]:
    """Sets the actual values of the `dropped` origins to NaN, so that they are not scored."""
    kept = []
    for outcome, part in zip(outcomes, origins.parts, strict=True):
        y = np.where(dropped[part, None], np.nan, outcome.y)
        baseline = outcome.baseline and replace(outcome.baseline, y=y)
        kept.append(replace(outcome, y=y, baseline=baseline))
    return kept


def _weights(origins: Origins, y: Floats, last: Floats) -> Floats:
    """Each series' weight: 1, or less if it moves far less than the others of its kind.

    Such a series is nearly constant or has few origins. In both cases its baseline's errors are
    tiny, so a ratio to them would dominate the mean over series.
    """
    series, firsts = origins.series, origins.firsts
    sizes = np.bincount(series, np.abs(last)) / np.bincount(series)
    # Returns have no level to divide by, so they are scaled by their moves before the test period.
    is_scaled = (firsts["kind"] == "stationary") & (firsts["scale"] > 0)
    sizes = np.where(is_scaled, firsts["scale"], sizes)
    moves = pd.Series(np.bincount(series, (y - last) ** 2) / np.where(sizes > 0, sizes, 1) ** 2)
    usual = moves.where(moves > 0).groupby(firsts["kind"].to_numpy()).transform("median")
    weights = (moves / (_FULL_WEIGHT_SHARE * usual)).clip(upper=1).fillna(0).to_numpy()
    return weights if weights.any() else np.ones(len(weights))


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    """A read-only view, so that one metric cannot change what the next one sees."""
    return np.broadcast_to(values, values.shape)  # a view that cannot be written to
