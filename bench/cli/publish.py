"""`bench publish`."""

from pathlib import Path
from typing import Annotated

import typer

import bench
from bench.cli.options import flag
from bench.core.wording import printable


def publish_command(
    runs: Annotated[list[Path] | None, typer.Argument(metavar="RUN", help="Runs' folders.")] = None,
    name: Annotated[
        str | None,
        typer.Option(
            "--name", metavar="NAME", help="The board's folder. Default: dataset and horizon."
        ),
    ] = None,
    results: Annotated[Path, typer.Option(metavar="DIR", help="Where the boards are.")] = Path(
        "results"
    ),
    replace: Annotated[bool, flag("--replace", "Discard an earlier board of that name.")] = False,
    check: Annotated[
        bool, flag("--check", "Write nothing; exit with 1 if a page does not match its scores.")
    ] = False,
) -> None:
    """Put runs' boards under results/, without prices, and rebuild the index.

    With no run, the published pages and the index are rebuilt from their scores.
    """
    if not check:
        for page in bench.publish(*runs or (), name=name, results=results, replace=replace):
            print(f"Board: {page}")
        print(f"Index: {results / 'README.md'}")
    elif runs or name or replace:
        raise bench.InputError("--check goes through every published board, and takes no run.")
    elif faults := bench.check_published(results):
        print(*map(printable, faults), sep="\n")
        print("`bench publish` rebuilds the pages and the index from the scores.")
        raise typer.Exit(1)
    else:
        print(f"Every page under {results} matches its scores.")
