"""`bench diagnose`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import with_settings
from bench.cli.output import RUNS


@with_settings("Data", "plugins", "season", "seed", "device", "timeout", without=("dataset",))
def diagnose_command(
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A name, a file or source:SYMBOL.")
    ],
    *,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="CALL", help="Also fit this model, and show its details and residuals."
        ),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the numbers as JSON, and save only with --out.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The page's folder. Default: a new one in results/runs."),
    ] = None,
    refresh: Annotated[
        bool,
        typer.Option("--refresh", help="Download a live source again.", rich_help_panel="Data"),
    ] = False,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose",
            help="Show what the model prints, and its traceback.",
            rich_help_panel="Work",
        ),
    ] = False,
    **settings: Any,
) -> None:
    """Test a series for trend, memory and seasons, and see how a model fits it."""
    from bench.diagnosis.folder import PAGE
    from bench.runs.folder import new_folder

    found = bench.diagnose(dataset, model, out=out, refresh=refresh, verbose=verbose, **settings)
    if as_json:
        print(json.dumps(found.to_dict(), indent=2))
    else:
        found.page.print()
        file = out / PAGE if out else found.save(new_folder(RUNS, f"diagnosis-{found.series}"))
        print(f"\nPage with figures: {file}")
    if verbose:
        print(found.trace, end="", file=sys.stderr)
    raise typer.Exit(0 if found.ok else 1)
