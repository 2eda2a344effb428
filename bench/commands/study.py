"""Runs a study that holds several datasets, and makes a board for each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from bench.commands.run import Job, prepare
from bench.commands.saved_run import RUN_FOLDER, Run, save
from bench.core.contract import PathLike
from bench.core.folders import kept_on_error, unused_name
from bench.reports.progress import preview
from bench.runs.run_folder import board_name
from bench.runs.study_files import boards_of


def run_study(
    study: PathLike,
    *,
    out: PathLike | None = None,
    progress: bool = False,
    verbose: bool = False,
    **options: Any,
) -> list[Run]:
    """A run for each of the study's datasets. All are loaded and checked before the first fit.

    Args:
        out: Each run is saved when it finishes, in a subfolder named after its board.
        options: Those of `bench.run`. They override the study for every dataset.
    """
    runs: list[Run] = []
    for run, folder in each_run(study, out, progress, verbose, **options):
        with kept_on_error([*runs, run]):
            runs.append(run if folder is None else save(run, folder))
    return runs


def each_run(
    study: PathLike, out: PathLike | None, progress: bool, verbose: bool, **options: Any
) -> Iterator[tuple[Run, Path | None]]:
    """Yields each run when it finishes, not yet saved, with the folder to save it in."""
    jobs = _jobs(study, **options)
    folders = [None if out is None else Path(out, name) for name in jobs]
    for wanted in filter(None, folders):
        RUN_FOLDER.require_writable(wanted)
    for job, folder in zip(jobs.values(), folders, strict=True):
        yield job.backtest(progress, verbose), folder


def preview_study(study: PathLike, **options: Any) -> pd.DataFrame:
    """The table that `--dry-run` shows, for all of the study's boards."""
    tables = {name: preview(job.work) for name, job in _jobs(study, **options).items()}
    return pd.concat(tables, names=["board"]).reset_index("board")


def _jobs(
    study: PathLike,
    models: Any = None,
    dataset: Any = None,
    plugins: Any = (),
    no_cache: bool = False,
    refresh: bool = False,
    **options: Any,
) -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    for stored in boards_of(Path(study), dataset):
        job = prepare(models, dataset, stored, plugins, options, no_cache, refresh)
        name = board_name(job.data.name, job.work.settings)
        jobs[unused_name(name, jobs.__contains__)] = job
    return jobs
