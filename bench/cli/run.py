"""`bench run`."""

import atexit
import gc
from typing import Annotated, Any

import bench
from bench.cli import output
from bench.cli.options import (
    NoCacheOption,
    RefreshOption,
    StudyOption,
    VerboseOption,
    flag,
    with_settings,
)
from bench.cli.output import Format, FormatOption, OutOption


@with_settings("Models", "Data", "Backtest", "Board", "Work")
def run_command(
    *,
    study: StudyOption = None,
    out: OutOption = None,
    form: FormatOption = Format.summary,
    refresh: RefreshOption = False,
    dry_run: Annotated[
        bool, flag("--dry-run", "Show what there is to fit, and stop.", "Work")
    ] = False,
    no_cache: NoCacheOption = False,
    verbose: VerboseOption = False,
    **settings: Any,
) -> None:
    """Backtest models on a dataset and rank them against the random walk."""
    # Searching the libraries for garbage, as they load and at the exit, takes over half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from bench.commands.study import each_run, preview_study
    from bench.reports.dry_run import preview_page
    from bench.runs.study import read_study

    settings |= {"no_cache": no_cache, "refresh": refresh}
    if study and "datasets" in read_study(study):
        if dry_run:
            preview_page(preview_study(study, **settings)).print()
            return
        folder = out or output.default_folder(study.stem)
        output.finish(each_run(study, folder, progress=True, verbose=verbose, **settings), form)
    settings |= {"study": study}
    if dry_run:
        preview_page(bench.run(dry_run=True, out=out, **settings)).print()
        return
    output.require_folder(out)
    output.finish([(bench.run(progress=True, verbose=verbose, **settings), out)], form)
