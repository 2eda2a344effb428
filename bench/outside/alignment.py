"""Places outside forecasts on the rows of their series, and refuses what does not fit."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from bench.backtest.tracks import Track
from bench.contract import QUANTILE_COLUMNS, Floats, Forecast, Kind, date_text
from bench.data.dataset import Dataset, Series
from bench.data.kinds import kind_of
from bench.errors import InputError
from bench.outside.actuals import dated, series_in_table, series_named
from bench.outside.layouts import PARTS, Given
from bench.wording import counted, printable


@dataclass(frozen=True, eq=False)
class Aligned:
    dataset: Dataset
    tracks: list[Track]
    horizon: int
    forecasts: dict[str, Forecast]  # with a row for every origin of the tracks
    faults: dict[str, str]  # of the models that lack some
    notes: list[str]


def align(given: Given, data: Dataset | None, kind: Kind | None) -> Aligned:
    notes, placed, found = list(given.notes), [], []
    groups = given.rows.groupby("unique_id", sort=True)
    known = series_named(data, list(groups.groups)) if data else {}
    for number, (name, rows) in enumerate(groups):
        rows = dated(rows.drop_duplicates(), known.get(name))
        series = known.get(name) or series_in_table(name, rows)
        found.append((series, kind or series.kind or (data and data.kind) or _kind_in(rows)))
        placed.append(_placed(rows, series).assign(series=number))
    rows, horizon = _whole_origins(pd.concat(placed, ignore_index=True), notes, data is not None)

    rows["origin"] = rows.groupby(["series", "end"]).ngroup()
    tracks = []
    for number, ends in rows.groupby("series")["end"].unique().items():
        series, stated = found[number]
        training = series.y[: ends.min()] if data else series.y
        tradable = data.tradable if data else True
        tracks.append(
            Track(series, np.sort(ends), stated or kind_of(training), tradable, bool(data))
        )
    if not data:
        notes.append(
            "Without --dataset there is no history, and so no MASE and no bands from errors."
        )
    unstated = {series.name for series, stated in found if stated is None}
    if any(track.kind == "level" and track.series.name in unstated for track in tracks):
        notes.append(
            "If the series are traded prices, say so with --kind price. Only then is an edge that "
            "is too good to be credible flagged."
        )
    forecasts, faults = _by_model(rows, horizon, tracks)
    dataset = data or Dataset(given.name, "y", kind, tuple(track.series for track in tracks))
    return Aligned(dataset, tracks, horizon, forecasts, faults, notes)


def _kind_in(rows: pd.DataFrame) -> Kind | None:
    stated = str(rows["kind"].iloc[0]).lower() if "kind" in rows else None
    return next((kind for kind in get_args(Kind) if kind == stated), None)


def _placed(rows: pd.DataFrame, series: Series) -> pd.DataFrame:
    """With `end` and `step`, which are 0 where a value is not known."""
    cutoff, target = (series.dates.get_indexer(rows[key]) for key in ("cutoff", "ds"))
    known = (cutoff >= 0) & (target >= 0)
    steps = np.where(known, target - cutoff, 0)

    def refuse(wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            row = rows[wrong].iloc[0]
            place = f"{series.name} at cutoff {date_text(row['cutoff'])} for {date_text(row['ds'])}"
            raise InputError(f"The forecast of {place} {problem}")

    refuse((rows["ds"] <= rows["cutoff"]).to_numpy(), "is no forecast: ds must follow the cutoff.")
    refuse(
        rows.duplicated(["model", "cutoff", "ds"]).to_numpy(), "is given twice, with other values."
    )
    if "step" in rows:
        refuse(
            known & (rows["step"].to_numpy() != steps),
            "has a step that does not count rows from its cutoff. Every step from 1 is needed.",
        )
    for column, at in (("y", target), ("y_cutoff", cutoff)):
        if column in rows:
            values = rows[column].to_numpy(float)
            # float32 and rounded files are close enough.
            differs = ~np.isclose(values, series.y[at], 1e-4, 1e-4 * series.y.std())
            refuse(
                (at >= 0) & ~np.isnan(values) & differs,
                f"has a {column} that differs from the series' value on that date. "
                "Is --dataset the same data, and --target the same column?",
            )
    parts = rows[["model", *rows.columns.intersection(PARTS)]]
    return parts.assign(end=np.where(known, cutoff + 1, 0), step=steps)


def _whole_origins(
    rows: pd.DataFrame, notes: list[str], has_data: bool
) -> tuple[pd.DataFrame, int]:
    known = rows[rows["end"] > 0]
    horizon = int(known["step"].max()) if len(known) else 0
    whole = known[known.groupby(["series", "end"])["step"].transform("nunique") == horizon]
    if whole.empty:
        remedy = (
            "Do its dates match the dataset's?" if has_data else "Give the series with --dataset."
        )
        raise InputError(
            "No origin has a value at its cutoff and a forecast and an actual value at every step "
            f"from 1. {remedy}"
        )
    if left_out := len(rows) - len(whole):
        notes.append(
            f"Left out {counted(left_out, 'forecast')} of origins that lack the value at the "
            "cutoff, or a step or its actual value."
        )
    return whole.copy(), horizon


def _by_model(
    rows: pd.DataFrame, horizon: int, tracks: list[Track]
) -> tuple[dict[str, Forecast], dict[str, str]]:
    cutoffs = [(track.series, end) for track in tracks for end in track.ends]
    last = np.concatenate([track.series.y[track.ends - 1] for track in tracks])[:, None]
    forecasts, faults = {}, {}
    for model, own in rows.groupby("model", sort=False):
        grids: dict[str, Floats] = {}
        for part in own.columns.intersection(PARTS):
            if own[part].notna().any():
                grids[part] = np.full((len(cutoffs), horizon), np.nan)
                grids[part][own["origin"], own["step"] - 1] = own[part]
        if "q0.5" in grids:
            grids.setdefault("y_hat", grids["q0.5"])
        if "y_hat" in grids:
            grids["y_hat"] = _unrounded(grids["y_hat"], last)
        # Bands with holes are dropped; a hole in a point or a chance is a fault.
        usable = {
            p: (g >= 0) & (g <= 1) if p == "p_up" else np.isfinite(g) for p, g in grids.items()
        }
        needed = [usable[part] for part in ("y_hat", "p_up") if part in usable]
        good = np.all(needed, axis=0) if needed else np.zeros((len(cutoffs), horizon), bool)
        if not good.all():
            series, end = cutoffs[int(np.argwhere(~good)[0, 0])]
            faults[printable(model)] = printable(
                f"{model} on {series.name} at cutoff {date_text(series.dates[end - 1])}: "
                f"{(~good).sum():,} of {good.size:,} forecasts are missing or not usable"
            )
            continue
        bands = {
            part: grids[part] for part in QUANTILE_COLUMNS if part in grids and usable[part].all()
        }
        forecasts[printable(model)] = Forecast(
            grids.get("y_hat"), _quantiles(bands), grids.get("p_up")
        )
    return forecasts, faults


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
