"""What a board says, as plain text. The terminal and the markdown only lay it out."""

import math
from dataclasses import dataclass

import pandas as pd

from bench.contract import date_text
from bench.models.lineup import BASELINE
from bench.runs.run import Run
from bench.scoring.verdict import LEVEL
from bench.wording import counted, listed, printable

UNDEFINED = "n/a"


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[str]
    numeric: bool = True
    metric: bool = False


@dataclass(frozen=True)
class Board:
    title: str
    verdict: str
    facts: list[tuple[str, str]]
    main: list[Column]
    further: list[Column]  # the metrics that the main table leaves out; empty if there are none
    problems: list[tuple[str, str]]  # status and detail
    notes: list[str]
    glossary: list[tuple[str, str]]


def describe(run: Run) -> Board:
    scores, metrics = run.scores, run.record.scoring.metrics
    finished = scores["status"] == "ok"
    models = Column("model", _printable(scores["model"]), numeric=False)
    verdicts = scores["verdict"].fillna(UNDEFINED).mask(scores["model"] == BASELINE, "baseline")

    def metric_column(name: str) -> Column:
        cells = [n if ok else "" for n, ok in zip(_numbers(scores[name]), finished, strict=True)]
        return Column(name, cells, metric=True)

    further = [metric_column(metric.name) for metric in metrics if not metric.headline]
    unfinished = scores[~finished]
    return Board(
        title=printable(f"{run.record.data.name}, horizon {run.settings.horizon}"),
        verdict=printable(_verdict(run)),
        facts=[(topic, printable(text)) for topic, text in _facts(run)],
        main=[
            Column("rank", ["" if pd.isna(rank) else str(rank) for rank in scores["rank"]]),
            models,
            Column("vs naive", list(verdicts.where(finished, scores["status"])), numeric=False),
            *(metric_column(metric.name) for metric in metrics if metric.headline),
            Column("fits", [f"{fits:,}" for fits in scores["fits"]]),
            Column("seconds", [f"{seconds:,.1f}" for seconds in scores["seconds"]]),
        ],
        further=[models, *further] if further else [],
        problems=list(zip(unfinished["status"], _printable(unfinished["detail"]), strict=True)),
        notes=[printable(note) for note in _notes(run)],
        glossary=[(metric.name, printable(metric.summary)) for metric in metrics if metric.summary],
    )


def _printable(texts: pd.Series) -> list[str]:
    return [printable(text) for text in texts]


def _numbers(values: pd.Series) -> list[str]:
    """A column with one count of decimals: about five digits for its typical value."""
    sizes = values.abs().pipe(lambda size: size[(size > 0) & (size < math.inf)])
    typical = float(sizes.median()) if len(sizes) else 1.0
    magnitude = math.floor(math.log10(typical))
    decimals = 4 if -2 <= magnitude <= 0 else max(0, 3 - magnitude)

    def text(value: float) -> str:
        if math.isnan(value):
            return UNDEFINED
        return f"{value:.3e}" if decimals > 8 or abs(value) >= 1e9 else f"{value:,.{decimals}f}"

    return [text(value) for value in values]


def _verdict(run: Run) -> str:
    scores = run.scores
    judged = scores[scores["verdict"].notna() & (scores["model"] != BASELINE)]
    if judged.empty:
        return "No model could be compared with the random walk."
    if judged["p_value"].isna().all():
        return "There is too little test data to tell any model from the random walk."
    better = list(judged.loc[judged["verdict"] == "better", "model"])
    worse = int((judged["verdict"] == "worse").sum())
    if better:
        opening = f"{listed(better)} {'beats' if len(better) == 1 else 'beat'} the random walk"
    else:
        opening = "No model beats the random walk"
    return f"{opening}{f'; {worse} of {len(judged)} did worse' if worse else ''}."


def _facts(run: Run) -> list[tuple[str, str]]:
    data, settings, cutoffs = run.record.data, run.settings, run.origins["cutoff"]
    kinds = listed(sorted(run.origins["kind"].unique()))
    series = f"{data.series:,} series, " if data.series > 1 else ""
    step = f", {settings.step} rows apart," if settings.step > 1 else ""
    if settings.refit == "never":
        fits = "Fitted once"
    else:
        fits = (
            "Refitted at every origin"
            if settings.refit == 1
            else f"Refitted every {settings.refit:,} origins"
        )
    window = f"the last {settings.window:,} rows" if settings.window else "all earlier rows"
    return [
        (
            "Data",
            f"{data.target} ({kinds}), {data.first_date} to {data.last_date}: "
            f"{series}{counted(data.rows, 'row')}, {data.frequency}.",
        ),
        (
            "Test",
            f"{counted(cutoffs.nunique(), 'origin')}{step} with cutoffs from "
            f"{date_text(cutoffs.min())} to {date_text(cutoffs.max())}.",
        ),
        ("Fits", f"{fits} on {window}; season {settings.season}, seed {settings.seed}."),
        (
            "Rank",
            f"By {settings.rank_by}. A model is better or worse only if its squared errors "
            f"differ from naive's at the {LEVEL:.0%} level, allowing for the number of models.",
        ),
    ]


def _notes(run: Run) -> list[str]:
    notes = [*run.record.notes, *run.record.scoring.notes]
    if (run.origins["kind"] == "stationary").any():
        notes.append(
            "This data is stationary, so beating the random walk shows little: "
            "its own mean does that. Compare with window_mean too."
        )
    return notes
