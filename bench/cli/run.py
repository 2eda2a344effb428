"""`bench run`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

import bench
from bench.cli.options import with_settings

RUNS = Path("results", "runs")


def show(run: "bench.Run") -> None:
    from bench.board.terminal import print_board

    console = Console()
    print_board(run, console)
    if run.folder:
        console.print(Text(f"\nBoard: {run.folder / 'leaderboard.md'}"), soft_wrap=True)


@with_settings("Models", "Data", "Backtest", "Board", "Work")
def run_command(
    *,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Read the settings from a TOML file; options override it."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder. Default: a new one in results/runs."),
    ] = None,
    no_cache: Annotated[
        bool,
        typer.Option(
            "--no-cache", help="Fit every block afresh, as every run does.", rich_help_panel="Work"
        ),
    ] = False,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose", help="Show what models and libraries print.", rich_help_panel="Work"
        ),
    ] = False,
    **settings: Any,
) -> None:
    """Backtest models on a dataset and rank them against the random walk."""
    from bench.runs.folder import new_folder, require_writable

    if out is None:
        require_writable(new_folder(RUNS, ""))
    run = bench.run(
        study=study, out=out, no_cache=no_cache, progress=True, verbose=verbose, **settings
    )
    show(run if out else run.save(new_folder(RUNS, run.record.data.name)))
    raise typer.Exit(0 if run.ok else 1)
