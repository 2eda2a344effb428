"""Builds the forecast table, from which all scores and reports are computed."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.backtest.adapter import joined
from bench.backtest.error_quantiles import error_quantiles
from bench.backtest.evaluated import EvaluatedSeries
from bench.backtest.plan import Plan
from bench.backtest.results import ModelResult, Problem
from bench.core.contract import QUANTILE_COLUMNS, QUANTILES, Floats, Forecast, Kind
from bench.core.errors import Decline, InputError, one_line
from bench.core.specs.tasks import TaskSpec

MAX_FORECASTS = 50_000_000


def require_manageable(plan: Plan, models: int) -> None:
    rows = models * plan.horizon * sum(len(span.ends) for span in plan.spans)
    if rows > MAX_FORECASTS:
        raise InputError(
            f"This run would make {rows:,} forecasts, and the limit is {MAX_FORECASTS:,}. "
            "Use fewer models, seeds or origins, or a shorter horizon."
        )


def in_target_units(plan: Plan, results: Sequence[ModelResult]) -> list[Forecast]:
    """A finished model's forecast for each seed, with a row per origin in the plan's order."""
    pairs = [(tested, tested.ends - 1) for tested in plan.tested]
    seen = np.concatenate([tested.history.y[rows] for tested, rows in pairs])
    actual = np.concatenate([tested.series.y[rows] for tested, rows in pairs])
    factor = np.concatenate([np.full(len(rows), tested.factor) for tested, rows in pairs])

    def converted(values: Floats) -> Floats:
        # Convert the change from the cutoff, so that a forecast of no change stays exactly that.
        return np.where(factor == 1, values.T, actual + (values.T - seen) / factor).T

    order = np.argsort(np.concatenate([block.places for block in results[0].blocks]))
    return [
        Forecast(**{n: part if n == "p_up" else converted(part) for n, part in parts.items()})
        for parts in (joined(result.forecasts())[order].parts() for result in results)
    ]


def adapted(
    label: str, forecast: Forecast, evaluated: Sequence[EvaluatedSeries], task: TaskSpec
) -> Forecast | Problem:
    """Applies the task's `adapt` to a model's forecasts, and checks it for look-ahead.

    For the check, the first half of the first series' origins is adapted again without the later
    data. The result must be the same.
    """
    own = (each.adapt for each in task.baselines if each.model == label and each.adapt)
    if (adapt := next(own, task.adapt)) is None:
        return forecast
    given = by_series(replace(forecast, point=point_of(forecast)), evaluated)
    first = evaluated[0].origins
    half = slice((len(first.ends) + 1) // 2)
    earlier = replace(first, y=first.y[: first.ends[half][-1]], ends=first.ends[half])
    try:
        results = [*map(adapt, given, (each.origins for each in evaluated))]
        for name, part in adapt(given[0][half], earlier).parts().items():
            if not np.allclose(part, results[0].parts()[name][half], 1e-9, 0, equal_nan=True):
                return Problem("leak", f"the task {task.name} makes its {name} from later rows")
        return joined(results)
    except Decline as error:
        return Problem("skipped", str(error))
    except Exception as error:
        reason = f"the task {task.name} failed on its forecasts with {one_line(error)}"
        return Problem("failed", reason, trace=traceback.format_exc())


def by_series(forecast: Forecast, evaluated: Sequence[EvaluatedSeries]) -> list[Forecast]:
    bounds = np.cumsum([0, *(len(each.ends) for each in evaluated)])
    return [forecast[start:stop] for start, stop in pairwise(bounds)]


def point_of(forecast: Forecast) -> Floats | None:
    """The point forecast, or the median if the model gave only quantiles."""
    if forecast.point is None and forecast.quantiles is not None:
        return forecast.quantiles[..., QUANTILES.index(0.5)]
    return forecast.point


def forecast_table(
    evaluated: Sequence[EvaluatedSeries],
    horizon: int,
    forecasts: Mapping[str, Forecast],
    quantile_columns: bool = True,
) -> pd.DataFrame:
    """A row per model, series, cutoff and step, in that order.

    A step past its series' end has no row. Prices are per share as of the cutoff, so a split within
    the horizon does not show as a move.
    """
    shares = np.concatenate([each.shares for each in evaluated])[:, None]
    exists = np.arange(horizon) < np.concatenate([e.steps(horizon) for e in evaluated])[:, None]
    parts = [_actuals(each, horizon) for each in evaluated]
    actuals = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    rows, models = len(actuals["y"]), len(forecasts)

    names = ["y_hat"]
    if any(forecast.p_up is not None for forecast in forecasts.values()):
        names.append("p_up")
    if quantile_columns:
        names += QUANTILE_COLUMNS
    numbers = {name: np.full((models, rows), np.nan) for name in names}
    for model, forecast in enumerate(forecasts.values()):
        if (point := point_of(forecast)) is not None:
            numbers["y_hat"][model] = (point / shares)[exists]
        if forecast.p_up is not None:
            numbers["p_up"][model] = forecast.p_up[exists]
        if quantile_columns and (quantiles := quantiles_of(forecast, evaluated)) is not None:
            for level, name in enumerate(QUANTILE_COLUMNS):
                numbers[name][model] = (quantiles[..., level] / shares)[exists]

    table = {"model": np.repeat(np.array(list(forecasts), dtype=object), rows)}
    table |= {name: np.tile(values, models) for name, values in actuals.items()}
    kinds = pd.Categorical.from_codes(table.pop("kind"), get_args(Kind))
    table |= {name: values.ravel() for name, values in numbers.items()} | {"kind": kinds}
    return pd.DataFrame(table, copy=False)


def quantiles_of(forecast: Forecast, evaluated: Sequence[EvaluatedSeries]) -> Floats | None:
    """The model's own quantiles, or else quantiles estimated from its earlier errors."""
    if forecast.quantiles is not None or forecast.point is None or not evaluated[0].has_history:
        return forecast.quantiles
    points = (each.parts()["point"] for each in by_series(forecast, evaluated))
    with np.errstate(all="ignore"):  # if the forecasts overflow, so do their quantiles
        return np.concatenate([*map(error_quantiles, evaluated, points)])


def _actuals(each: EvaluatedSeries, horizon: int) -> dict[str, NDArray[Any]]:
    origins, places = np.nonzero(np.arange(horizon) < each.steps(horizon)[:, None])
    series, cutoffs, steps = each.series, each.ends[origins] - 1, places + 1
    shares = each.shares[origins]
    return {
        "unique_id": np.full(len(steps), series.name, dtype=object),
        "cutoff": series.dates.values[cutoffs],
        "ds": series.dates.values[cutoffs + steps],
        "step": steps,
        "y": series.y[cutoffs + steps] / shares,
        "y_cutoff": series.y[cutoffs] / shares,
        "kind": np.full(len(steps), get_args(Kind).index(each.kind), np.int8),
    }
