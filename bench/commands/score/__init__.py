"""Scores forecasts that were made elsewhere."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.evaluated import origin_table, origins_per_year
from bench.backtest.forecast_table import forecast_table
from bench.commands.saved_run import RUN_FOLDER, Run
from bench.commands.score.alignment import align
from bench.commands.score.layouts import read_forecasts
from bench.core.contract import PathLike
from bench.core.errors import InputError
from bench.core.folders import kept_on_error
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.data.frequency import Frequency, infer_frequency
from bench.data.issues import jump_warnings
from bench.data.loading import dataset_from
from bench.data.risk_free import load_risk_free
from bench.registry.plugins import open_registry
from bench.runs.record import Seeds, make_record
from bench.scoring.findings import RunMetadata
from bench.scoring.outcomes import Origins
from bench.scoring.scores import Scorer, choose_metrics, require_baseline

_OPTIONS = {
    "metrics",
    "rank_by",
    "baseline",
    "strategy",
    "cost_bps",
    "risk_free",
    "season",
    "horizon",
}
# Of those that describe data, the ones that can describe the table of forecasts itself.
_TABLE_OPTIONS = {"kind", "aggregate", "date_format", "decimal", "sheet", "encoding"}


def score(
    forecasts: PathLike | pd.DataFrame,
    dataset: PathLike | pd.DataFrame | pd.Series | None = None,
    *,
    plugins: Any = (),
    out: PathLike | None = None,
    **options: Any,
) -> Run:
    """Judges forecasts in our layout or as Nixtla's `cross_validation` returns them.

    Args:
        dataset: The series that were forecast, for the history and the values that the table lacks.
        options: Those of `bench run` that describe the data or the board, and `horizon`, which is
            by default the steps that the origins share.
    """
    settings = make_settings(options)
    if unused := sorted(options.keys() - _OPTIONS - DataSettings.model_fields.keys()):
        raise InputError(f"{unused[0]} has no meaning for forecasts that exist already.")
    of_dataset = sorted(options.keys() - _OPTIONS - _TABLE_OPTIONS)
    if dataset is None and (unused := [name for name in of_dataset if options[name]]):
        option = unused[0].replace("_", "-")
        raise InputError(f"--{option} describes a dataset. Give one with --dataset.")
    registry = open_registry(plugins)
    metrics = choose_metrics(settings, registry.metrics)
    if out is not None:
        RUN_FOLDER.require_writable(Path(out))
    data = None if dataset is None else dataset_from(dataset, options, registry)
    read = read_forecasts(forecasts, settings, registry, has_dataset=data is not None)
    aligned = align(read, data, settings, settings.horizon if options.get("horizon") else None)

    tracks, horizon = aligned.tracks, aligned.horizon
    frequency = infer_frequency(max((track.series.dates for track in tracks), key=len))
    gaps = np.concatenate([np.diff(track.ends) for track in tracks])
    step = int(np.median(gaps)) if len(gaps) else 1
    skips_rows = data is None and step > horizon
    season = settings.season or frequency.season
    given, faults = aligned.models.forecasts, aligned.models.faults
    pinned = {"horizon": horizon, "step": step, "season": season, **aligned.dataset.pinned}
    settings = settings.model_copy(update=pinned | {"models": (*given, *faults)})
    statuses = pd.DataFrame(
        {
            "model": model,
            "status": "failed" if fault else "ok",
            "detail": fault,
            "fits": 0,
            "seconds": 0.0,
        }
        for model, fault in (dict.fromkeys(given, "") | faults).items()
    )
    if settings.baseline:
        require_baseline(settings.baseline, statuses)

    risk_free = load_risk_free(settings.risk_free, registry, refresh=False)
    settings = settings.model_copy(update={"risk_free": risk_free.setting})
    table = forecast_table(tracks, horizon, given)
    origins = risk_free.added_to(origin_table(tracks, horizon, step, season))
    metadata = RunMetadata(
        origins_per_year=_origins_per_year(origins, frequency, step, skips_rows),
        checked=False,
        presumed_prices=aligned.presumed_prices,
        averaged=aligned.dataset.averaged,
        warnings=jump_warnings(aligned.dataset, table),
        own_intervals=aligned.models.own_intervals,
    )
    scorer = Scorer(table, origins, metrics, settings, metadata)
    scored = scorer.score(statuses, pd.DataFrame(columns=["model", "seed"]))
    record = make_record(
        aligned.dataset,
        frequency,
        tracks,
        origins,
        seeds=Seeds(run=settings.seed, calls={}),
        notes=aligned.notes,
        metadata=metadata,
        findings=scored.findings,
    )
    run = Run(
        forecasts=table,
        scores=scored.scores,
        breakdowns=scored.breakdowns,
        origins=origins,
        settings=settings,
        record=record,
    )
    with kept_on_error(run):
        return run if out is None else run.save(Path(out))


def _origins_per_year(
    origins: pd.DataFrame, frequency: Frequency, step: int, skips_rows: bool
) -> float:
    """Counted by the clock if the step misleads: rows are not shown, or series take turns."""
    grouped = Origins(origins)
    if skips_rows or grouped.spacing > 1:
        return (len(grouped.dates) - 1) / (np.ptp(grouped.dates) / pd.Timedelta(days=365.25))
    return origins_per_year(origins, frequency, step)
