"""The board's tables of scores."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from bench.core.specs.metrics import Topic
from bench.reports.leaderboard.sentences import is_baseline, shown_verdicts
from bench.reports.page import Page
from bench.runs.run import RunData
from bench.scoring.findings import MetricRecord


def metrics_of(run: RunData, topic: Topic) -> list[MetricRecord]:
    """Those that some model has a value for."""
    metrics = run.record.findings.metrics
    return [m for m in metrics if m.topic == topic and run.scores[m.name].notna().any()]


def main_table(page: Page, run: RunData) -> None:
    scores, metrics = run.scores, run.record.findings.metrics
    finished = scores["status"] == "ok"
    columns: dict[str, Any] = {
        "rank": _ranks(scores["rank"]),
        "model": scores["model"],
        "verdict": shown_verdicts(run),
    }
    for place, metric in enumerate(metrics):
        values = scores[metric.name]
        if metric.headline and (not place or run.settings.metrics or values.notna().any()):
            columns[metric.name] = values.astype(object).where(finished, None)
            if metric.name == "rel_rmse" and scores["rel_rmse_low"].notna().any():
                columns["95% interval"] = map(
                    _interval, scores["rel_rmse_low"], scores["rel_rmse_high"]
                )
    if run.record.metadata.checked:
        columns |= {"fits": scores["fits"], "seconds": scores["seconds"]}
    formats = _formats(metrics) | {"seconds": ",.1f"}
    page.table(columns, formats, keys=3, strong_rows=_places(is_baseline(run)), whole=False)


def _interval(low: float, high: float) -> str:
    if pd.isna(low):
        return ""
    return f"{low:.3f} to {high:.3f}" if high < 10 else f"{low:.3g} to {high:.3g}"


def _ranks(ranks: pd.Series) -> list[int | None]:
    return [None if pd.isna(rank) else int(rank) for rank in ranks]


def _places(marked: Sequence[bool]) -> list[int]:
    return [place for place, is_marked in enumerate(marked) if is_marked]


def _formats(metrics: Sequence[MetricRecord]) -> dict[str, str]:
    return {metric.name: metric.style for metric in metrics if metric.style}


def topic_table(
    page: Page,
    run: RunData,
    metrics: Sequence[MetricRecord],
    *,
    reference: str | None = None,
    order: tuple[str, bool] | None = None,
    extra: dict[str, pd.Series] | None = None,
) -> None:
    """The models that have any of the metrics, under a reference's row.

    `order` is a column and whether it ascends.
    """
    names = [metric.name for metric in metrics]
    rows = run.scores[["model"]].assign(**extra or {}).join(run.scores[names])
    rows = rows[rows[names].notna().any(axis=1)].assign(_strong=is_baseline(run))
    if order and order[0] in rows:
        rows = rows.sort_values(order[0], ascending=order[1], kind="stable")
    if values := run.record.findings.references.get(reference or ""):
        row = {"model": reference, "_strong": True} | {n: values[n] for n in names if n in values}
        rows = pd.DataFrame([row, *rows.to_dict("records")], columns=rows.columns)
    strong = _places(rows.pop("_strong"))
    columns: dict[str, Any] = dict(rows.items())
    if "rank" in columns:
        columns = {"rank": _ranks(columns.pop("rank")), **columns}
    page.table(columns, _formats(metrics), keys=1 + ("rank" in columns), strong_rows=strong)


def test_table(page: Page, run: RunData) -> None:
    names = ["dm_stat", "dm_p", "p_value", "mcs_p"]
    rows = run.scores.loc[run.scores[names].notna().any(axis=1), ["model", *names]]
    page.table(rows, dict.fromkeys(names, ".3f") | {"dm_stat": ".2f"})
