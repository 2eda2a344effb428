"""The Python API. The commands parse options, call these functions and print."""

import os
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.backtest.plan import Plan, make_plan
from bench.backtest.results import ModelResult
from bench.backtest.schedule import run_blocks
from bench.backtest.table import forecast_table, origin_table, require_manageable
from bench.backtest.work import Work
from bench.board.progress import watch_progress
from bench.cache.store import Store
from bench.data.loading import dataset_file, load_dataset
from bench.errors import PluginWarning
from bench.models.lineup import Entry, gather, line_up
from bench.registry import Registry
from bench.runs import folder as run_folder
from bench.runs.record import MetricRecord, Scoring, make_record
from bench.runs.run import Run
from bench.runs.study import read_study
from bench.scoring.scores import choose_metrics, score
from bench.settings import Settings, make_settings
from bench.specs.metrics import MetricSpec

PathLike = str | os.PathLike[str]


def run(
    models: Any = None,
    dataset: PathLike | pd.DataFrame | pd.Series | None = None,
    *,
    study: PathLike | None = None,
    plugins: Any = (),
    out: PathLike | None = None,
    no_cache: bool = False,
    progress: bool = False,
    verbose: bool = False,
    **options: Any,
) -> Run:
    """Backtests the models on the dataset and scores them.

    Args:
        models: `"all"`, calls such as `"drift, arima(order=(5,1,0))"`, a list that may also hold
            classes, objects and `ModelSpec`s, or a dict of these by label. `naive` is always added.
        dataset: A name, `"source:SYMBOL"`, a path or a DataFrame.
        study: A TOML file of settings, which the other arguments override.
        plugins: Loose `.py` files, modules with hooks, or bare specs.
        out: A folder to save the run in. Without it nothing is written.
        no_cache: Fit every block afresh. No run reuses another's blocks, so this always holds.
        progress: Show each model's progress on standard error.
        verbose: Let through what models and their libraries print.
        options: The command line's, such as `horizon=5`, `refit="never"` or `rank_by="mae"`.

    Raises:
        InputError: For bad input, before anything is fitted. A model's fault is its status instead.
    """
    stored = read_study(Path(study)) if study else {}
    calls, own_specs = gather(stored.get("models", "all") if models is None else models)
    if isinstance(dataset, pd.Series):
        dataset = dataset.to_frame("y" if dataset.name is None else dataset.name)
    frame = dataset if isinstance(dataset, pd.DataFrame) else None
    name = os.fspath(dataset) if isinstance(dataset, os.PathLike) else dataset
    given = {"models": calls, "dataset": name if frame is None else None}
    settings = make_settings(stored, options | given)
    registry = _registry([*settings.plugins, *_listed(plugins), *own_specs])
    entries = line_up(settings.models, registry.models)
    metrics = choose_metrics(settings, registry.metrics)
    if out is not None:
        run_folder.require_writable(Path(out))
    data = load_dataset(settings, frame, registry)
    plan = make_plan(data, settings)
    require_manageable(plan, len(entries))

    work = Work(entries, plan, settings, registry, None if no_cache else Store())
    with watch_progress(data.name, plan, progress) as watch:
        run_blocks(work, watch, verbose)
    results = work.results

    settings = _resolved(settings, entries, plan, registry, from_frame=frame is not None)
    forecasts, origins = forecast_table(plan, results), origin_table(plan)
    scores, scoring = _scored(forecasts, origins, _statuses(results), metrics, settings)
    finished = Run(
        forecasts=forecasts,
        scores=scores,
        origins=origins,
        settings=settings,
        record=make_record(data, plan, settings.seed, entries, results, registry, scoring),
        errors={r.label: r.problem.trace for r in results if r.problem and r.problem.trace},
    )
    return finished if out is None else run_folder.save(finished, Path(out))


def load(folder: PathLike) -> Run:
    """A saved run, as it was saved. No plugin is loaded."""
    return run_folder.load(Path(folder).expanduser())


def report(
    run: Run | PathLike,
    *,
    metrics: str | Sequence[str] | None = None,
    rank_by: str | None = None,
    plugins: Any = (),
    out: PathLike | None = None,
) -> Run:
    """Scores a run's forecasts again, by other metrics or in another order. Nothing is fitted.

    Plugin files named in a saved run are not loaded, as it may be a stranger's: pass `plugins`.
    """
    saved = run if isinstance(run, Run) else load(run)
    settings = make_settings(saved.settings.model_dump(), {"metrics": metrics, "rank_by": rank_by})
    installed = _registry(_listed(plugins)).metrics
    in_order = saved.forecasts.sort_values(["unique_id", "cutoff", "step"], kind="stable")
    chosen = choose_metrics(settings, installed)
    scores, scoring = _scored(in_order, saved.origins, saved.scores, chosen, settings)
    if settings.metrics is None:  # what cannot be computed here is kept as it was saved
        kept = [metric for metric in saved.record.scoring.metrics if metric.name not in installed]
        scores = scores.merge(saved.scores[["model", *(metric.name for metric in kept)]])
        scoring.metrics += kept
    record = saved.record.model_copy(update={"scoring": scoring})
    rescored = replace(saved, scores=scores, settings=settings, record=record, folder=None)
    return rescored if out is None else rescored.save(Path(out))


def _listed(plugins: Any) -> list[object]:
    items = plugins if isinstance(plugins, list | tuple) else [plugins]
    return [item for item in items if item is not None]


def _registry(extras: Iterable[object]) -> Registry:
    registry = Registry(extras)
    for problem in registry.problems():
        warnings.warn(problem, PluginWarning, stacklevel=3)
    return registry


def _resolved(
    settings: Settings, entries: Sequence[Entry], plan: Plan, registry: Registry, from_frame: bool
) -> Settings:
    """The settings with nothing left to depend on the working directory or on what is installed."""
    dataset = None if from_frame else settings.dataset
    file = dataset_file(dataset, registry) if dataset else None
    return settings.model_copy(
        update={
            "models": tuple(entry.label for entry in entries if entry.member),
            "plugins": tuple(file.path for file in registry.files),
            "dataset": str(file.parent.resolve() / file.name) if file else dataset,
            "origins": None if settings.test_start else plan.origins,
            "refit": plan.refit or "never",
            "season": plan.season,
        }
    )


def _statuses(results: Sequence[ModelResult]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "model": result.label,
            "status": result.status,
            "detail": result.problem.detail(result.label) if result.problem else "",
            "fits": result.fits,
            "seconds": round(result.seconds, 3),
        }
        for result in results
    )


def _scored(
    forecasts: pd.DataFrame,
    origins: pd.DataFrame,
    statuses: pd.DataFrame,
    metrics: Sequence[MetricSpec],
    settings: Settings,
) -> tuple[pd.DataFrame, Scoring]:
    scored = score(forecasts, origins, statuses, metrics, settings.horizon / settings.step)
    chosen = settings.metrics is not None
    described = [
        MetricRecord(name=m.name, summary=m.summary, headline=chosen or m.headline or not place)
        for place, m in enumerate(metrics)
    ]
    return scored.scores, Scoring(metrics=described, notes=scored.notes)
