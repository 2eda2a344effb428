"""`bench publish`: puts boards under `results/`, and checks that they match their scores."""

from collections import defaultdict
from pathlib import Path

from bench.commands.publish.boards import ADDED, PUBLISHED, Board, read_board, write_board
from bench.commands.publish.comparability import difference
from bench.commands.publish.index import INDEX, STAMP, index_text
from bench.commands.publish.merging import merge
from bench.commands.publish.naming import RESERVED, default_name, place, require_plain
from bench.commands.publish.privacy import public
from bench.commands.saved_run import BOARD, Run, load
from bench.core.contract import PathLike
from bench.core.errors import InputError
from bench.core.folders import replace_text
from bench.runs.folder import is_published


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
        name: The folder under `results`. By default each run's dataset and horizon.
        replace: Discard an earlier board of that name, whatever it holds.

    Raises:
        InputError: Before anything is written, if runs of one name differ in data or protocol.
    """
    root = Path(results).expanduser()
    if name is not None:
        require_plain(name)
    if not runs and (name or replace or not root.is_dir()):
        raise InputError("Name a run's folder to publish.")
    if _text(root / INDEX).partition("\n")[0] != STAMP and (root / INDEX).exists():
        raise InputError(f"{root / INDEX} was not written by bench. Move it, or give --results.")
    groups = defaultdict(list)
    for run in (each if isinstance(each, Run) else load(each) for each in runs):
        groups[name or default_name(run)].append(run)
    for folder in (root / each for each in groups):
        if folder.is_symlink():
            raise InputError(f"{folder} is a link. {PUBLISHED.remedy}")
        PUBLISHED.require_writable(folder)

    kept = (f for f in _folders(root) if is_published(f) and not (replace and f.name in groups))
    boards = {folder.name: read_board(folder) for folder in kept}
    pages = []
    for each, members in groups.items():
        run = public(merge(members))
        boards[each] = place(run, boards[each]) if each in boards else Board(each, run)
        added = [f"{ADDED}/{n}" for n, other in boards[each].additions.items() if other is run]
        pages.append(Path(root, each, *added, BOARD))
    for each in groups or boards:
        write_board(boards[each], root)
    written = [read_board(folder) for folder in _folders(root) if is_published(folder)]
    replace_text(root / INDEX, index_text(written, root))
    return pages


def check_published(results: PathLike = "results") -> list[str]:
    """A sentence for each page that does not match its scores, and each file that is amiss."""
    root = Path(results).expanduser()
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give --results the one with the boards.")
    faults, boards = [], []
    for folder in _folders(root):
        if is_published(folder):
            try:
                boards.append(read_board(folder))
                faults += _faults(boards[-1], folder)
            except InputError as error:
                faults.append(str(error))
        elif (folder / BOARD).exists():
            faults.append(f"{folder} holds a board that `bench publish` did not write.")
    if _text(root / INDEX) != index_text(boards, root):
        faults.append(f"{root / INDEX} does not match the boards.")
    return faults


def _faults(board: Board, folder: Path) -> list[str]:
    faults = []
    for name, page in board.pages().items():
        file = folder / name
        if _text(file) != page.markdown():
            faults.append(f"{file} does not match its scores.")
        figures = (file.parent / chart.path for chart in page.charts)
        faults += [f"{figure} is missing." for figure in figures if not figure.is_file()]
    for name, run in board.additions.items():
        if found := difference(board.run, run):
            faults.append(f"{folder} and {folder / ADDED / name} differ in {found}.")
    if stranger := PUBLISHED.stranger(folder):
        faults.append(f"{folder / stranger} is no part of a published board.")
    return faults


def _folders(root: Path) -> list[Path]:
    folders = (path for path in root.glob("[!.]*") if path.name not in RESERVED)
    return sorted(path for path in folders if path.is_dir() and not path.is_symlink())


def _text(file: Path) -> str:
    return file.read_text("utf-8", "replace") if file.is_file() else ""
