"""`bench report`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import with_settings
from bench.cli.output import Format, FormatOption, finish, name_board, require_folder, show


@with_settings("Board", "plugins")
def report_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    *,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the result as a run in this folder.")
    ] = None,
    form: FormatOption = Format.summary,
    **settings: Any,
) -> None:
    """Rebuild a saved run's board without fitting anything.

    With no option, the run's leaderboard.md is renewed. Otherwise the run is left as it is.
    """
    from bench.commands.saved_run import rewrite_board

    run = bench.report(folder, **settings) if settings else bench.load(folder)
    if out:
        require_folder(out)
        finish([(replace(run, folder=None), out)], form)
    show(run, form)
    if not settings and form is Format.summary:
        rewrite_board(run, folder)
    name_board(run, form)
    raise typer.Exit(0 if run.ok else 1)
