"""`bench diagnose`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import RefreshOption, flag, with_settings
from bench.cli.output import RUNS


@with_settings("Data", "plugins", "season", "seed", "device", "timeout")
def diagnose_command(
    *,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="CALL", help="Also fit this model, and show its details and residuals."
        ),
    ] = None,
    as_json: Annotated[
        bool, flag("--json", "Print the numbers as JSON, and save only with --out.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The page's folder. Default: a new one in results/runs."),
    ] = None,
    refresh: RefreshOption = False,
    verbose: Annotated[
        bool, flag("--verbose", "Show what the model prints, and its traceback.", "Work")
    ] = False,
    **settings: Any,
) -> None:
    """Test a series for trend, memory and seasons, and see how a model fits it."""
    from bench.diagnosis.folder import PAGE
    from bench.folders import new_folder

    dataset = settings.pop("dataset", None)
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
