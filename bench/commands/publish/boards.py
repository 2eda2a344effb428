"""A published board: its page, with the models that were added later, and its folder."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from bench.commands.publish.comparability import finished
from bench.commands.publish.privacy import public_study
from bench.commands.saved_run import BOARD, PUBLIC_FILES, Run
from bench.core.errors import InputError
from bench.core.folders import FolderKind
from bench.reports.page import Page
from bench.reports.parts import Heading
from bench.runs.folder import is_published, read_run, write_scores
from bench.scoring.verdict import LEVEL

ADDED = "added"


@dataclass(frozen=True, eq=False)
class Board:
    """A run that is published already has no forecasts, and its files are copied as they are."""

    name: str
    run: Run
    additions: dict[str, Run] = field(default_factory=dict)  # by their folders under `added`

    def scores(self) -> pd.DataFrame:
        """A row per model, the added ones last and with the `folder` that they come from."""
        rows = self.run.scores.assign(folder="").to_dict("records")
        known, added = set(finished(self.run)), []
        for name, run in self.additions.items():
            new = [model for model in finished(run) if model not in known]
            added += (
                run.scores[run.scores["model"].isin(new)].assign(folder=name).to_dict("records")
            )
            known.update(new)
        for row in added:
            # Holm's method needs the others' forecasts. Bonferroni's does not, and is no looser.
            if row["p_value"] * (len(known) - 1) >= LEVEL:
                row["verdict"] = "same"
        return pd.DataFrame(rows + added).drop_duplicates("model", keep="last")

    def pages(self) -> dict[str, Page]:
        """By their paths in the board's folder."""
        others = {f"{ADDED}/{name}/{BOARD}": run.page() for name, run in self.additions.items()}
        page = self.run.page()
        if self.additions:
            sections = (n for n, part in enumerate(page.parts) if isinstance(part, Heading))
            place = next(sections)
            page.parts[place:place] = self._added_section().parts
        return {BOARD: page, **others}

    def _added_section(self) -> Page:
        scores = self.scores().reindex(columns=["model", "folder", "verdict", "rel_rmse"])
        scores["place"] = scores["rel_rmse"].rank(method="min")
        added = scores[scores["folder"] != ""].sort_values("place", kind="stable")
        page = Page("")
        page.heading("Added since")
        page.text(
            "These ran later, on the same data and protocol. The place is by rel_rmse among all "
            "models. The verdict allows for all of them, and so is stricter than on a model's "
            "own page."
        )
        links = (f"{ADDED}/{folder}/{BOARD}" for folder in added["folder"])
        columns = {
            "place": [None if pd.isna(place) else int(place) for place in added["place"]],
            "model": list(map(Page.Link, added["model"], links)),
            "verdict": added["verdict"],
            "rel_rmse": added["rel_rmse"],
        }
        page.table(columns, {"rel_rmse": ".4f"}, keys=2)
        return page


def _added_folders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob(f"{ADDED}/*") if is_published(path))


def _own_files(folder: Path) -> set[str]:
    prefixes = ["", *(f"{ADDED}/{path.name}/" for path in _added_folders(folder))]
    return {p + name for p in prefixes for name in PUBLIC_FILES} if is_published(folder) else set()


PUBLISHED = FolderKind("published board", _own_files, "Move it away, or give another --name.")


def _published_run(folder: Path) -> Run:
    return Run(**vars(read_run(folder, forecasts=False)))


def read_board(folder: Path) -> Board:
    additions = {path.name: _published_run(path) for path in _added_folders(folder)}
    board = Board(folder.name, _published_run(folder), additions)
    try:
        board.pages()
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The scores in {folder} are damaged: {error}.") from error
    return board


def write_board(board: Board, results: Path) -> None:
    def fill(new: Path, final: Path) -> None:
        runs = {"": board.run} | {f"{ADDED}/{name}": run for name, run in board.additions.items()}
        for place, run in runs.items():
            if run.forecasts.empty and run.folder:
                without_additions = shutil.ignore_patterns(ADDED)
                shutil.copytree(
                    run.folder, new / place, ignore=without_additions, dirs_exist_ok=True
                )
            else:
                _write_run(run, new / place, final / place)
        # From what was written, so that a check reads just what the pages were made of.
        for name, page in read_board(new).pages().items():
            (new / name).write_text(page.markdown(), encoding="utf-8")

    PUBLISHED.write(results / board.name, fill)


def _write_run(run: Run, folder: Path, final: Path) -> None:
    run.page().save(folder / BOARD)
    write_scores(run, folder)
    (folder / "study.toml").write_text(public_study(run.settings, final), encoding="utf-8")
    record = run.record.model_dump(mode="json") | {"published": True}
    (folder / "run.json").write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
