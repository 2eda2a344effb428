"""`bench diagnose`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import RefreshOption, flag, with_settings
from bench.cli.output import default_folder, print_then_save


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
    from bench.commands.diagnose.saving import DIAGNOSIS

    if out:
        DIAGNOSIS.require_writable(out)
    dataset = settings.pop("dataset", None)
    found = bench.diagnose(dataset, model, refresh=refresh, verbose=verbose, **settings)
    if as_json:
        numbers = json.dumps(found.to_dict(), indent=2)
        print_then_save(lambda: print(numbers), lambda: out and found.save(out))
    else:
        folder = out or default_folder(f"diagnosis-{found.series}")
        file = print_then_save(found.page.print, lambda: found.save(folder))
        print(f"\nPage with figures: {file}")
    if verbose:
        print(found.trace, end="", file=sys.stderr)
    raise typer.Exit(0 if found.ok else 1)
