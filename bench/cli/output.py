"""How the commands that end in a board save it, print it and exit."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer

import bench
from bench.folders import new_folder

RUNS = Path("results", "runs")


class Format(StrEnum):
    summary = "summary"
    full = "full"
    markdown = "markdown"
    json = "json"


FormatOption = Annotated[
    Format,
    typer.Option(
        "--format",
        metavar="FORM",
        help="summary, full, markdown or json. Default: summary.",
        show_default=False,
        rich_help_panel="Board",
    ),
]
OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run's folder. Default: a new one in results/runs."),
]


def require_default_folder(out: Path | None) -> None:
    from bench.runs.folder import require_writable

    if out is None:
        require_writable(new_folder(RUNS, ""))


def saved(run: "bench.Run") -> "bench.Run":
    return run if run.folder else run.save(new_folder(RUNS, run.record.data.name))


def finish(run: "bench.Run", form: Format) -> NoReturn:
    finish_all([run], form)


def finish_all(runs: Sequence["bench.Run"], form: Format) -> NoReturn:
    from bench.board.page import board_json

    for place, run in enumerate(runs):
        print(end="\n" * bool(place))
        if form is Format.json:
            print(board_json(run))
        elif form is Format.markdown:
            print(run.page().markdown(figures=False), end="")
        else:
            run.page(details=form is Format.full).print()
        if run.folder:
            is_for_people = form in (Format.summary, Format.full)
            typer.echo(f"\nBoard: {run.folder / 'leaderboard.md'}", err=not is_for_people)
    raise typer.Exit(0 if all(run.ok for run in runs) else 1)
