"""`bench inspect`."""

import json
from typing import Annotated, Any

import bench
from bench.cli.options import RefreshOption, flag, with_settings


@with_settings("Data", "plugins")
def inspect_command(
    *,
    as_json: Annotated[bool, flag("--json", "Print JSON.")] = False,
    refresh: RefreshOption = False,
    **settings: Any,
) -> None:
    """Show how a dataset is read, and what in it may spoil a backtest."""
    inspection = bench.inspect(settings.pop("dataset", None), refresh=refresh, **settings)
    if as_json:
        print(json.dumps(inspection.to_dict(), indent=2))
    else:
        inspection.page().print()
