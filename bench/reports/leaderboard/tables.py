"""The board's tables: the scores, and their breakdowns by step, year, group, series and seed."""

from typing import Any

import numpy as np
import pandas as pd

from bench.core.specs.metrics import Topic
from bench.reports.page import Page
from bench.runs.run_data import RunData
from bench.scoring.findings import MetricRecord
from bench.scoring.losses import parity
from bench.scoring.scores import ALWAYS_UP, BUY_AND_HOLD

_REFERENCES = {"direction": ALWAYS_UP, "money": BUY_AND_HOLD}
_MOST_COLUMNS = 12


def metrics_of(run: RunData, topic: Topic) -> list[MetricRecord]:
    """The topic's metrics for which at least one model has a value."""
    metrics = run.record.findings.metrics
    return [m for m in metrics if m.topic == topic and run.scores[m.name].notna().any()]


def main_table(page: Page, run: RunData) -> None:
    scores, findings = run.scores, run.record.findings
    finished, score = scores["status"] == "ok", findings.task.score
    columns: dict[str, Any] = {
        "rank": scores["rank"],
        "model": scores["model"],
        "verdict": scores["verdict"].where(finished, scores["status"]),
    }
    for place, metric in enumerate(findings.metrics):
        values = scores[metric.name]
        if metric.headline and (not place or run.settings.metrics or values.notna().any()):
            columns[metric.name] = values.astype(object).where(finished, None)
            if metric.name == score and (low := scores[f"{score}_low"]).notna().any():
                columns["95% interval"] = map(Page.Interval, low, scores[f"{score}_high"])
    if run.record.metadata.checked:
        columns |= {"fits": scores["fits"], "seconds": scores["seconds"]}
    formats = {m.name: m.style for m in findings.metrics if m.style}
    formats |= {"95% interval": ",.3f", "seconds": ",.1f"}
    baseline = np.flatnonzero(scores["verdict"] == "baseline")
    page.table(columns, formats, keys=3, strong_rows=baseline, whole=False)


def topic_table(
    page: Page, run: RunData, metrics: list[MetricRecord], order: str = "", **extra: pd.Series
) -> None:
    """Adds a table of a topic's metrics, with always-up or buy-and-hold first where it applies.

    A model that has none of these metrics is left out.
    """
    names, topic = [metric.name for metric in metrics], metrics[0].topic
    rows = run.scores[["model"]].assign(**extra).join(run.scores[names])
    rows = rows[rows[names].notna().any(axis=1)].assign(_strong=run.scores["verdict"] == "baseline")
    if order in rows:  # best first: lower is better for intervals, higher for the other topics
        rows = rows.sort_values(order, ascending=topic == "bands", kind="stable")
    reference = _REFERENCES.get(topic, "")
    if values := run.record.findings.references.get(reference):
        first = dict.fromkeys(extra) | {"model": reference, "_strong": True} | values
        rows = pd.DataFrame([first, *rows.to_dict("records")], columns=rows.columns, dtype=object)
    strong = np.flatnonzero(rows.pop("_strong"))
    keys = [name for name in ("rank", "model") if name in rows]
    columns = {name: rows[name] for name in (*keys, *rows.columns)}
    formats = {m.name: m.style for m in metrics if m.style}
    page.table(columns, formats, keys=len(keys), strong_rows=strong)


def add_breakdowns(page: Page, run: RunData) -> None:
    """Adds a table per breakdown. One with too many columns is thinned or summarised."""
    task = run.record.findings.task
    tables = {by: _wide(run, by, task.score) for by in ("step", "year", "group", "series", "seed")}
    tables = {by: table for by, table in tables.items() if len(table)}
    if tables:
        page.heading("Results in parts of the test")
        page.text(f"The tables give {task.score}. breakdowns.csv has every part, and the accuracy.")
    for by, table in tables.items():
        page.heading(f"By {by}", 3)
        if by == "step" and len(table.columns) > _MOST_COLUMNS:
            steps = np.geomspace(1, len(table.columns), _MOST_COLUMNS - 4).round().astype(int)
            table = table.iloc[:, np.unique(steps) - 1]
        if by == "seed":
            _spread(page, table, _wide(run, by, "accuracy"))
        elif len(table.columns) > _MOST_COLUMNS:
            _summary(page, table, by, parity(task.comparison))
        else:
            parts = table.rename(columns={"model": "model "})  # a series may be named "model"
            page.table({"model": table.index, **parts}, dict.fromkeys(parts, ",.3f"))


def _wide(run: RunData, by: str, measure: str) -> pd.DataFrame:
    """A row per model, in the board's order, and a column per part."""
    rows = run.breakdowns[run.breakdowns["by"] == by]
    wide = rows.pivot(index="model", columns="part", values=measure)
    models = run.scores["model"][(run.scores["verdict"] != "baseline") | (by == "seed")]
    wide = wide.reindex(index=[m for m in models if m in wide.index], columns=rows["part"].unique())
    return wide if by == "seed" else wide.dropna(how="all")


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
