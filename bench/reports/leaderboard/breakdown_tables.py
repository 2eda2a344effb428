"""The board's tables of where a result holds. Each stays small, whatever the run's size."""

import numpy as np
import pandas as pd

from bench.reports.page import Page
from bench.runs.run import RunData
from bench.scoring.losses import parity

_MOST_COLUMNS = 12


def add_breakdowns(page: Page, run: RunData) -> None:
    task = run.record.findings.task
    tables = {
        by: table
        for by in ("step", "year", "group", "series", "seed")
        if len(table := _wide(run, by, task.score))
    }
    if tables:
        page.heading("Results in parts of the test")
        page.text(f"The tables give {task.score}. breakdowns.csv has every part, and the accuracy.")
    for by, table in tables.items():
        page.heading(f"By {by}", 3)
        if by == "seed":
            _spread(page, table, _wide(run, by, "accuracy"))
        elif len(table.columns) <= _MOST_COLUMNS:
            _plain(page, table)
        elif by == "step":
            steps = np.geomspace(1, len(table.columns), _MOST_COLUMNS - 4).round().astype(int)
            _plain(page, table.iloc[:, np.unique(steps) - 1])
        else:
            _summary(page, table, by, parity(task.comparison))


def _wide(run: RunData, by: str, measure: str) -> pd.DataFrame:
    """A row per model, in the board's order, and a column per part."""
    rows = run.breakdowns[run.breakdowns["by"] == by]
    wide = rows.pivot(index="model", columns="part", values=measure)
    models = run.scores["model"][(run.scores["verdict"] != "baseline") | (by == "seed")]
    wide = wide.reindex(index=[m for m in models if m in wide.index], columns=rows["part"].unique())
    return wide if by == "seed" else wide.dropna(how="all")


def _plain(page: Page, table: pd.DataFrame) -> None:
    titles = [f"{part} " if part == "model" else part for part in table.columns]
    parts = table.set_axis(titles, axis=1)
    page.table({"model": table.index, **parts}, dict.fromkeys(titles, ",.3f"))


def _summary(page: Page, table: pd.DataFrame, by: str, level: float) -> None:
    columns = {
        "model": table.index,
        f"ahead of the baseline in (of {len(table.columns):,})": (table < level).sum(axis=1),
        "median": table.median(axis=1),
        "lowest": table.min(axis=1),
        f"best {by}": table.idxmin(axis=1),
        "highest": table.max(axis=1),
        f"worst {by}": table.idxmax(axis=1),
    }
    page.table(columns, dict.fromkeys(("median", "lowest", "highest"), ",.3f"))


def _spread(page: Page, scores: pd.DataFrame, accuracy: pd.DataFrame) -> None:
    page.text(f"The rest of the board is for the first of these {len(scores.columns)} seeds.")
    columns = {
        "model": scores.index,
        "mean": scores.mean(axis=1),
        "standard deviation": scores.std(axis=1),
        "lowest": scores.min(axis=1),
        "highest": scores.max(axis=1),
        "lowest accuracy": accuracy.min(axis=1),
        "highest accuracy": accuracy.max(axis=1),
    }
    page.table(columns, {title: ".1%" if "accuracy" in title else ",.4f" for title in columns})
