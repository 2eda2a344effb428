"""Turns each model's rows into a `Forecast` with a row per origin, and says what it cannot use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.commands.score.headers import PARTS
from bench.core.contract import QUANTILE_COLUMNS, Floats, Forecast, date_text
from bench.core.wording import listed, printable
from bench.data.dataset import Mask

_INTERVALS = ({"q0.1", "q0.9"}, {"q0.025", "q0.975"})


@dataclass(eq=False)
class Models:
    forecasts: dict[str, Forecast] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)  # of the models that lack a forecast
    own_intervals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def by_model(
    rows: pd.DataFrame, names: Sequence[str], horizon: int, tracks: Sequence[EvaluatedSeries]
) -> Models:
    """`rows` are numbered by their `origin` among the tracks'. A model may have none left."""
    last = np.concatenate([track.series.y[track.ends - 1] for track in tracks])[:, None]
    is_due = np.arange(horizon) < np.concatenate([t.steps(horizon) for t in tracks])[:, None]
    places = rows.groupby("model").indices
    models, remarks = Models(), defaultdict(list)
    for name in names:
        own = rows.iloc[places.get(name, [])]
        grids = {}
        for part in PARTS:
            if part in own and own[part].notna().any():
                grids[part] = np.full(is_due.shape, np.nan)
                grids[part][own["origin"], own["lead"] - 1] = own[part]
        point, p_up = grids.get("y_hat", grids.get("q0.5")), grids.get("p_up")
        if fault := _fault(point, p_up, is_due, tracks):
            models.faults[name] = printable(f"{name} {fault}")
            continue
        given = {part: grids[part] for part in QUANTILE_COLUMNS if part in grids}
        whole = {part: grid for part, grid in given.items() if np.isfinite(grid[is_due]).all()}
        for remark in _remarks(given, whole, "y_hat" in grids):
            remarks[remark].append(name)
        point = None if point is None else _unrounded(point, last)
        models.forecasts[name] = Forecast(point, _quantiles(whole), p_up)
        if len(whole) > 1 and not ("bands" in own and (own["bands"] == "errors").any()):
            models.own_intervals.append(name)
    models.notes += [remark.format(listed(holders)) for remark, holders in remarks.items()]
    return models


def _fault(
    point: Floats | None, p_up: Floats | None, is_due: Mask, tracks: Sequence[EvaluatedSeries]
) -> str:
    if point is None and p_up is None:
        return "has no y_hat, q0.5 or p_up for the origins that are scored"
    is_good = np.ones_like(is_due) if point is None else np.isfinite(point)
    if p_up is not None:
        is_good &= (p_up >= 0) & (p_up <= 1)
    if not (is_bad := is_due & ~is_good).any():
        return ""
    origins = [(track.series, end) for track in tracks for end in track.ends]
    series, end = origins[int(is_bad.any(axis=1).argmax())]
    return (
        f"on {series.name} at cutoff {date_text(series.dates[end - 1])}: "
        f"{is_bad.sum():,} of {is_due.sum():,} forecasts are missing or not usable"
    )


def _remarks(given: dict[str, Floats], whole: dict[str, Floats], has_point: bool) -> Iterator[str]:
    """On quantiles that are not scored as they were given. Each has a place for the models."""
    if holed := [part for part in given if part not in whole]:
        lacking = listed(holed, len(holed))
        yield f"Quantiles of {{}} that are not used, as some forecasts lack them: {lacking}."
    scored = {part for pair in _INTERVALS if pair <= whole.keys() for part in pair}
    unscored = [part for part in whole if part not in scored and (has_point or part != "q0.5")]
    if unscored and len(whole) < len(QUANTILE_COLUMNS):
        yield (
            f"Quantiles of {{}} that no built-in metric uses: {listed(unscored, len(whole))}. "
            "Coverage needs both ends of the 80% or 95% interval, and pinball every level."
        )
    if (np.diff(list(whole.values()), axis=0) < 0).any():
        yield "Some quantiles of {} are below those of a lower level, and were put in order."


def _unrounded(y_hat: Floats, last: Floats) -> Floats:
    """The last value in float32 is a forecast of no change, and no call of up or down."""
    with np.errstate(over="ignore"):
        is_last = np.isfinite(y_hat) & (y_hat.astype(np.float32) == last.astype(np.float32))
    return np.where(is_last, last, y_hat)


def _quantiles(bands: dict[str, Floats]) -> Floats | None:
    """On the whole grid, with NaN at the levels that were not given."""
    if len(bands) < 2:
        return None
    ordered = np.sort(np.stack(list(bands.values()), axis=-1))
    quantiles = np.full((*ordered.shape[:2], len(QUANTILE_COLUMNS)), np.nan)
    quantiles[..., [list(QUANTILE_COLUMNS).index(part) for part in bands]] = ordered
    return quantiles
