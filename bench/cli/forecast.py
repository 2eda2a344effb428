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
from bench.cli.output import RUNS, require_default_folder
from bench.folders import new_folder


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
    from bench.forecasting.outlook import PAGE, SHEET

    require_default_folder(out)
    settings |= {"study": study, "out": out, "no_cache": no_cache, "refresh": refresh}
    outlook = bench.forecast(progress=True, verbose=verbose, **settings)
    if out is None:
        out = new_folder(RUNS, f"forecast-{outlook.backtest.record.data.name}")
        outlook.save(out)
    outlook.page().print()
    print(f"\nTable: {out / SHEET}\nPage with the chart: {out / PAGE}")
    raise typer.Exit(0 if outlook.ok else 1)
