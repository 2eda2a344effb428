"""Aligns external forecasts with their series. Each is either scored or counted in a note."""

from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.commands.score.actuals import dataset_in_table, series_named, with_dates
from bench.commands.score.horizon import within_horizon
from bench.commands.score.matching import first_of, matched
from bench.commands.score.model_forecasts import model_forecasts
from bench.core.columns import column_name
from bench.core.contract import Kind
from bench.core.errors import InputError
from bench.core.settings import Settings
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset
from bench.data.kinds import is_like_a_random_walk, kind_of
from bench.runs.assembly import ModelForecasts


@dataclass(frozen=True, eq=False, kw_only=True)
class ExternalForecasts:
    """What scoring needs of a table of forecasts."""

    dataset: Dataset
    evaluated: list[EvaluatedSeries]
    horizon: int
    models: dict[str, ModelForecasts]
    own_intervals: list[str]  # the models whose prediction intervals are their own
    presumed_prices: list[str]  # the series of no stated kind that move like a traded price
    notes: list[str]


def align(
    name: str, table: pd.DataFrame, data: Dataset | None, settings: Settings, notes: list[str]
) -> ExternalForecasts:
    """`table` is from `read_forecasts`. Without `data`, the actual values are the table's own."""
    groups, kinds = table.groupby("unique_id"), _kinds_in(table)
    # Libraries that cannot skip holidays are given row numbers in place of dates.
    is_numbered = pd.api.types.is_numeric_dtype(table["ds"])
    if is_numbered and not (data and groups["y"].count().all()):
        raise InputError(
            "ds holds numbers. If they count rows, give y, and give the series with --dataset. "
            "If they are a spreadsheet's dates, save them as dates."
        )
    dataset = data or dataset_in_table(name, table, kinds, settings)
    series = series_named(dataset, list(groups.groups))
    rows = pd.concat(
        matched(with_dates(own, series[key]) if is_numbered else own, series[key], data)
        for key, own in groups
    ).sort_index()
    horizon = settings.horizon if "horizon" in settings.model_fields_set else 0
    rows, horizon = within_horizon(rows, dataset, horizon)
    rows = _scored_rows(rows, bool(data), notes)
    if unscored := sorted(groups.groups.keys() - set(rows["unique_id"].unique())):
        notes.append(f"No forecast of {listed(unscored)} could be scored.")
    if not data:
        notes.append("Without --dataset there is no MASE, and no interval from past errors.")

    evaluated, presumed, overruled = [], [], []
    for key, ends in rows.groupby("unique_id")["end"].unique().items():
        each = series[key]
        if key not in (each.name, name) and rows[["y", "y_cutoff"]].isna().all(axis=None):
            notes.append(f"The forecasts of {key} are scored against {each.name}, the only series.")
        stated = each.kind or dataset.kind or kinds.get(key)
        kind = stated or kind_of(each.y[: ends.min()] if data else each.y)
        if kinds.get(key, kind) != kind:
            overruled.append(key)
        if not stated and kind == "level" and is_like_a_random_walk(each.y):
            presumed.append(each.name)
        evaluated.append(EvaluatedSeries(each, np.sort(ends), kind, dataset.tradable, bool(data)))
    if overruled:
        notes.append(f"--kind or the dataset overrules the column kind for {listed(overruled)}.")
    if presumed:
        notes.append("If the series are traded prices, --kind price adds the trading results.")

    models = model_forecasts(rows, table["model"].unique(), evaluated, horizon, notes)
    with_quantiles = [name for name, model in models.items() if model.has_quantiles]
    from_errors = set(rows["model"][rows["bands"] == "errors"].unique())
    return ExternalForecasts(
        dataset=dataset,
        evaluated=evaluated,
        horizon=horizon,
        models=models,
        own_intervals=[model for model in with_quantiles if model not in from_errors],
        presumed_prices=presumed,
        notes=notes,
    )


def _kinds_in(table: pd.DataFrame) -> dict[str, Kind]:
    kinds: dict[str, Kind] = {}
    for name, text in table[["unique_id", "kind"]].dropna().drop_duplicates().to_numpy():
        kind = cast(Kind, column_name(text))
        if kind not in get_args(Kind) or kinds.setdefault(name, kind) != kind:
            raise InputError(
                f"The column 'kind' has {text!r} for {name}. It must hold one of "
                f"{', '.join(get_args(Kind))} for each series, or be left out."
            )
    return kinds


def _scored_rows(rows: pd.DataFrame, has_dataset: bool, notes: list[str]) -> pd.DataFrame:
    """Notes count the forecasts that are left out, and those that are not read literally."""
    left_out = [
        f"Left out {counted(len(own), 'forecast')} {cause}. The first is that {first_of(own)}."
        for cause, own in rows[rows["left_out"] != ""].groupby("left_out", sort=False)
    ]
    if (rows := rows[rows["left_out"] == ""]).empty:
        remedy = "Do its dates match the dataset's?" if has_dataset else "Give a --dataset."
        raise InputError(
            "The table has no origin with a value at its cutoff, and with a forecast and an actual "
            f"value at every step from 1. {' '.join(left_out)} {remedy}"
        )
    notes += left_out
    if count := rows["cutoff"][~rows["is_on_row"]].nunique():
        notes.append(f"For {counted(count, 'cutoff')} without a row, the row before is taken.")
    if count := (rows["step"].fillna(rows["lead"]) != rows["lead"]).sum():
        notes.append(
            f"The column step is not used for {counted(count, 'forecast')}, as it does not count "
            "the series' rows from the cutoff to ds. Each is scored on its date."
        )
    return rows
