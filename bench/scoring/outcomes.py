"""Cuts the forecast table into one `Outcome` per model and series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import QUANTILE_COLUMNS, Floats
from bench.core.specs.metrics import Need, Outcome

_FULL_WEIGHT_SHARE = 0.1  # of the squared moves of the panel's median series


class Origins:
    """The table of origins, as the numbers by which they are grouped."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.series, self.names = pd.factorize(table["unique_id"])
        self.date, self.dates = pd.factorize(table["cutoff"], sort=True)
        bounds = np.searchsorted(self.series, np.arange(len(self.names) + 1))
        self.parts = [*map(slice, bounds[:-1], bounds[1:])]
        self.firsts = table.iloc[bounds[:-1]]

    @cached_property
    def spacing(self) -> int:
        """The usual number of dates from a series' origin to its next. Series may take turns."""
        gaps = np.diff(self.date)[np.diff(self.series) == 0]
        return int(np.median(gaps)) if len(gaps) else 1

    def by_date(self, values: Floats) -> Floats:
        """The mean over series at each date, so that those which move together count once."""
        known = ~np.isnan(values)
        counts = np.bincount(self.date[known])
        return np.bincount(self.date[known], values[known])[counts > 0] / counts[counts > 0]

    def grid(self, column: pd.Series) -> NDArray[Any]:
        """A column of one model's rows as (origins, horizon), missing past a series' end."""
        values = column.to_numpy()
        if len(values) == self._exists.size:
            return _read_only(values.reshape(self._exists.shape))
        grid = np.full(self._exists.shape, None, values.dtype)
        grid[self._exists] = values
        return _read_only(grid)

    @cached_property
    def _exists(self) -> NDArray[np.bool_]:
        steps = self.table["steps"].to_numpy()
        return np.arange(steps.max()) < steps[:, None]


class Outcomes:
    """Each model's outcomes, a series each, beside the baseline's."""

    def __init__(self, forecasts: pd.DataFrame, origins: pd.DataFrame, needs: Need) -> None:
        self._forecasts, self.origins, self._needs = forecasts, Origins(origins), needs
        self._rows = forecasts.groupby("model", sort=False).indices
        self.models: list[str] = sorted(self._rows, key=lambda model: self._rows[model][0])
        actual = forecasts[["ds", "y", "y_cutoff"]].iloc[self._rows[self.models[0]]]
        self.targets = self.origins.grid(actual["ds"])  # the date of each origin's steps
        self.weights = _weights(self.origins, actual)
        self.baselines: Sequence[str] = ()
        self._baseline_outcomes: Sequence[Outcome | None] = [None] * len(self.weights)

    def can_be_scored(self, model: str | None) -> bool:
        return model in self._rows and self[str(model)][0].has(self._needs)

    def compare_with(self, baselines: Sequence[str]) -> None:
        """Names a model for each series. If one cannot be scored, no outcome has a baseline."""
        self.baselines = baselines
        if all(map(self.can_be_scored, set(baselines))):
            alone = {name: self[name] for name in set(baselines)}
            self._baseline_outcomes = [alone[name][n] for n, name in enumerate(baselines)]

    def __getitem__(self, model: str) -> list[Outcome]:
        return self.of(self._forecasts.iloc[self._rows[model]])

    def of(self, rows: pd.DataFrame) -> list[Outcome]:
        """From one model's rows of a forecast table, in the order of the origins."""
        return list(self._cut(rows))

    def _cut(self, rows: pd.DataFrame) -> Iterator[Outcome]:
        origins = self.origins

        def has(column: str) -> bool:
            return column in rows and bool(rows[column].notna().all())

        y, y_hat, y_cutoff = (origins.grid(rows[name]) for name in ("y", "y_hat", "y_cutoff"))
        scale = _read_only(origins.table["scale"].to_numpy()[:, None])
        p_up = origins.grid(rows["p_up"]) if has("p_up") else None
        quantiles = None
        if any(map(has, QUANTILE_COLUMNS)):
            by_level = np.stack([origins.grid(rows[name]) for name in QUANTILE_COLUMNS])
            quantiles = _read_only(
                np.moveaxis(by_level, 0, -1)
            )  # far faster than stacking on axis -1
        firsts = origins.firsts[["unique_id", "kind", "is_return"]].itertuples(index=False)
        for (name, kind, is_return), part, baseline, weight in zip(
            firsts, origins.parts, self._baseline_outcomes, self.weights, strict=True
        ):
            yield Outcome(
                series=name,
                kind=kind,
                y=y[part],
                y_hat=y_hat[part],
                y_cutoff=y_cutoff[part, :1],
                scale=scale[part],
                p_up=None if p_up is None else p_up[part],
                quantiles=None if quantiles is None else quantiles[part],
                levels=() if quantiles is None else tuple(QUANTILE_COLUMNS.values()),
                baseline=baseline,
                is_return=is_return,
                p_up_from_zero=self._needs == "p_up",
                weight=weight,
            )


def without_gaps(outcome: Outcome) -> Outcome:
    """For metrics. If a series ends within a horizon, each forecast gets a row of its own."""
    exists = ~np.isnan(outcome.y)
    if exists.all():
        return outcome

    def listed(values: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(values, exists.shape + values.shape[2:])[exists][:, None]

    return _with_arrays(outcome, listed)


def at_step(outcome: Outcome, step: int) -> Outcome:
    return _with_arrays(outcome, lambda values: values[:, :step][:, -1:])


def _with_arrays(outcome: Outcome, change: Callable[[NDArray[Any]], NDArray[Any]]) -> Outcome:
    names = ("y", "y_hat", "y_cutoff", "scale", "p_up", "quantiles")
    given = {name: getattr(outcome, name) for name in names} | {"listed_steps": outcome.steps}
    parts: dict[str, Any] = {n: _read_only(change(v)) for n, v in given.items() if v is not None}
    baseline = outcome.baseline and _with_arrays(outcome.baseline, change)
    return replace(outcome, **parts, baseline=baseline)


def without_origins(
    outcomes: Sequence[Outcome], dropped: NDArray[np.bool_], origins: Origins
) -> list[Outcome]:
    """With the actual values of these origins missing, so that nothing is scored there."""
    kept = []
    for outcome, part in zip(outcomes, origins.parts, strict=True):
        y = np.where(dropped[part, None], np.nan, outcome.y)
        kept.append(
            replace(outcome, y=y, baseline=outcome.baseline and replace(outcome.baseline, y=y))
        )
    return kept


def _weights(origins: Origins, actual: pd.DataFrame) -> Floats:
    """1 for each series, but less for one that moves far less than the others of its kind.

    That may be for standing still or for having few origins. Either way, beside its baseline's tiny
    errors any other error would decide a mean of ratios.
    """
    y, last = (origins.grid(actual[name])[:, 0] for name in ("y", "y_cutoff"))
    series, firsts = origins.series, origins.firsts
    sizes = np.bincount(series, np.abs(last)) / np.bincount(series)
    # Returns have no level to go by, only their moves before the test period.
    sizes = np.where(
        (firsts["kind"] == "stationary") & (firsts["scale"] > 0), firsts["scale"], sizes
    )
    moves = pd.Series(np.bincount(series, (y - last) ** 2) / np.where(sizes > 0, sizes, 1) ** 2)
    usual = moves.where(moves > 0).groupby(firsts["kind"].to_numpy()).transform("median")
    weights = (moves / (_FULL_WEIGHT_SHARE * usual)).clip(upper=1).fillna(0).to_numpy()
    return weights if weights.any() else np.ones(len(weights))


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    """One metric must not be able to change what the next one sees."""
    view = values.view()
    view.flags.writeable = False
    return view
