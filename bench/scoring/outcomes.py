"""Cuts the forecast table into one `Outcome` per model and series."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from bench.contract import QUANTILE_COLUMNS, Floats
from bench.models.lineup import MEAN, NAIVE
from bench.specs.metrics import Outcome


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


class Outcomes:
    """Each model's outcomes, a series each, beside the baseline's."""

    def __init__(self, forecasts: pd.DataFrame, origins: Origins, wanted: str | None) -> None:
        self._forecasts, self.origins = forecasts, origins
        self._rows = forecasts.groupby("model", sort=False).indices
        self.models: list[str] = sorted(self._rows, key=lambda model: self._rows[model][0])
        usable = wanted in self._rows and forecasts["y_hat"].iloc[self._rows[wanted]].notna().all()
        mean = MEAN if MEAN in self._rows else NAIVE
        self.baselines: list[str] = [
            str(wanted) if usable else mean if kind == "stationary" else NAIVE
            for kind in origins.firsts["kind"]
        ]
        rivals = {name: self._alone(name) for name in set(self.baselines) & set(self.models)}
        self._rivals = [
            rivals[name][place] if name in rivals else None
            for place, name in enumerate(self.baselines)
        ]

    def __getitem__(self, model: str) -> list[Outcome]:
        return self.of(self._forecasts.iloc[self._rows[model]])

    def of(self, rows: pd.DataFrame) -> list[Outcome]:
        """From one model's rows of a forecast table, in the order of the origins."""
        return list(self._cut(rows, self._rivals))

    def _alone(self, model: str) -> list[Outcome]:
        rows = self._forecasts.iloc[self._rows[model]]
        return list(self._cut(rows, [None] * len(self.origins.parts)))

    def _cut(self, rows: pd.DataFrame, rivals: Sequence[Outcome | None]) -> Iterator[Outcome]:
        origins = self.origins

        def by_origin(column: str) -> Floats:
            return _read_only(rows[column].to_numpy().reshape(len(origins.table), -1))

        def has(column: str) -> bool:
            return column in rows and bool(rows[column].notna().all())

        y, y_hat, y_cutoff = by_origin("y"), by_origin("y_hat"), by_origin("y_cutoff")[:, :1]
        scale = _read_only(origins.table["scale"].to_numpy()[:, None])
        p_up = by_origin("p_up") if has("p_up") else None
        bands = None
        if any(map(has, QUANTILE_COLUMNS)):
            by_level = np.stack([*map(by_origin, QUANTILE_COLUMNS)])  # far faster than axis=-1
            bands = _read_only(np.moveaxis(by_level, 0, -1))
        kinds = origins.firsts["kind"]
        for name, kind, part, rival in zip(
            origins.names, kinds, origins.parts, rivals, strict=True
        ):
            yield Outcome(
                series=name,
                kind=kind,
                y=y[part],
                y_hat=y_hat[part],
                y_cutoff=y_cutoff[part],
                scale=scale[part],
                p_up=None if p_up is None else p_up[part],
                quantiles=None if bands is None else bands[part],
                levels=() if bands is None else tuple(QUANTILE_COLUMNS.values()),
                baseline=rival,
            )


def _read_only(values: Floats) -> Floats:
    """One metric must not be able to change what the next one sees."""
    view = values.view()
    view.flags.writeable = False
    return view
