"""Turns each model's rows into a `Forecast` with a row per origin, or says why it cannot."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.commands.score.reading import FORECAST_COLUMNS
from bench.core.contract import QUANTILE_COLUMNS, Floats, Forecast, date_text
from bench.core.wording import listed, printable
from bench.runs.assembly import ModelForecasts

_INTERVALS = ({"q0.1", "q0.9"}, {"q0.025", "q0.975"})


def model_forecasts(
    rows: pd.DataFrame,
    models: Iterable[str],
    evaluated: list[EvaluatedSeries],
    horizon: int,
    notes: list[str],
) -> dict[str, ModelForecasts]:
    """A model that does not cover every origin and step has failed."""
    origins = [(each.series, end) for each in evaluated for end in each.ends]
    last = np.concatenate([each.series.y[each.ends - 1] for each in evaluated])[:, None]
    is_due = np.arange(horizon) < np.concatenate([e.steps(horizon) for e in evaluated])[:, None]
    rows = rows.assign(origin=rows.groupby(["unique_id", "end"]).ngroup())
    positions = rows.groupby("model").indices
    forecasts, remarks = {}, defaultdict(list)
    for model in models:
        own = rows.iloc[positions.get(model, [])]
        grids = {}  # each (origins, horizon)
        for key in FORECAST_COLUMNS:
            if key in own and own[key].notna().any():
                grids[key] = np.full(is_due.shape, np.nan)
                grids[key][own["origin"], own["lead"] - 1] = own[key]
        point, p_up = grids.get("y_hat", grids.get("q0.5")), grids.get("p_up")
        is_usable = np.full(is_due.shape, p_up is not None) if point is None else np.isfinite(point)
        if p_up is not None:
            is_usable &= (p_up >= 0) & (p_up <= 1)
        if (is_bad := is_due & ~is_usable).any():
            series, end = origins[is_bad.any(axis=1).argmax()]
            detail = printable(
                f"{model} on {series.name} at cutoff {date_text(series.dates[end - 1])}: "
                f"{is_bad.sum():,} of {is_due.sum():,} forecasts have no usable y_hat, q0.5 or p_up"
            )
            forecasts[model] = ModelForecasts(status="failed", detail=detail)
            continue
        given = [key for key in QUANTILE_COLUMNS if key in grids]
        complete = {key: grids[key] for key in given if np.isfinite(grids[key][is_due]).all()}
        for remark in _quantile_notes(given, complete, "y_hat" in grids):
            remarks[remark].append(model)
        point = None if point is None else _unrounded(point, last)
        forecasts[model] = ModelForecasts([Forecast(point, _quantiles(complete), p_up)])
    notes += [remark.format(listed(names)) for remark, names in remarks.items()]
    return forecasts


def _quantile_notes(
    given: list[str], complete: dict[str, Floats], has_point: bool
) -> Iterator[str]:
    """Notes on quantiles that are not scored as given, each with a place for the models' names."""
    if incomplete := listed([key for key in given if key not in complete], len(given)):
        yield f"These quantiles of {{}} are not used, as some forecasts lack them: {incomplete}."
    scored = {key for pair in _INTERVALS if pair <= complete.keys() for key in pair}
    unscored = [key for key in complete if key not in scored and (has_point or key != "q0.5")]
    if unscored and len(complete) < len(QUANTILE_COLUMNS):
        yield (
            f"No built-in metric uses these quantiles of {{}}: {listed(unscored, len(given))}. "
            "Coverage needs both ends of the 80% or 95% interval, and pinball needs every level."
        )
    if (np.diff(list(complete.values()), axis=0) < 0).any():
        yield "Some quantiles of {} are below those of a lower level, and were put in order."


def _unrounded(y_hat: Floats, last: Floats) -> Floats:
    """The last value in float32 is a forecast of no change, and so predicts no direction."""
    with np.errstate(over="ignore"):
        is_last = np.isfinite(y_hat) & (y_hat.astype(np.float32) == last.astype(np.float32))
    return np.where(is_last, last, y_hat)


def _quantiles(given: dict[str, Floats]) -> Floats | None:
    """Sorted, as (origins, horizon, levels), with NaN at the levels that were not given."""
    if len(given) < 2:
        return None
    ordered = np.sort(np.stack(list(given.values()), axis=-1))
    quantiles = np.full((*ordered.shape[:2], len(QUANTILE_COLUMNS)), np.nan)
    quantiles[..., [key in given for key in QUANTILE_COLUMNS]] = ordered
    return quantiles
