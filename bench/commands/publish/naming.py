"""Names a board, and decides what a run does to the one that has that name already."""

import re

from bench.commands.publish.boards import Board
from bench.commands.publish.comparability import difference, finished
from bench.commands.saved_run import Run
from bench.core.errors import InputError
from bench.core.folders import slug, unused_name
from bench.core.wording import listed
from bench.runs.folder import board_name

RESERVED = ("runs", "replications", "readme.md")
_LONGEST = 80


def default_name(run: Run) -> str:
    name = board_name(run.record.data.name, run.settings.horizon)
    return name + "-data" * (name in RESERVED)


def require_plain(name: str) -> None:
    if not re.fullmatch(r"[^\W_]([\w.-]*\w)?", name) or len(name) > _LONGEST:
        raise InputError(
            f"--name {name[: 2 * _LONGEST]!r} is not a plain name. Use up to {_LONGEST} letters "
            "and digits, with - _ or . between them."
        )
    if name.lower() in RESERVED:
        raise InputError(f"--name {name!r} is kept for other things. Choose another.")


def place(run: Run, board: Board) -> Board:
    """The board with the run in it. No model that it had is lost."""
    if found := difference(board.run, run):
        raise InputError(
            f"The published board {board.name} and this run cannot be ranked together, as they "
            f"differ in {found}. Run the board's study.toml with your models, give another "
            "--name, or discard the board with --replace."
        )
    models, main = set(finished(run)), set(finished(board.run))
    kept = {n: r for n, r in board.additions.items() if not set(finished(r)) - main <= models}
    if main <= models:
        return Board(board.name, run, kept)
    known = main.union(*map(finished, kept.values()))
    if not (new := sorted(models - known)):
        raise InputError(
            f"The published board {board.name} has all of this run's models, and also "
            f"{listed(sorted(known - models))}. To renew it, run its study.toml again; "
            "to drop those, give --replace."
        )
    folder = unused_name(slug(new[0], "model"), kept.__contains__)
    return Board(board.name, board.run, kept | {folder: run})
