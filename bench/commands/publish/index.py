"""The README of the results: every board, the replications, and the models across the boards."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from bench.commands.publish.boards import Board
from bench.commands.publish.overall import add_overall
from bench.commands.saved_run import BOARD
from bench.core.wording import counted, listed
from bench.reports.leaderboard.sentences import verdict
from bench.reports.page import Page

INDEX = "README.md"
STAMP = "<!-- Written by `bench publish`, which overwrites any change. -->"


def index_text(boards: Sequence[Board], results: Path) -> str:
    page = Page("Results")
    if boards:
        page.table(pd.DataFrame(map(_summary, boards)))
    reports = results.glob("replications/[!.]*/report.md")
    if paths := sorted(report.relative_to(results).as_posix() for report in reports):
        page.heading("Replications")
        page.table({"report": [Page.Link(_title(results / path), path) for path in paths]})
    for task in sorted({board.run.settings.task for board in boards}, reverse=True):
        add_overall(page, [board for board in boards if board.run.settings.task == task])
    return f"{STAMP}\n\n{page.markdown()}"


def _title(report: Path) -> str:
    found = re.search(r"^# +(.*\S)", report.read_text("utf-8-sig", "replace"), re.MULTILINE)
    return re.sub(r"\\(\W|_)", r"\1", found[1]) if found else report.parent.name


def _summary(board: Board) -> dict[str, object]:
    data, test, scores = board.run.record.data, board.run.record.test, board.scores
    sentences = [verdict(board.run)]
    if len(added := scores["verdict"][scores["folder"] != ""]):
        sentences.append(f"Added later: {counted(len(added), 'model')}.")
    for word in ("better", "unverified"):
        if models := list(added.index[added == word]):
            sentences.append(f"The verdict on {listed(models)} is {word}.")
    if not board.run.record.metadata.checked:
        sentences.append("These are external forecasts, which were not checked for look-ahead.")
    series = f", {data.series:,} series" if data.series > 1 else ""
    return {
        "board": Page.Link(board.name, f"{board.name}/{BOARD}"),
        "data": f"{data.target}, {data.frequency}{series}",
        "task": board.run.settings.task,
        "horizon": board.run.settings.horizon,
        "cutoffs": f"{test.first_cutoff[:10]} to {test.last_cutoff[:10]}",
        "models": int((scores["status"] == "ok").sum()),
        "verdict": " ".join(sentences),
    }
