"""`bench score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import bench
from bench.cli.options import with_settings
from bench.cli.output import Format, FormatOption, OutOption, finish, require_folder


@with_settings(
    "Data",
    "Board",
    "plugins",
    "season",
    "horizon",
    defaults={"horizon": "the steps that all origins share"},
)
def score_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table of forecasts.")],
    *,
    out: OutOption = None,
    form: FormatOption = Format.summary,
    **settings: Any,
) -> None:
    """Judge forecasts made elsewhere: in bench's layout, or from Nixtla's cross_validation."""
    require_folder(out)
    finish([(bench.score(file, **settings), out)], form)
