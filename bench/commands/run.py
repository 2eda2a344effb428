"""`bench run`: checks the input, plans the backtest, runs it and scores it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

import pandas as pd

from bench.backtest.forecast_table import require_manageable
from bench.backtest.plan import make_plan
from bench.commands.saved_run import RUN_FOLDER, Run, save
from bench.core.contract import PathLike
from bench.core.errors import DataWarning
from bench.core.folders import kept_on_error
from bench.core.settings import Settings, make_settings
from bench.data.dataset import Dataset
from bench.data.loading import load_dataset, name_or_frame
from bench.registry.model_selection import baseline_call, collect_models, select_models
from bench.registry.plugins import Registry, open_registry
from bench.reports.progress import preview, watch_progress
from bench.runs.assembly import Evaluation
from bench.runs.from_backtest import run_of
from bench.runs.study_files import one_study
from bench.workers.cache.store import Store
from bench.workers.schedule import run_blocks
from bench.workers.work import Work

# Importing these takes over a second, so it is done while waiting for the workers.
_SCORING_LIBRARIES = ("statsmodels.tsa.stattools", "arch.bootstrap")


@overload
def run(
    models: Any = None, dataset: Any = None, *, dry_run: Literal[True], **options: Any
) -> pd.DataFrame: ...
@overload
def run(
    models: Any = None, dataset: Any = None, *, dry_run: Literal[False] = False, **options: Any
) -> Run: ...
def run(
    models: Any = None,
    dataset: PathLike | pd.DataFrame | pd.Series | None = None,
    *,
    study: PathLike | None = None,
    plugins: Any = (),
    out: PathLike | None = None,
    no_cache: bool = False,
    refresh: bool = False,
    dry_run: bool = False,
    progress: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Run | pd.DataFrame:
    """Backtests the models on the dataset and scores them.

    Args:
        models: `"all"`, calls such as `"drift, arima(order=(5,1,0))"`, a list that may also hold
            classes, objects and `ModelSpec`s, or a dict of these by label. The baseline is added.
        dataset: A name, `"source:SYMBOL"`, a path or a DataFrame.
        study: A TOML file of settings, which the other arguments override.
        plugins: `.py` files, modules with hooks, or specs.
        out: A folder to save the run in. Without it only the cache is written.
        no_cache: Fit every block again, and store none in the cache.
        refresh: Download a live dataset again.
        dry_run: Fit nothing, and return a table of the planned work.
        progress: Show each model's progress on standard error.
        verbose: Show what models and their libraries print.
        options: Any option of the command line, such as `task="direction"`, `horizon=5` or
            `rank_by="mae"`.

    Raises:
        InputError: For bad input, before anything is fitted. A model that fails raises nothing,
            and gets a status in the scores. If the finished run cannot be saved, the error's
            `result` attribute holds it.
    """
    if out is not None:
        RUN_FOLDER.require_writable(Path(out))
    job = prepare(models, dataset, one_study(study, dataset), plugins, options, no_cache, refresh)
    if dry_run:
        return preview(job.work)
    finished = job.backtest(progress, verbose)
    with kept_on_error(finished):
        return finished if out is None else save(finished, Path(out))


@dataclass(frozen=True, eq=False)
class Job:
    """A run whose input has been checked and whose data is loaded."""

    work: Work
    data: Dataset
    registry: Registry
    evaluation: Evaluation
    notes: Sequence[str]

    def backtest(self, progress: bool, verbose: bool) -> Run:
        self.complete(self.work, progress, verbose, _SCORING_LIBRARIES)
        return Run(**vars(run_of(self.work, self.data, self.registry, self.evaluation, self.notes)))

    def complete(
        self, work: Work, progress: bool, verbose: bool, preload: Sequence[str] = ()
    ) -> None:
        with watch_progress(self.data, work, progress, is_first=work is self.work) as watch:
            run_blocks(work, watch, verbose, preload)


def prepare(
    models: Any,
    dataset: Any,
    stored: dict[str, Any],
    plugins: Any,
    options: dict[str, Any],
    no_cache: bool,
    refresh: bool,
    default_models: str | None = "all",
) -> Job:
    """Checks the input and loads the data. `stored` is a study, which the arguments override."""
    models = stored.get("models", default_models) if models is None else models
    calls, own_specs = ([], []) if models is None else collect_models(models)
    name, frame = name_or_frame(dataset)
    settings = make_settings(stored, options | {"models": calls, "dataset": name})
    if frame is not None:
        settings = settings.model_copy(update={"dataset": None})
    registry = open_registry(settings.plugins, plugins, own_specs)
    calls = [*settings.models, *baseline_call(settings.baseline)]
    select_models(calls, registry.models)  # refuses a bad call before any data is read
    evaluation = Evaluation.of(settings, registry, refresh)
    data = load_dataset(settings, frame, registry, refresh)
    notes = _changed_data(settings, data)
    plan = make_plan(data, settings)
    evaluation.risk_free.at(pd.DatetimeIndex(plan.cutoffs))  # refuses rates that end too early
    required = evaluation.task.models_for(each.history.kind for each in plan.tested)
    entries = select_models([*required, *calls], registry.models)
    require_manageable(plan, sum(settings.seeds if entry.is_random else 1 for entry in entries))

    work = Work(entries, plan, settings, registry, None if no_cache else Store())
    return Job(work, data, registry, evaluation, notes)


def _changed_data(settings: Settings, data: Dataset) -> list[str]:
    if not settings.fingerprint or settings.fingerprint == data.fingerprint():
        return []
    note = "The data has changed since the study was written, so this run does not reproduce it."
    warnings.warn(note, DataWarning, stacklevel=4)
    return [note]
