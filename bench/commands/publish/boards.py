"""A published board, with the runs that were added to it later, and its folder."""

import json
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from bench.commands.publish.privacy import public_study
from bench.commands.saved_run import BOARD, PUBLIC_FILES, Run
from bench.core.errors import InputError
from bench.core.folders import FolderKind
from bench.reports.page import Page
from bench.reports.parts import Heading
from bench.runs.run_folder import is_published, read_run, write_scores
from bench.scoring.verdict import LEVEL

ADDED = "added"


@dataclass(frozen=True, eq=False)
class Board:
    """`runs` holds the main run under "", and then each later one under "added/NAME/"."""

    name: str
    runs: dict[str, Run]

    @property
    def run(self) -> Run:
        return self.runs[""]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Indexed by model, with the `folder` of the first run in which the model finished."""
        columns = ["model", "status", "verdict", "p_value", self.run.record.findings.task.score]
        every = pd.concat(run.scores[columns].assign(folder=at) for at, run in self.runs.items())
        finished, main = every[every["status"] == "ok"], every[every["folder"] == ""]
        scores = pd.concat([finished, main]).drop_duplicates("model").set_index("model")
        # Holm's method needs the others' forecasts. Bonferroni's does not, and is no looser.
        is_same = scores["p_value"] * (finished["model"].nunique() - 1) >= LEVEL
        scores.loc[is_same & (scores["folder"] != ""), "verdict"] = "same"
        return scores

    def pages(self) -> dict[str, Page]:
        """Each run's page. The main one also has a section on the added models."""
        pages = {at: run.page() for at, run in self.runs.items()}
        if len(pages) > 1:
            parts = pages[""].parts
            first = next(n for n, part in enumerate(parts) if isinstance(part, Heading))
            parts[first:first] = self._added_section().parts
        return pages

    def _added_section(self) -> Page:
        score = self.run.record.findings.task.score
        scores = self.scores.assign(rank=self.scores[score].rank(method="min").astype("Int64"))
        added = scores[scores["folder"] != ""].sort_values("rank", kind="stable")
        page = Page("")
        page.heading("Models added later")
        page.text(
            f"These models ran later, on the same data and settings. The rank is by {score} among "
            "all models. The verdict allows for the number of all models, and so is stricter than "
            "on a model's own page."
        )
        added = added.assign(model=[*map(Page.Link, added.index, added["folder"] + BOARD)])
        page.table(added[["rank", "model", "verdict", score]], {score: ".4f"}, keys=2)
        return page


def _run_folders(folder: Path) -> list[str]:
    added = (f"{ADDED}/{path.name}/" for path in sorted(folder.glob(f"{ADDED}/*")))
    return [at for at in ("", *added) if is_published(folder / at)] if is_published(folder) else []


PUBLISHED = FolderKind(
    "published board",
    lambda folder: {at + name for at in _run_folders(folder) for name in PUBLIC_FILES},
    "Move it away, or give another --name.",
)


def read_board(folder: Path) -> Board:
    runs = {at: Run(**vars(read_run(folder / at, forecasts=False))) for at in _run_folders(folder)}
    board = Board(folder.name, runs)
    try:
        board.pages()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The scores in {folder} are damaged: {error}.") from error
    return board


def write_board(board: Board, results: Path) -> None:
    def fill(new: Path, final: Path) -> None:
        for at, run in board.runs.items():
            if run.forecasts.empty and run.folder:  # published before, so its figures must be kept
                ignored = shutil.ignore_patterns(ADDED)
                shutil.copytree(run.folder, new / at, ignore=ignored, dirs_exist_ok=True)
                continue
            run.page().save(new / at / BOARD)
            write_scores(run, new / at)
            record = run.record.model_dump(mode="json") | {"published": True}
            (new / at / "run.json").write_text(json.dumps(record, indent=2) + "\n", "utf-8")
            (new / at / "study.toml").write_text(public_study(run.settings, final / at), "utf-8")
        # The pages are made from the written files, just as `--check` makes them.
        for at, page in read_board(new).pages().items():
            (new / at / BOARD).write_text(page.markdown(), "utf-8")

    PUBLISHED.write(results / board.name, fill)
