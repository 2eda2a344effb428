"""`bench report`."""

from pathlib import Path
from typing import Annotated

import typer

import bench
from bench.cli.run import show


def report_command(
    folder: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    metrics: Annotated[
        list[str] | None, typer.Option(metavar="LIST", help="Score by these metrics: mae,rmse.")
    ] = None,
    rank_by: Annotated[
        str | None, typer.Option(metavar="METRIC", help="Order by this metric.")
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A loose file of metrics.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the result as a run in this folder.")
    ] = None,
) -> None:
    """Rebuild a saved run's board without fitting anything.

    With no option, the run's leaderboard.md is renewed. Otherwise the run is left as it is.
    """
    from bench.runs.folder import rewrite_board

    run = bench.load(folder)
    if metrics or rank_by or plugin:
        run = bench.report(run, metrics=metrics, rank_by=rank_by, plugins=plugin, out=out)
    elif out:
        run = run.save(out)
    else:
        rewrite_board(run, folder)
    show(run)
    raise typer.Exit(0 if run.ok else 1)
