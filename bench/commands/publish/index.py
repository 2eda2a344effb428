"""The README of the results: every board, the replications, and the models across the boards."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from bench.commands.publish.boards import Board
from bench.commands.saved_run import BOARD
from bench.core.wording import counted, listed
from bench.reports.leaderboard.sentences import verdict
from bench.reports.page import Page

INDEX = "README.md"
STAMP = "<!-- Written by `bench publish`, which overwrites any change. -->"
_TIE_DECIMALS = 9
_BOARDS_PER_TABLE = 8
_MARKS = {"better": "▲", "unverified": "?", "worse": "▼"}
_REASONS = {"ok": "no score", "timeout": "out of time", "leak": "caught looking ahead"}


def index_text(boards: Sequence[Board], results: Path) -> str:
    page = Page("Results")
    if boards:
        page.table(pd.DataFrame(map(_summary, boards)))
    reports = results.glob("replications/[!.]*/report.md")
    if paths := sorted(report.relative_to(results).as_posix() for report in reports):
        page.heading("Replications")
        page.table({"report": [Page.Link(_title(results / path), path) for path in paths]})
    for task in sorted({board.run.settings.task for board in boards}, reverse=True):
        _add_overall(page, [board for board in boards if board.run.settings.task == task])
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


def _add_overall(page: Page, boards: Sequence[Board]) -> None:
    """Compares the models across one task's boards. No missing score is made up."""
    task_name, task = boards[0].run.settings.task, boards[0].run.record.findings.task
    every = {board.name: _against_default_baseline(board) for board in boards}
    if not (scores := {name: each for name, each in every.items() if each["error"].count()}):
        return
    wide = pd.concat(scores, axis=1).swaplevel(axis=1)  # a row per model, and a column per board
    errors, verdicts, statuses = wide["error"], wide["verdict"], wide["status"]
    table = standings(errors.dropna(how="all"))
    models, verdicts = list(table.index), verdicts.loc[table.index]
    baselines = [name for board in boards for name in board.run.record.findings.default_baselines]
    baseline_rows = np.flatnonzero(table.index.isin(baselines))

    page.heading(f"Overall, on the task {task_name}")
    page.text(
        f"Skill is the share of the baseline's {task.mean_name} that a model saves, as a geometric "
        "mean over the boards. The win rate is the share of comparisons with another model on the "
        f"same board in which the model has the lower {task.mean_name}. Neither is a statistical "
        "test; better and worse count the boards' verdicts. Only models that are on every board "
        "are ranked. The others are scored on their own boards."
    )
    if left_out := [name for name in every if name not in scores]:
        page.text(f"Left out, as they are external or have no such score: {listed(left_out, 20)}.")
    overall = {
        "rank": table["rank"].astype("Int64"),
        "model": models,
        "skill": table["skill"],
        "win rate": table["win_rate"],
        **{word: (verdicts == word).sum(axis=1) for word in ("better", "worse")},
        f"boards, of {len(scores)}": table["boards"],
    }
    page.table(overall, {"skill": "+z.2%", "win rate": ".0%"}, keys=2, strong_rows=baseline_rows)

    page.heading("Board by board", 3)
    page.text(
        f"The cells give {task.score}. ▲ marks the verdict better, ▼ worse, and ? unverified."
    )
    cells = {
        name: [
            None if pd.isna(error) else Page.Marked(error, _MARKS.get(word, ""))
            for error, word in zip(errors[name][models], verdicts[name], strict=True)
        ]
        for name in scores
    }
    for first in range(0, len(scores), _BOARDS_PER_TABLE):
        part = dict([*cells.items()][first : first + _BOARDS_PER_TABLE])
        # The space keeps the title apart from a board that is called `model`.
        page.table(
            {"model ": models, **part}, dict.fromkeys(part, ",.4f"), strong_rows=baseline_rows
        )

    missing = defaultdict(list)
    reasons = statuses.fillna("not run").replace(_REASONS).where(errors.isna()).dropna(how="all")
    for model, row in reasons.sort_index().iterrows():
        told = (f"{why} on {listed(own.index, 10)}" for why, own in row.groupby(row, sort=False))
        missing["; ".join(told) + "."].append(model)
    if missing:
        page.heading("Missing scores", 3)
        page.items((listed(names, len(names)), where) for where, names in missing.items())


def _against_default_baseline(board: Board) -> pd.DataFrame:
    """Each model's relative `error`, `verdict` and `status`, whatever the board's --baseline."""
    record, chosen = board.run.record, board.run.settings.baseline
    task, default = record.findings.task, record.findings.default_baselines[0]
    scores = board.scores[["verdict", "status"]].assign(error=np.nan)
    if record.metadata.checked and task.comparison != "difference":
        errors = board.scores[task.score]
        of_default = errors.get(default, np.nan) if chosen else 1
        scores["error"] = (errors / of_default).round(_TIE_DECIMALS)
    return scores if chosen in (None, default) else scores.assign(verdict=None)


def standings(errors: pd.DataFrame) -> pd.DataFrame:
    """From a row per model and a column per board. Only a model that is on all has a rank."""
    table = pd.DataFrame({"boards": errors.count(axis=1)})
    with np.errstate(divide="ignore"):
        table["skill"] = 1 - np.exp(np.log(errors).mean(axis=1))
    beaten = errors.rank(ascending=False) - 1  # a tie counts as half
    table["win_rate"] = beaten.sum(axis=1) / (errors.notna() * (errors.count() - 1)).sum(axis=1)
    ranked = table["skill"][errors.notna().all(axis=1)].round(_TIE_DECIMALS)
    table["rank"] = ranked.rank(method="min", ascending=False)
    return table.sort_index().sort_values(["rank", "boards", "skill"], ascending=[1, 0, 0])
