"""`bench forecast`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import (
    NoCacheOption,
    RefreshOption,
    StudyOption,
    VerboseOption,
    with_settings,
)
from bench.cli.output import default_folder, print_then_save


@with_settings(
    "Models",
    "Data",
    "Backtest",
    "Work",
    "baseline",
    without=("known",),
    defaults={"models": "naive"},
)
def forecast_command(
    *,
    study: StudyOption = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The files' folder. Default: a new one in results/runs."),
    ] = None,
    refresh: RefreshOption = False,
    no_cache: NoCacheOption = False,
    verbose: VerboseOption = False,
    **settings: Any,
) -> None:
    """Forecast past the end of the data, with bands and each model's backtest verdict."""
    from bench.commands.forecast.outlook import FOLDER, PAGE, SHEET

    FOLDER.require_writable(out or default_folder(""))
    settings |= {"study": study, "no_cache": no_cache, "refresh": refresh}
    outlook = bench.forecast(progress=True, verbose=verbose, **settings)
    folder = out or default_folder(f"forecast-{outlook.backtest.record.data.name}")
    print_then_save(outlook.page().print, lambda: outlook.save(folder))
    print(f"\nTable: {folder / SHEET}\nPage with the chart: {folder / PAGE}")
    raise typer.Exit(0 if outlook.ok else 1)
