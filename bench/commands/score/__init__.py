"""`bench score`: scores external forecasts, which are those that bench did not make."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.evaluated import longest_frequency
from bench.commands.saved_run import RUN_FOLDER, Run
from bench.commands.score.actuals import dataset_in_table, evaluated_series, kinds_in
from bench.commands.score.external_models import ExternalModels
from bench.commands.score.matching import align
from bench.commands.score.reading import read_forecasts
from bench.core.contract import PathLike, Task
from bench.core.errors import InputError
from bench.core.folders import kept_on_error
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.core.specs.datasets import Layout
from bench.data.loading import dataset_from
from bench.registry.calls import read_call
from bench.registry.plugins import open_registry
from bench.runs.assembly import Evaluation, assemble
from bench.scoring.findings import RunMetadata
from bench.scoring.scores import require_baseline

_BOARD_OPTIONS = {"task", "metrics", "rank_by", "baseline", "strategy", "cost_bps", "risk_free"}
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
    evaluation = Evaluation.of(settings, registry)
    if dataset is None and evaluation.task.adapt:
        raise InputError(
            f"The task {settings.task} needs the series' history before the first cutoff. "
            "Give it with --dataset."
        )
    if out is not None:
        RUN_FOLDER.require_writable(Path(out))
    data = None if dataset is None else dataset_from(dataset, options, registry)
    sheet = None if data else settings.sheet  # with a dataset, --sheet is the dataset's
    layout = Layout(sheet=sheet, **settings.model_dump(include=_SPELLING_OPTIONS))
    notes: list[str] = []
    name, table = read_forecasts(forecasts, layout, registry, notes)

    kinds = kinds_in(table)
    actuals = data or dataset_in_table(name, table, kinds, settings)
    wanted = settings.horizon if "horizon" in settings.model_fields_set else 0
    rows, horizon = align(name, table, actuals, bool(data), wanted, notes)
    evaluated, presumed = evaluated_series(rows, actuals, kinds, bool(data), notes)
    season = settings.season or longest_frequency(evaluated).season
    task = Task(name=settings.task, horizon=horizon, season=season)
    external = ExternalModels(rows, evaluated, task, notes)
    for call in dict.fromkeys(evaluation.task.models_for(each.kind for each in evaluated)):
        external.add_baseline(call, read_call(call, registry.models))
    models, own = external.forecasts, external.own_intervals
    if settings.baseline:
        require_baseline(settings.baseline, [key for key in models if models[key].by_seed])

    gaps = np.concatenate([np.diff(each.ends) for each in evaluated])
    step = int(np.median(gaps)) if len(gaps) else 1
    found = {"horizon": horizon, "step": step, "season": season, "models": tuple(models)}
    settings = settings.model_copy(update=found)
    metadata = RunMetadata(checked=False, own_intervals=own, presumed_prices=presumed)
    run = Run(**vars(assemble(actuals, evaluated, models, evaluation, settings, metadata, notes)))
    with kept_on_error(run):
        return run if out is None else run.save(out)
