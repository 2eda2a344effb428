"""`bench publish`: puts boards under `results/`, and checks that they match their scores."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from bench.commands.publish.boards import PUBLISHED, Board, read_board, write_board
from bench.commands.publish.index import INDEX, STAMP, index_text
from bench.commands.publish.merging import differences, merge, merge_into
from bench.commands.publish.privacy import public
from bench.commands.saved_run import BOARD, Run, load
from bench.core.contract import PathLike
from bench.core.errors import InputError
from bench.core.folders import replace_text
from bench.runs.run_folder import board_name, is_published

_RESERVED = ("runs", "replications", "readme.md")


def publish(
    *runs: Run | PathLike,
    name: str | None = None,
    results: PathLike = "results",
    replace: bool = False,
) -> list[Path]:
    """Publishes the runs, rebuilds the index, and returns the runs' pages.

    Runs of one name are ranked together. A run that lacks some of a published board's models is
    added to that board. With no run, the pages and the index are rebuilt from their scores.

    Args:
        name: The folder under `results`. By default each run's dataset, task and horizon.
        replace: Discard an earlier board of that name, whatever it holds.

    Raises:
        InputError: Before anything is written, if runs of one name are not comparable.
    """
    root = Path(results).expanduser()
    if name is not None and not re.fullmatch(r"[^\W_]([\w.-]{,78}\w)?", name):
        raise InputError("--name must be 1 to 80 letters and digits, with - _ or . between them.")
    if name and name.lower() in _RESERVED:
        raise InputError(f"--name {name!r} is reserved. Choose another.")
    if not runs and (name or replace or not root.is_dir()):
        raise InputError("Name a run's folder to publish.")
    if _text(root / INDEX).partition("\n")[0] != STAMP and (root / INDEX).exists():
        raise InputError(f"{root / INDEX} was not written by bench. Move it, or give --results.")
    groups = defaultdict(list)
    for run in (each if isinstance(each, Run) else load(each) for each in runs):
        key = name or board_name(run.record.data.name, run.settings)
        groups[f"{key}-data" if key in _RESERVED else key].append(run)
    for folder in (root / key for key in groups):
        if folder.is_symlink():
            raise InputError(f"{folder} is a link. {PUBLISHED.remedy}")
        PUBLISHED.require_writable(folder)

    kept = (f for f in _folders(root) if is_published(f) and not (replace and f.name in groups))
    boards = {folder.name: read_board(folder) for folder in kept}
    pages = []
    for key, members in groups.items():
        run = public(merge(members))
        boards[key] = merge_into(boards[key], run) if key in boards else Board(key, {"": run})
        pages += [root / key / at / BOARD for at, each in boards[key].runs.items() if each is run]
    for key in groups or boards:
        write_board(boards[key], root)
    written = [read_board(folder) for folder in _folders(root) if is_published(folder)]
    replace_text(root / INDEX, index_text(written, root))
    return pages


def check_published(results: PathLike = "results") -> list[str]:
    """A sentence for each page that does not match its scores, and each missing or stray file."""
    root = Path(results).expanduser()
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give --results the one with the boards.")
    faults, boards = [], []
    for folder in _folders(root):
        if is_published(folder):
            try:
                boards.append(read_board(folder))
                faults += list(_faults(boards[-1], folder))
            except InputError as error:
                faults.append(str(error))
        elif (folder / BOARD).exists():
            faults.append(f"{folder} holds a board that `bench publish` did not write.")
    if _text(root / INDEX) != index_text(boards, root):
        faults.append(f"{root / INDEX} does not match the boards.")
    return faults


def _faults(board: Board, folder: Path) -> Iterator[str]:
    for at, page in board.pages().items():
        if _text(folder / at / BOARD) != page.markdown():
            yield f"{folder / at / BOARD} does not match its scores."
        figures = (folder / at / chart.path for chart in page.charts)
        yield from (f"{figure} is missing." for figure in figures if not figure.is_file())
        if found := differences(board.run, board.runs[at]):
            yield f"{folder} and {folder / at} differ in {found}."
    if stray := PUBLISHED.stranger(folder):
        yield f"{folder / stray} is not part of a published board."


def _folders(root: Path) -> list[Path]:
    folders = (path for path in root.glob("[!.]*") if path.name not in _RESERVED)
    return sorted(path for path in folders if path.is_dir() and not path.is_symlink())


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
