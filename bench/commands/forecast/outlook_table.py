"""The forecast table of the steps past the data's end."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.backtest.error_quantiles import error_quantiles
from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.forecast_table import forecast_table
from bench.backtest.plan import Plan, Tested
from bench.commands.saved_run import Run
from bench.core.contract import QUANTILES, Floats, Forecast


def outlook_table(plan: Plan, forecasts: Mapping[str, Forecast], backtest: Run) -> pd.DataFrame:
    """As a run's, with `y` empty. Each forecast has a row for each of the plan's series."""
    banded = dict(forecasts)
    for model, forecast in forecasts.items():
        if forecast.quantiles is None and forecast.point is not None:
            rows = backtest.forecasts[backtest.forecasts["model"] == model]
            past = dict(iter(rows[["cutoff", "step", "y_hat"]].groupby(rows["unique_id"])))
            pairs = zip(plan.tested, forecast.point, strict=True)
            bands = np.stack([_from_errors(t, p, past.get(t.series.name)) for t, p in pairs])
            banded[model] = replace(forecast, quantiles=bands)
    table = forecast_table([*map(_continued, plan.tested)], plan.horizon, banded)
    if "p_up" not in table:
        table.insert(table.columns.get_loc("y_hat") + 1, "p_up", np.nan)
    return table


def _continued(tested: Tested) -> EvaluatedSeries:
    """The series with an empty row for each step."""
    series, ahead = tested.series, tested.history.ahead.dates
    y = np.append(series.y, np.full(len(ahead), np.nan))
    continued = replace(series, dates=series.dates.append(ahead), y=y)
    return EvaluatedSeries(continued, tested.ends, tested.history.kind, tradable=False)


def _from_errors(tested: Tested, point: Floats, past: pd.DataFrame | None) -> Floats:
    """The bands that the backtest would give one more origin: (horizon, levels)."""
    series, ends, y_hat = tested.series, tested.ends, point[None]
    steps = np.arange(1, len(point) + 1)
    if past is not None:
        grid = past.pivot(index="cutoff", columns="step", values="y_hat").reindex(columns=steps)
        earlier = series.dates.searchsorted(grid.index, "right")
        ends = np.concatenate([earlier, ends])
        y_hat = np.concatenate([grid.to_numpy() * series.shares_at(earlier - 1)[:, None], y_hat])
    with np.errstate(all="ignore"):
        bands = error_quantiles(EvaluatedSeries(series, ends, tested.history.kind, False), y_hat)[
            -1
        ]
    # The lowest of n errors is about the quantile 1 / (n + 1), and nothing is known beyond it.
    errors = np.maximum(ends[0] - steps, 0) + (ends[:-1, None] + steps <= len(series.y)).sum(axis=0)
    tails = np.minimum(QUANTILES, np.subtract(1, QUANTILES)).round(9)
    return np.where((errors[:, None] + 1) * tails >= 1, bands, np.nan)
