"""Places outside forecasts on the rows of their series, and accounts for every one of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries
from bench.commands.score.actuals import dataset_in_table, dated, kinds_in, series_named
from bench.commands.score.baselines import with_baselines
from bench.commands.score.grids import Models, by_model
from bench.commands.score.horizon import within_horizon
from bench.commands.score.layouts import Given
from bench.commands.score.matching import matched, place_of
from bench.core.contract import Kind
from bench.core.errors import InputError
from bench.core.settings import Settings
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset, Series
from bench.data.kinds import is_like_a_random_walk, kind_of


@dataclass(frozen=True, eq=False)
class Aligned:
    dataset: Dataset
    tracks: list[EvaluatedSeries]
    horizon: int
    models: Models
    presumed_prices: list[str]
    notes: list[str]


def align(given: Given, data: Dataset | None, settings: Settings, horizon: int | None) -> Aligned:
    dataset = data or dataset_in_table(given.name, given.rows, settings)
    groups = given.rows.groupby("unique_id", sort=True)
    series = series_named(dataset, list(groups.groups))
    rows = pd.concat(
        matched(dated(own, series[name]), series[name], data) for name, own in groups
    ).sort_index()
    if (rows["left_out"] == "").any():
        sizes = pd.Series({name: len(each.y) for name, each in series.items()})
        calendar = np.unique(np.concatenate([each.dates.values for each in dataset.series]))
        rows, horizon = within_horizon(rows, sizes, pd.DatetimeIndex(calendar), horizon)
    left_out, rows = _left_out(rows), rows[rows["left_out"] == ""].copy()
    if not horizon or rows.empty:
        remedy = "Do its dates match the dataset's?" if data else "Give the series with --dataset."
        raise InputError(
            "No origin has a value at its cutoff and a forecast and an actual value at every step "
            f"from 1. {' '.join(left_out)} {remedy}"
        )

    notes = [*given.notes, *left_out, *_readings(rows, series, given.name)]
    if unscored := sorted(groups.groups.keys() - set(rows["unique_id"].unique())):
        notes.append(f"No forecast of {listed(unscored)} could be scored.")
    if not data:
        notes.append(
            "Without --dataset there is no history, and so no MASE and no bands from errors."
        )
    kinds = _stated_kinds(series, dataset, kinds_in(given.rows), notes)
    tracks = []
    for name, ends in rows.groupby("unique_id")["end"].unique().items():
        y = series[name].y
        kind = kinds.get(name) or kind_of(y[: ends.min()] if data else y)
        tracks.append(
            EvaluatedSeries(series[name], np.sort(ends), kind, dataset.tradable, bool(data))
        )
    stated = {series[name].name for name in kinds}
    unstated = [t.series for t in tracks if t.kind == "level" and t.series.name not in stated]
    if presumed := [each.name for each in unstated if is_like_a_random_walk(each.y)]:
        notes.append("If the series are traded prices, --kind price adds the trading results.")
    rows["origin"] = rows.groupby(["unique_id", "end"]).ngroup()
    models = by_model(rows, list(given.rows["model"].unique()), horizon, tracks)
    models = with_baselines(models, tracks, horizon)
    return Aligned(dataset, tracks, horizon, models, presumed, notes + models.notes)


def _left_out(rows: pd.DataFrame) -> list[str]:
    return [
        f"Left out {counted(len(own), 'forecast')} {cause}. The first is {place_of(own.iloc[0])}."
        for cause, own in rows[rows["left_out"] != ""].groupby("left_out", sort=False)
    ]


def _readings(rows: pd.DataFrame, series: dict[str, Series], table_name: str) -> list[str]:
    """Where the scored forecasts were not taken to the letter."""
    notes = [
        f"The forecasts of {name} are scored against {each.name}, the dataset's only series."
        for name, each in series.items()
        if name not in (each.name, table_name) and not ("y" in rows or "y_cutoff" in rows)
    ]
    if count := rows["cutoff"][rows["is_row_before"]].nunique():
        notes.append(
            f"For {counted(count, 'cutoff')} on a date without a row, the row before is taken."
        )
    if "step" in rows and (count := (rows["step"].fillna(rows["lead"]) != rows["lead"]).sum()):
        notes.append(
            f"The column step is not used for {counted(count, 'forecast')}, as it does not count "
            "the series' rows from the cutoff to ds. Each is scored on its date."
        )
    return notes


def _stated_kinds(
    series: dict[str, Series], dataset: Dataset, in_table: dict[str, Kind], notes: list[str]
) -> dict[str, Kind]:
    """By name. `--kind` and the dataset go before the table's column."""
    known = {name: kind for name, each in series.items() if (kind := each.kind or dataset.kind)}
    if overruled := [name for name, kind in in_table.items() if known.get(name, kind) != kind]:
        notes.append(
            f"The column kind is not used for {listed(overruled)}: --kind or the dataset "
            "says otherwise."
        )
    return in_table | known
