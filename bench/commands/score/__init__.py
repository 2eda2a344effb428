"""`bench score`: scores external forecasts, which are those that bench did not make."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.backtest.evaluated import longest_frequency
from bench.backtest.forecast_table import forecast_table as forecast_table
from bench.commands.saved_run import RUN_FOLDER, Run
from bench.commands.score.alignment import align
from bench.commands.score.baselines import add_baseline
from bench.commands.score.reading import read_forecasts
from bench.core.contract import PathLike, Task
from bench.core.errors import InputError
from bench.core.folders import kept_on_error
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.core.specs.datasets import Layout
from bench.data.frequency import Frequency as Frequency
from bench.data.frequency import infer_frequency as infer_frequency
from bench.data.issues import jump_warnings as jump_warnings
from bench.data.loading import dataset_from
from bench.data.risk_free import load_risk_free as load_risk_free
from bench.registry.plugins import open_registry
from bench.registry.selection import select_models
from bench.runs.assembly import Evaluation, assemble
from bench.runs.record import Seeds as Seeds
from bench.runs.record import make_record as make_record
from bench.scoring.findings import RunMetadata
from bench.scoring.outcomes import Origins as Origins
from bench.scoring.scores import Scorer as Scorer
from bench.scoring.scores import choose_metrics as choose_metrics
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
    if out is not None:
        RUN_FOLDER.require_writable(Path(out))
    data = None if dataset is None else dataset_from(dataset, options, registry)
    sheet = None if data else settings.sheet  # with a dataset, --sheet is the dataset's
    layout = Layout(sheet=sheet, **settings.model_dump(include=_SPELLING_OPTIONS))
    notes: list[str] = []
    name, rows = read_forecasts(forecasts, layout, registry, notes)
    external = align(name, rows, data, settings, notes)

    evaluated, task = external.evaluated, evaluation.task
    gaps = np.concatenate([np.diff(each.ends) for each in evaluated])
    step = int(np.median(gaps)) if len(gaps) else 1
    season = settings.season or longest_frequency(evaluated).season
    for entry in select_models(task.models_for(each.kind for each in evaluated), registry.models):
        assert entry.member, "a model that is named runs, or is an error"
        add_baseline(
            external,
            entry.label,
            entry.member,
            Task(name=task.name, horizon=external.horizon, season=season),
        )
    found = {"horizon": external.horizon, "step": step, "season": season}
    settings = settings.model_copy(update=found | {"models": tuple(external.models)})
    if settings.baseline:
        require_baseline(settings.baseline, [n for n, m in external.models.items() if m.by_seed])
    metadata = RunMetadata(
        checked=False,
        presumed_prices=external.presumed_prices,
        own_intervals=external.own_intervals,
    )
    assembled = assemble(
        external.dataset, evaluated, external.models, evaluation, settings, metadata, notes
    )
    run = Run(**vars(assembled))
    with kept_on_error(run):
        return run if out is None else run.save(out)
