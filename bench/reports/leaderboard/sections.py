"""Puts a board together. Only drawing its figures needs the forecasts."""

import json
from collections import Counter
from typing import Any

import pandas as pd

from bench.core.settings import DEFAULT_TASK
from bench.core.wording import counted, listed
from bench.reports.leaderboard import sentences
from bench.reports.leaderboard.figures import add_figures
from bench.reports.leaderboard.tables import add_breakdowns, main_table, metrics_of, topic_table
from bench.reports.page import Page
from bench.runs.run_data import RunData

_MOST_CHOICES = 40


def board_page(run: RunData, details: bool) -> Page:
    task = "" if run.settings.task == DEFAULT_TASK else f", task {run.settings.task}"
    page = Page(f"{run.record.data.name}{task}, horizon {run.settings.horizon}")
    page.text(sentences.verdict(run), strong=True)
    page.items(("Warning", text) for text in sentences.warnings(run))
    main_table(page, run)
    problems = sentences.problems(run)
    notes = [("Note", note) for note in (*run.record.notes, *run.record.findings.notes)]
    if not details:
        page.items([*sentences.facts(run), *problems, *notes])
        return page
    page.items([*sentences.facts(run), *notes])
    add_figures(page, run)
    for add in (_direction, _intervals, _trading, _errors, add_breakdowns, _choices):
        add(page, run)
    if problems:
        page.heading("Not ranked")
        page.items(problems)
    page.heading("Definitions")
    page.items((m.name, m.summary) for m in run.record.findings.metrics if m.summary)
    page.heading("Reproduce")
    page.text("Run this command, with the path of this folder in place of DIR:")
    is_ours = run.record.metadata.checked
    page.code("bench run --study DIR/study.toml" if is_ours else "bench report DIR")
    versions = ", ".join(f"{name} {number}" for name, number in run.record.versions.items())
    page.text(f"Made with {versions}. Data fingerprint {run.record.data.fingerprint[:16]}.")
    return page


def board_json(run: RunData) -> str:
    """The board as JSON, for scripts. An undefined number is null."""

    def rows(table: pd.DataFrame) -> Any:
        return json.loads(table.to_json(orient="records", double_precision=15))

    record = run.record.model_dump(mode="json")
    board = {
        "verdict": sentences.verdict(run),
        "warnings": sentences.warnings(run),
        "notes": [*run.record.notes, *run.record.findings.notes],
        "scores": rows(run.scores),
        "breakdowns": rows(run.breakdowns),
        **{key: record["findings"][key] for key in ("baselines", "smallest_edge", "references")},
        "data": record["data"],
        "test": record["test"],
        "settings": run.settings.model_dump(mode="json", exclude_none=True),
        "folder": run.folder and str(run.folder),
    }
    return json.dumps(board, indent=2)


def _direction(page: Page, run: RunData) -> None:
    if metrics := [m for m in metrics_of(run, "direction") if m.name != "always_up"]:
        page.heading("Direction")
        up = "above the value at the cutoff"
        if "stationary" in run.record.test.kinds:
            up += ", or above zero for a stationary series with both signs, such as returns"
        page.text(
            f"Up means {up}. Rows where nothing moved are left out, and a forecast of no change "
            "counts as half right. A model with a chance of a rise (p_up) predicts a rise where "
            "that is above 50%."
        )
        extra = {"rank": run.scores["direction_rank"]}
        if "accuracy_verdict" in run.scores:
            page.text(
                "The verdict here is on the accuracy, against always predicting the direction "
                "that was commoner in the test period."
            )
            extra["verdict"] = run.scores["accuracy_verdict"].fillna("")
        topic_table(page, run, metrics, "accuracy", **extra)


def _intervals(page: Page, run: RunData) -> None:
    if metrics := metrics_of(run, "bands"):
        page.heading("Prediction intervals")
        page.text("A model that gives no intervals gets them from its errors up to each cutoff.")
        is_own = run.scores["model"].isin(run.record.metadata.own_intervals)
        source = {"intervals from": is_own.map({True: "the model", False: "its errors"})}
        topic_table(page, run, metrics, "rel_pinball", **source)


def _trading(page: Page, run: RunData) -> None:
    metrics = metrics_of(run, "money")
    if metrics:
        page.heading("Trading")
        page.text(sentences.trading_rule(run))
    for prefix, title in (("", "Traded at the cutoff's close"), ("late_", "Traded one row later")):
        if shown := [m for m in metrics if m.name.startswith("late_") == bool(prefix)]:
            page.heading(title, 3)
            topic_table(page, run, shown, f"{prefix}sharpe")


def _errors(page: Page, run: RunData) -> None:
    if metrics := [metric for metric in metrics_of(run, "errors") if not metric.headline]:
        page.heading("Further error measures")
        topic_table(page, run, metrics)
    if run.scores["p_value"].notna().any():
        page.heading("Tests")
        page.text(
            "dm_stat and dm_p are Diebold and Mariano's test against the baseline, and a negative "
            "dm_stat favours the model. p_value decides the verdict: it also allows for "
            "persistent losses and the number of models. A model with mcs_p below 0.05 is not "
            "among the best."
        )
        tests = run.scores.filter(["mcs_p", "dm_stat", "dm_p", "p_value", "accuracy_p"])
        rows = run.scores[["model"]].join(tests.dropna(how="all"), how="inner")
        page.table(rows, dict.fromkeys(tests, ".3f") | {"dm_stat": ".2f"})


def _choices(page: Page, run: RunData) -> None:
    rows = []
    for (model, name), values in run.choices.groupby(["model", "name"], sort=False)["value"]:
        counts = [f"{value} ({counted(n, 'fit')})" for value, n in Counter(values).most_common()]
        rows.append((model, name, listed(counts, 3)))
    if rows:
        page.heading("What the fits chose")
        page.text("These are the commonest values. choices.csv has those of every fit.")
        table = pd.DataFrame(rows, columns=["model", "choice", "values"])
        page.table(table.head(_MOST_CHOICES), keys=2)
