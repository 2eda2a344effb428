"""Cuts the forecast table into one `Outcome` per model and series."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.contract import QUANTILE_COLUMNS, Floats
from bench.specs.metrics import Outcome


def outcomes(forecasts: pd.DataFrame, origins: pd.DataFrame) -> Iterator[tuple[str, list[Outcome]]]:
    """Each model's outcomes, in the order of `origins`, which is also the forecast table's."""
    names, kinds = origins["unique_id"].to_numpy(), origins["kind"].to_numpy()
    bounds = np.flatnonzero(np.concatenate([[True], names[1:] != names[:-1], [True]]))
    scale = _read_only(origins["scale"].to_numpy()[:, None])
    for model, rows in forecasts.groupby("model", sort=False):

        def by_origin(column: str, rows: pd.DataFrame = rows) -> Floats:
            return _read_only(rows[column].to_numpy().reshape(len(origins), -1))

        def has(column: str, rows: pd.DataFrame = rows) -> bool:
            return column in rows and bool(rows[column].notna().all())

        y, y_hat, y_cutoff = by_origin("y"), by_origin("y_hat"), by_origin("y_cutoff")[:, :1]
        p_up = by_origin("p_up") if has("p_up") else None
        bands = np.stack([*map(by_origin, QUANTILE_COLUMNS)], axis=-1) if has("q0.5") else None
        yield (
            str(model),
            [
                Outcome(
                    series=names[part.start],
                    kind=kinds[part.start],
                    y=y[part],
                    y_hat=y_hat[part],
                    y_cutoff=y_cutoff[part],
                    scale=scale[part],
                    p_up=None if p_up is None else p_up[part],
                    quantiles=None if bands is None else _read_only(bands[part]),
                    levels=() if bands is None else tuple(QUANTILE_COLUMNS.values()),
                )
                for part in map(slice, bounds[:-1], bounds[1:])
            ],
        )


def _read_only(values: Floats) -> Floats:
    """One metric must not be able to change what the next one sees."""
    view = values.view()
    view.flags.writeable = False
    return view
