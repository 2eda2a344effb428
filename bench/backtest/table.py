"""Builds the forecast table, from which everything after it is computed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.backtest.plan import Plan, Tested
from bench.backtest.results import ModelResult
from bench.contract import QUANTILE_COLUMNS, QUANTILES, Floats
from bench.errors import InputError

MAX_FORECASTS = 100_000_000


def require_manageable(plan: Plan, models: int) -> None:
    rows = models * plan.horizon * sum(len(span.ends) for span in plan.spans)
    if rows > MAX_FORECASTS:
        raise InputError(
            f"This run would make {rows:,} forecasts, and the limit is {MAX_FORECASTS:,}. "
            "Use fewer models or origins, or a shorter horizon."
        )


def forecast_table(plan: Plan, results: Sequence[ModelResult]) -> pd.DataFrame:
    """A row per model, series, cutoff and step, in that order, for the models that finished."""
    parts = [_actuals(tested, plan.horizon) for tested in plan.tested]
    actuals = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    seen, factor = actuals.pop("seen"), actuals.pop("factor")
    finished = [result for result in results if result.status == "ok"]

    def in_target_units(values: Floats) -> Floats:
        # As a move from the cutoff, so that "no change" survives the conversion exactly.
        return np.where(factor == 1, values, actuals["y_cutoff"] + (values - seen) / factor)

    rows = len(seen)
    table = {"model": np.repeat(np.array([r.label for r in finished], dtype=object), rows)}
    table |= {name: np.tile(values, len(finished)) for name, values in actuals.items()}
    table["y_hat"] = np.full(rows * len(finished), np.nan)
    optional: dict[str, Floats] = {}
    for number, result in enumerate(finished):
        for name, values in _columns(result).items():
            if name != "y_hat" and name not in optional:
                optional[name] = np.full(rows * len(finished), np.nan)
            column = table["y_hat"] if name == "y_hat" else optional[name]
            converted = values if name == "p_up" else in_target_units(values)
            column[number * rows : (number + 1) * rows] = converted
    table |= {name: optional[name] for name in ("p_up", *QUANTILE_COLUMNS) if name in optional}
    return pd.DataFrame(table, copy=False)


def origin_table(plan: Plan) -> pd.DataFrame:
    """A row per series and cutoff, with what scoring needs of the history before it."""
    ends = [tested.ends for tested in plan.tested]
    pairs = list(zip(plan.tested, ends, strict=True))
    sizes = [len(rows) for rows in ends]
    return pd.DataFrame(
        {
            "unique_id": np.repeat(np.array([t.series.name for t in plan.tested], object), sizes),
            "cutoff": np.concatenate([t.series.dates.values[rows - 1] for t, rows in pairs]),
            "kind": np.repeat(np.array([t.history.kind for t in plan.tested], object), sizes),
            "scale": np.concatenate([_naive_error(t, rows, plan.season) for t, rows in pairs]),
        }
    )


def _actuals(tested: Tested, horizon: int) -> dict[str, NDArray[Any]]:
    series, ends = tested.series, tested.ends
    steps = np.tile(np.arange(1, horizon + 1), len(ends))
    cutoffs = np.repeat(ends - 1, horizon)
    return {
        "unique_id": np.full(len(steps), series.name, dtype=object),
        "cutoff": series.dates.values[cutoffs],
        "ds": series.dates.values[cutoffs + steps],
        "step": steps,
        "y": series.y[cutoffs + steps],
        "y_cutoff": series.y[cutoffs],
        "seen": tested.history.y[cutoffs],
        "factor": np.full(len(steps), tested.factor),
    }


def _columns(result: ModelResult) -> dict[str, Floats]:
    blocks = [forecast.parts() for forecast in result.forecasts()]
    order = np.argsort(np.concatenate([block.places for block in result.blocks]))
    parts = {name: np.concatenate([block[name] for block in blocks])[order] for name in blocks[0]}
    columns = {}
    if "quantiles" in parts:
        by_level = parts["quantiles"].reshape(-1, len(QUANTILES)).T
        columns = dict(zip(QUANTILE_COLUMNS, by_level, strict=True))
        columns["y_hat"] = columns["q0.5"]
    if "point" in parts:
        columns["y_hat"] = parts["point"].ravel()
    if "p_up" in parts:
        columns["p_up"] = parts["p_up"].ravel()
    return columns


def _naive_error(tested: Tested, ends: NDArray[np.int64], season: int) -> Floats:
    """The seasonal naive forecast's mean absolute error up to each cutoff; NaN if it has none."""
    y, lag = tested.series.y, 1 if tested.history.kind == "price" else season
    totals = np.concatenate([[0.0], np.abs(y[lag:] - y[:-lag]).cumsum()])
    counts = np.maximum(ends - lag, 0)
    return totals[counts] / np.where(counts > 0, counts, np.nan)
