"""`bench report`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import with_settings
from bench.cli.output import Format, FormatOption, finish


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
    from bench.runs.folder import rewrite_board

    run = bench.load(folder)
    if settings:
        run = bench.report(run, out=out, **settings)
    elif out:
        run = run.save(out)
    elif form is Format.summary:
        rewrite_board(run, folder)
    finish(run, form)
