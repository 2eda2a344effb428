"""`bench run`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import flag, with_settings
from bench.cli.output import Format, FormatOption, OutOption, finish, require_default_folder, saved


@with_settings("Models", "Data", "Backtest", "Board", "Work")
def run_command(
    *,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Read the settings from a TOML file; options override it."
        ),
    ] = None,
    out: OutOption = None,
    form: FormatOption = Format.summary,
    refresh: Annotated[bool, flag("--refresh", "Download a live dataset again.", "Data")] = False,
    dry_run: Annotated[
        bool, flag("--dry-run", "Show what there is to fit, and stop.", "Work")
    ] = False,
    no_cache: Annotated[bool, flag("--no-cache", "Fit every block afresh.", "Work")] = False,
    verbose: Annotated[
        bool, flag("--verbose", "Show what models and libraries print.", "Work")
    ] = False,
    **settings: Any,
) -> None:
    """Backtest models on a dataset and rank them against the random walk."""
    settings |= {"study": study, "out": out, "no_cache": no_cache, "refresh": refresh}
    if dry_run:
        from bench.backtest.preview import preview_page

        preview_page(bench.run(dry_run=True, **settings)).print()
        return
    require_default_folder(out)
    finish(saved(bench.run(progress=True, verbose=verbose, **settings)), form)
