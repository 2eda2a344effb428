"""The board's tables of scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bench.core.specs.metrics import Topic
from bench.reports.page import Page
from bench.runs.run import RunData
from bench.scoring.findings import MetricRecord


def metrics_of(run: RunData, topic: Topic) -> list[MetricRecord]:
    """Those that some model has a value for."""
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
    formats = _formats(findings.metrics) | {"95% interval": ",.3f", "seconds": ",.1f"}
    baseline = np.flatnonzero(scores["verdict"] == "baseline")
    page.table(columns, formats, keys=3, strong_rows=baseline, whole=False)


def _formats(metrics: Sequence[MetricRecord]) -> dict[str, str]:
    return {metric.name: metric.style for metric in metrics if metric.style}


def topic_table(
    page: Page,
    run: RunData,
    metrics: Sequence[MetricRecord],
    *,
    reference: str = "",
    order: str = "",
    ascending: bool = False,
    extra: dict[str, pd.Series] | None = None,
) -> None:
    """The models that have any of the metrics, under the row of a `reference` strategy."""
    names = [metric.name for metric in metrics]
    rows = run.scores[["model"]].assign(**extra or {}).join(run.scores[names])
    rows = rows[rows[names].notna().any(axis=1)].assign(_strong=run.scores["verdict"] == "baseline")
    if order in rows:
        rows = rows.sort_values(order, ascending=ascending, kind="stable")
    if values := run.record.findings.references.get(reference):
        first = dict.fromkeys(extra or ()) | {"model": reference, "_strong": True} | values
        rows = pd.DataFrame([first, *rows.to_dict("records")], columns=rows.columns, dtype=object)
    strong = np.flatnonzero(rows.pop("_strong"))
    keys = [name for name in ("rank", "model") if name in rows]
    columns = {name: rows[name] for name in (*keys, *rows.columns)}
    page.table(columns, _formats(metrics), keys=len(keys), strong_rows=strong)


def test_table(page: Page, run: RunData) -> None:
    names = run.scores.columns.intersection(["dm_stat", "dm_p", "p_value", "mcs_p", "accuracy_p"])
    rows = run.scores.loc[run.scores[names].notna().any(axis=1), ["model", *names]]
    page.table(rows, dict.fromkeys(names, ".3f") | {"dm_stat": ".2f"})
