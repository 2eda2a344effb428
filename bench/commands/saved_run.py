"""The `Run` that users get, which can show its board and save itself."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench.core.contract import PathLike
from bench.core.folders import FolderKind, reported
from bench.core.scratch import scratch_folder
from bench.reports.leaderboard.figures import FIGURES
from bench.reports.leaderboard.sections import board_page
from bench.reports.page import Page
from bench.runs.run_data import RunData
from bench.runs.run_folder import PRIVATE_TABLES, PUBLIC_TABLES, is_run, read_run, write_run

BOARD = "leaderboard.md"
PUBLIC_FILES = {BOARD, *(f"figures/{name}.png" for name in FIGURES), *PUBLIC_TABLES}
RUN_FOLDER = FolderKind("run", lambda path: PUBLIC_FILES | PRIVATE_TABLES if is_run(path) else ())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run(RunData):
    """A finished backtest. `RunData` describes its tables."""

    def page(self, details: bool = True) -> Page:
        """The board. Without `details`, only the verdict, the main table and what was tested."""
        return board_page(self, details)

    def save(self, folder: PathLike) -> "Run":
        """Writes the run's folder, whole or not at all, and returns the run with `folder` set."""
        RUN_FOLDER.require_writable(Path(folder))
        return save(self, Path(folder))

    def __repr__(self) -> str:
        return repr(self.page(details=False))

    def _repr_markdown_(self) -> str:
        return self.page(details=False).markdown()


def save(run: Run, folder: Path) -> Run:
    """Saves the run in a folder that was checked before the backtest.

    If something else has taken the folder since, the run is saved beside it, and an `InputError`
    says where.
    """

    def fill(new: Path, final: Path) -> None:
        write_run(run, new, final)
        run.page().save(new / BOARD)

    RUN_FOLDER.write(folder, fill)
    return replace(run, folder=folder)


def load(folder: PathLike) -> Run:
    """A saved run, as it was saved. No plugin is loaded."""
    return Run(**vars(read_run(Path(folder).expanduser())))


def rewrite_board(run: Run, folder: Path) -> None:
    """Rewrites the board and its figures in a saved run's folder, and changes nothing else."""
    page = run.page()
    with reported(folder), scratch_folder(folder) as scratch:
        page.save(scratch / BOARD)
        for name in (*(chart.path for chart in page.charts), BOARD):
            (folder / name).parent.mkdir(exist_ok=True)
            (scratch / name).replace(folder / name)
