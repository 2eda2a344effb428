"""Cuts the forecast table into one `Outcome` per model and series."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.contract import QUANTILE_COLUMNS, Floats
from bench.models.lineup import MEAN, NAIVE
from bench.specs.metrics import Outcome

_ORDINARY_MOVE = 0.9  # a quantile, so that a halted series' few ticks do not count
_NEARLY_CONSTANT = 1 / 25  # of the ordinary move of the panel's median series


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
    """Each model's outcomes, a series each, beside the baseline's.

    A series that is nearly constant is traded but not scored: beside its baseline's tiny errors,
    any other's would decide the mean over series.
    """

    def __init__(self, forecasts: pd.DataFrame, origins: pd.DataFrame, wanted: str | None) -> None:
        self._forecasts, self.all_origins = forecasts, Origins(origins)
        self._rows = forecasts.groupby("model", sort=False).indices
        self.models: list[str] = sorted(self._rows, key=lambda model: self._rows[model][0])
        usable = wanted in self._rows and forecasts["y_hat"].iloc[self._rows[wanted]].notna().all()
        mean = MEAN if MEAN in self._rows else NAIVE
        baselines = [
            str(wanted) if usable else mean if kind == "stationary" else NAIVE
            for kind in self.all_origins.firsts["kind"]
        ]
        self._rivals: Sequence[Outcome | None] = [None] * len(baselines)
        alone = {name: self.traded(name) for name in set(baselines) & set(self.models)}
        self._rivals = [
            alone[n][place] if n in alone else None for place, n in enumerate(baselines)
        ]

        any_model = self.models[0]
        self._is_scored = _are_moving(alone.get(any_model) or self.traded(any_model))
        self.baselines = list(compress(baselines, self._is_scored))
        self.nearly_constant = list(self.all_origins.names[~self._is_scored])
        scored = self._is_scored[self.all_origins.series]
        self.origins = self.all_origins if scored.all() else Origins(origins[scored])
        # (origins, horizon): the date of each step
        self.all_targets = self.all_origins.grid(forecasts["ds"].iloc[self._rows[any_model]])
        self.targets = self.all_targets[scored]

    def __getitem__(self, model: str) -> list[Outcome]:
        return self.scored(self.traded(model))

    def traded(self, model: str) -> list[Outcome]:
        """Of all series."""
        return self.of(self._forecasts.iloc[self._rows[model]])

    def scored(self, traded: Sequence[Outcome]) -> list[Outcome]:
        return list(compress(traded, self._is_scored))

    def of(self, rows: pd.DataFrame) -> list[Outcome]:
        """Of all series, from one model's rows of a forecast table in the order of the origins."""
        return list(self._cut(rows))

    def _cut(self, rows: pd.DataFrame) -> Iterator[Outcome]:
        origins = self.all_origins

        def has(column: str) -> bool:
            return column in rows and bool(rows[column].notna().all())

        y, y_hat, y_cutoff = (origins.grid(rows[name]) for name in ("y", "y_hat", "y_cutoff"))
        scale = _read_only(origins.table["scale"].to_numpy()[:, None])
        p_up = origins.grid(rows["p_up"]) if has("p_up") else None
        bands = None
        if any(map(has, QUANTILE_COLUMNS)):
            by_level = np.stack([origins.grid(rows[name]) for name in QUANTILE_COLUMNS])
            bands = _read_only(np.moveaxis(by_level, 0, -1))  # far faster than stacking on axis -1
        kinds = origins.firsts["kind"]
        for name, kind, part, rival in zip(
            origins.names, kinds, origins.parts, self._rivals, strict=True
        ):
            yield Outcome(
                series=name,
                kind=kind,
                y=y[part],
                y_hat=y_hat[part],
                y_cutoff=y_cutoff[part, :1],
                scale=scale[part],
                p_up=None if p_up is None else p_up[part],
                quantiles=None if bands is None else bands[part],
                levels=() if bands is None else tuple(QUANTILE_COLUMNS.values()),
                baseline=rival,
            )


def without_gaps(outcome: Outcome) -> Outcome:
    """For metrics. If a series ends within a horizon, each forecast gets a row of its own."""
    exists = ~np.isnan(outcome.y)
    if exists.all():
        return outcome

    def listed(values: NDArray[Any]) -> NDArray[Any]:
        whole = np.broadcast_to(values, exists.shape + values.shape[2:])
        return _read_only(whole[exists][:, None])

    names = ("y", "y_hat", "y_cutoff", "scale", "p_up", "quantiles")
    parts: dict[str, Any] = {n: listed(v) for n in names if (v := getattr(outcome, n)) is not None}
    baseline = outcome.baseline and without_gaps(outcome.baseline)
    return replace(outcome, **parts, listed_steps=listed(outcome.steps), baseline=baseline)


def _are_moving(outcomes: Sequence[Outcome]) -> NDArray[np.bool_]:
    """Whether each series moves, for its size, anywhere near as much as others of its kind."""
    sizes = np.array([np.abs(each.y_cutoff).mean() for each in outcomes])
    moves = [
        np.quantile(np.abs(each.y[:, :1] - each.y_cutoff), _ORDINARY_MOVE) for each in outcomes
    ]
    relative = pd.Series(moves / np.where(sizes > 0, sizes, 1))
    usual = (
        relative.where(relative > 0).groupby([each.kind for each in outcomes]).transform("median")
    )
    is_moving = (relative > _NEARLY_CONSTANT * usual).to_numpy()
    return is_moving | (not is_moving.any())


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    """One metric must not be able to change what the next one sees."""
    view = values.view()
    view.flags.writeable = False
    return view
