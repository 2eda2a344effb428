"""The README of the results: every board, the replications, and the models across the boards."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.commands.publish.boards import Board
from bench.commands.publish.overall import absences, relative_errors, standings, usual_verdicts
from bench.commands.saved_run import BOARD
from bench.core.baseline_names import NAIVE
from bench.core.wording import counted, listed
from bench.reports.leaderboard.sentences import verdict
from bench.reports.page import Page

INDEX = "README.md"
STAMP = "<!-- Written by `bench publish`, which overwrites any change. -->"
_BOARDS_ACROSS = 8
_MARKS = {"better": " ▲", "unverified": " ?", "worse": " ▼"}


def index_text(boards: Sequence[Board], results: Path) -> str:
    page = Page("Results")
    if boards:
        _boards(page, boards)
    reports = results.glob("replications/[!.]*/report.md")
    if paths := sorted(report.relative_to(results).as_posix() for report in reports):
        page.heading("Replications")
        page.table({"report": [Page.Link(_title(results / path), path) for path in paths]})
    if boards:
        _overall(page, boards)
    return f"{STAMP}\n\n{page.markdown()}"


def _title(report: Path) -> str:
    found = re.search(r"^# +(.*\S)", report.read_text("utf-8-sig", "replace"), re.MULTILINE)
    return re.sub(r"\\(\W|_)", r"\1", found[1]) if found else report.parent.name


def _boards(page: Page, boards: Sequence[Board]) -> None:
    rows = []
    for board in boards:
        data, test = board.run.record.data, board.run.record.test
        scores = board.scores()
        series = f", {data.series:,} series" if data.series > 1 else ""
        sentences = [verdict(board.run)]
        if len(added := scores[scores["folder"] != ""]):
            found = "".join(
                f"; {word}: {listed(models)}"
                for word in ("better", "unverified")
                if (models := list(added["model"][added["verdict"] == word]))
            )
            sentences.append(f"{counted(len(added), 'model')} added since{found}.")
        if not board.run.record.metadata.checked:
            sentences.append("Made elsewhere, and not checked for look-ahead.")
        rows.append(
            {
                "board": Page.Link(board.name, f"{board.name}/{BOARD}"),
                "data": f"{data.target}, {data.frequency}{series}",
                "horizon": board.run.settings.horizon,
                "cutoffs": f"{test.first_cutoff[:10]} to {test.last_cutoff[:10]}",
                "models": int((scores["status"] == "ok").sum()),
                "verdict": " ".join(sentences),
            }
        )
    page.table(pd.DataFrame(rows))


def _overall(page: Page, boards: Sequence[Board]) -> None:
    columns = {board.name: relative_errors(board) for board in boards}
    left_out = [name for name, column in columns.items() if column.empty]
    if not (boards := [board for board in boards if board.name not in left_out]):
        return
    errors = pd.DataFrame({board.name: columns[board.name] for board in boards})
    table = standings(errors)
    models = list(table.index)
    verdicts = pd.DataFrame({board.name: usual_verdicts(board) for board in boards}, models)
    naive = [place for place, model in enumerate(models) if model == NAIVE]

    page.heading("Overall")
    page.text(
        "Skill is the share of naive's RMSE that a model saves, as a geometric mean over the "
        "boards; on returns the historical mean stands in for naive. The win rate is the share of "
        "its meetings with another model on a board in which it has the lower RMSE. Neither is a "
        "test: better and worse count the boards' verdicts. Only a model that is on every board "
        "is ranked, and the others' figures are for their own boards."
    )
    if left_out:
        page.text(f"Left out, as made elsewhere or without rel_rmse: {listed(left_out, 20)}.")
    overall = {
        "rank": [None if pd.isna(rank) else int(rank) for rank in table["rank"]],
        "model": models,
        "skill": table["skill"],
        "win rate": table["win_rate"],
        "better": (verdicts == "better").sum(axis=1),
        "worse": (verdicts == "worse").sum(axis=1),
        f"boards, of {len(boards)}": table["boards"],
    }
    page.table(overall, {"skill": "+z.2%", "win rate": ".0%"}, keys=2, strong_rows=naive)

    page.heading("Board by board")
    page.text("RMSE over naive's. ▲ is the verdict better, ▼ worse, and ? unverified.")
    cells = errors.reindex(models).map("{:,.4f}".format, "ignore").astype(object)
    cells += verdicts.map(lambda word: _MARKS.get(word, ""))
    for first in range(0, len(boards), _BOARDS_ACROSS):
        part = cells.iloc[:, first : first + _BOARDS_ACROSS].fillna("")
        # The space keeps the title apart from a board that is called `model`.
        page.table({"model ": models, **part}, strong_rows=naive)

    if missing := absences(boards, errors):
        page.heading("Missing")
        page.items((listed(names, len(names)), where) for where, names in missing.items())
