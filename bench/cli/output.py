"""How commands print their result, save it and exit."""

import io
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal, NoReturn, TypeVar

import typer

import bench
from bench.core.folders import new_folder
from bench.core.scratch import clear_abandoned

BoardFormat = Literal["summary", "full", "markdown", "json"]
_RUNS = Path("results", "runs")
_Saved = TypeVar("_Saved")


def default_folder(name: str = "") -> Path:
    """An unused path in results/runs."""
    # A study saves one level down, where no later save would clear up after a killed one.
    for place in (_RUNS, *_RUNS.glob("*/")):
        clear_abandoned(place)
    return new_folder(_RUNS, name)


def require_run_folder(out: Path | None) -> None:
    from bench.commands.saved_run import RUN_FOLDER

    RUN_FOLDER.require_writable(out or default_folder())


def print_then_save(
    show: Callable[[], object], save: Callable[[Path], _Saved], out: Path | None, name: str
) -> _Saved:
    """Saves in `out` or a new folder. A full disk spares the print, and a closed pipe the save."""
    try:
        show()
        sys.stdout.flush()
    finally:
        saved = save(out or default_folder(name))
    return saved


def print_markdown(text: str) -> None:
    """Prints in UTF-8, like a saved page. Windows would use its code page when redirected."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    print(text, end="")


def finish_runs(runs: Iterable[tuple["bench.Run", Path | None]], form: BoardFormat) -> NoReturn:
    """Prints each run, saves it in its folder or else in a new one, and exits."""
    from bench.commands.saved_run import save

    ok = True
    for place, (run, out) in enumerate(runs):
        if place:
            print()
        name = run.record.data.name
        if form == "json":  # the JSON names the folder, so the save comes first
            try:
                run = save(run, out or default_folder(name))
            finally:
                print_board(run, form)
        else:
            run = print_then_save(partial(print_board, run, form), partial(save, run), out, name)
        print_board_path(run, form)
        ok &= run.ok
    raise typer.Exit(0 if ok else 1)


def print_board(run: "bench.Run", form: BoardFormat) -> None:
    from bench.reports.leaderboard.sections import board_json

    if form == "json":
        print(board_json(run))
    elif form == "markdown":
        print_markdown(run.page().markdown(figures=False))
    else:
        run.page(details=form == "full").print()


def print_board_path(run: "bench.Run", form: BoardFormat) -> None:
    if run.folder:
        typer.echo(f"\nBoard: {run.folder / 'leaderboard.md'}", err=form in ("markdown", "json"))
