"""How the commands that end in a board print it, save it and exit."""

import io
import sys
from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, NoReturn, TypeVar

import typer

import bench
from bench.core.folders import new_folder
from bench.core.scratch import clear_abandoned

RUNS = Path("results", "runs")
Saved = TypeVar("Saved")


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


def default_folder(name: str) -> Path:
    """A new one in `RUNS`. A study saves a level down, where no later save would tidy up."""
    for place in (RUNS, *RUNS.glob("*/")):
        clear_abandoned(place)
    return new_folder(RUNS, name)


def require_folder(out: Path | None) -> None:
    from bench.commands.saved_run import RUN_FOLDER

    RUN_FOLDER.require_writable(out or default_folder(""))


def print_then_save(show: Callable[[], object], save: Callable[[], Saved]) -> Saved:
    """Neither is lost if the other fails, as on a full disk or a closed pipe."""
    try:
        show()
        sys.stdout.flush()
    finally:
        saved = save()
    return saved


def print_markdown(text: str) -> None:
    """In UTF-8 like a saved page, although Windows would give a file its local code page."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    print(text, end="")


def finish(runs: Iterable[tuple["bench.Run", Path | None]], form: Format) -> NoReturn:
    """Prints each run and saves it in the folder beside it, or else in a new one."""
    ok = True
    for place, (run, folder) in enumerate(runs):
        print(end="\n" * bool(place))
        save = partial(_saved, run, folder)
        if form is Format.json:  # it names the folder, so it must wait to learn if there is one
            try:
                run = save()
            finally:
                show(run, form)
        else:
            run = print_then_save(partial(show, run, form), save)
        name_board(run, form)
        ok &= run.ok
    raise typer.Exit(0 if ok else 1)


def _saved(run: "bench.Run", folder: Path | None) -> "bench.Run":
    from bench.commands.saved_run import save

    return save(run, folder or default_folder(run.record.data.name))


def show(run: "bench.Run", form: Format) -> None:
    from bench.reports.leaderboard.sections import board_json

    if form is Format.json:
        print(board_json(run))
    elif form is Format.markdown:
        print_markdown(run.page().markdown(figures=False))
    else:
        run.page(details=form is Format.full).print()


def name_board(run: "bench.Run", form: Format) -> None:
    if run.folder:
        is_for_people = form in (Format.summary, Format.full)
        typer.echo(f"\nBoard: {run.folder / 'leaderboard.md'}", err=not is_for_people)
