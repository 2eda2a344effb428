"""`bench inspect`."""

import json
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import flag, with_settings


@with_settings("Data", "plugins", without=("dataset",))
def inspect_command(
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A name, a file, a folder or source:SYMBOL.")
    ],
    *,
    as_json: Annotated[bool, flag("--json", "Print JSON.")] = False,
    refresh: Annotated[
        bool, flag("--refresh", "Take new snapshots of live sources.", "Data")
    ] = False,
    **settings: Any,
) -> None:
    """Show how a dataset is read, and what in it may spoil a backtest."""
    inspection = bench.inspect(dataset, refresh=refresh, **settings)
    if as_json:
        print(json.dumps(inspection.to_dict(), indent=2))
    else:
        inspection.page().print()
