"""`bench score`: scores external forecasts, which are those that bench did not make."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.evaluated import origin_table, origins_per_year
from bench.backtest.forecast_table import forecast_table
from bench.commands.saved_run import RUN_FOLDER, Run
from bench.commands.score.alignment import align
from bench.commands.score.baselines import with_baselines
from bench.commands.score.reading import read_forecasts
from bench.core.contract import PathLike
from bench.core.errors import InputError
from bench.core.folders import kept_on_error
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.core.specs.datasets import Layout
from bench.data.frequency import Frequency, infer_frequency
from bench.data.issues import jump_warnings
from bench.data.loading import dataset_from
from bench.data.risk_free import load_risk_free
from bench.registry.plugins import open_registry
from bench.runs.record import Seeds, make_record
from bench.scoring.findings import RunMetadata
from bench.scoring.outcomes import Origins
from bench.scoring.scores import Scorer, choose_metrics, require_baseline

_BOARD_OPTIONS = {"metrics", "rank_by", "baseline", "strategy", "cost_bps", "risk_free"}
_SPELLING_OPTIONS = {"date_format", "decimal", "encoding"}
_TABLE_OPTIONS = {*_SPELLING_OPTIONS, "sheet", "kind", "aggregate", "season", "horizon"}


def score(
    forecasts: PathLike | pd.DataFrame,
    dataset: PathLike | pd.DataFrame | pd.Series | None = None,
    *,
    plugins: Any = (),
    out: PathLike | None = None,
    **options: Any,
) -> Run:
    """Scores forecasts in bench's layout or from Nixtla's or Prophet's `cross_validation`.

    Args:
        dataset: The series that were forecast, for the history and the values that the table lacks.
        options: Those of `bench run` that describe the data or the board, and `horizon`, which is
            by default the steps that the origins share.
    """
    settings = make_settings(options)
    for option in sorted(options.keys() - _BOARD_OPTIONS - _TABLE_OPTIONS):
        if option not in DataSettings.model_fields:
            raise InputError(f"{option} does not apply to forecasts that exist already.")
        if dataset is None and options[option]:
            raise InputError(f"--{option.replace('_', '-')} describes a dataset. Give a --dataset.")
    registry = open_registry(plugins)
    metrics = choose_metrics(settings, registry.metrics)
    if out is not None:
        RUN_FOLDER.require_writable(Path(out))
    data = None if dataset is None else dataset_from(dataset, options, registry)
    sheet = None if data else settings.sheet  # with a dataset, --sheet is the dataset's
    layout = Layout(sheet=sheet, **settings.model_dump(include=_SPELLING_OPTIONS))
    notes: list[str] = []
    name, rows = read_forecasts(forecasts, layout, registry, notes)
    external = with_baselines(align(name, rows, data, settings, notes))

    evaluated, horizon = external.evaluated, external.horizon
    frequency = infer_frequency(max((each.series.dates for each in evaluated), key=len))
    gaps = np.concatenate([np.diff(each.ends) for each in evaluated])
    step = int(np.median(gaps)) if len(gaps) else 1
    skips_rows = data is None and step > horizon
    season = settings.season or frequency.season
    given, faults = external.forecasts, external.faults
    pinned = {"horizon": horizon, "step": step, "season": season, **external.dataset.pinned}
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
    table = forecast_table(evaluated, horizon, given)
    origins = risk_free.added_to(origin_table(evaluated, horizon, step, season))
    metadata = RunMetadata(
        origins_per_year=_origins_per_year(origins, frequency, step, skips_rows),
        checked=False,
        presumed_prices=external.presumed_prices,
        averaged=external.dataset.averaged,
        warnings=jump_warnings(external.dataset, table),
        own_intervals=external.own_intervals,
    )
    scorer = Scorer(table, origins, metrics, settings, metadata)
    scored = scorer.score(statuses, pd.DataFrame(columns=["model", "seed"]))
    record = make_record(
        external.dataset,
        frequency,
        evaluated,
        origins,
        seeds=Seeds(run=settings.seed, calls={}),
        notes=external.notes,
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
    """Counted from the dates if the table skips rows, or the series have different cutoffs."""
    grouped = Origins(origins)
    if skips_rows or grouped.spacing > 1:
        return (len(grouped.dates) - 1) / (np.ptp(grouped.dates) / pd.Timedelta(days=365.25))
    return origins_per_year(origins, frequency, step)
