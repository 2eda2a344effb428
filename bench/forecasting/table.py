"""The table of the forecasts past the data's end."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bench.backtest.bands import error_bands
from bench.backtest.plan import Plan, Tested
from bench.backtest.table import point_of
from bench.backtest.tracks import Track
from bench.contract import QUANTILES, Floats, Forecast
from bench.runs.run import Run

BANDS = {"low_95": 0.025, "low_80": 0.1, "high_80": 0.9, "high_95": 0.975}
COLUMNS = ["model", "unique_id", "cutoff", "ds", "step", "y_cutoff", "y_hat", *BANDS, "p_up"]


def outlook_table(plan: Plan, forecasts: Mapping[str, Forecast], backtest: Run) -> pd.DataFrame:
    """A row per model, series and step. Each forecast has a row for each of the plan's series."""
    steps, series = np.arange(1, plan.horizon + 1), [each.series for each in plan.tested]
    shared = {
        "unique_id": np.repeat([each.name for each in series], plan.horizon).astype(object),
        "cutoff": plan.cutoffs[0],
        "ds": np.concatenate([each.history.ahead.dates.values for each in plan.tested]),
        "step": np.tile(steps, len(series)),
        "y_cutoff": np.repeat([each.y[-1] for each in series], plan.horizon),
    }
    tables = []
    for model, forecast in forecasts.items():
        point, quantiles = point_of(forecast), forecast.quantiles
        if quantiles is None and point is not None:
            rows = backtest.forecasts[backtest.forecasts["model"] == model]
            past = dict(iter(rows[["cutoff", "y_hat"]].groupby(rows["unique_id"], observed=True)))
            pairs = zip(plan.tested, point, strict=True)
            quantiles = np.stack([_from_errors(t, p, past.get(t.series.name)) for t, p in pairs])
        numbers = {"y_hat": point, "p_up": forecast.p_up}
        if quantiles is not None:
            numbers |= {name: quantiles[..., QUANTILES.index(q)] for name, q in BANDS.items()}
        given = {name: values.ravel() for name, values in numbers.items() if values is not None}
        tables.append(pd.DataFrame({"model": model, **shared, **given}).reindex(columns=COLUMNS))
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def _from_errors(tested: Tested, point: Floats, past: pd.DataFrame | None) -> Floats:
    """The bands that the backtest would give one more origin: (horizon, levels)."""
    ends, y_hat = tested.ends, point[None]
    if past is not None:
        cutoffs = past["cutoff"].to_numpy()[:: len(point)]
        ends = np.concatenate([tested.series.dates.values.searchsorted(cutoffs, "right"), ends])
        y_hat = np.concatenate([past["y_hat"].to_numpy().reshape(-1, len(point)), y_hat])
    with np.errstate(all="ignore"):
        bands = error_bands(Track(tested.series, ends, tested.history.kind, False), y_hat)[-1]
    # The lowest of n errors is about the quantile 1 / (n + 1), and nothing is known beyond it.
    errors = np.maximum(ends[0] - np.arange(1, len(point) + 1), 0) + len(ends) - 1
    tails = np.minimum(QUANTILES, np.subtract(1, QUANTILES)).round(9)
    return np.where((errors[:, None] + 1) * tails >= 1, bands, np.nan)
