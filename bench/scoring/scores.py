"""Joins metrics, tests and statuses into the scores, and ranks the models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.core.errors import InputError, suggestion
from bench.core.settings import Settings
from bench.core.specs.metrics import MetricSpec, Outcome
from bench.core.wording import listed
from bench.registry.plugins import Catalogue
from bench.scoring import breakdowns
from bench.scoring.findings import Findings, MetricRecord, RunMetadata
from bench.scoring.judge import Judge
from bench.scoring.losses import Losses, hits
from bench.scoring.measures import Average, measure, remarks
from bench.scoring.outcomes import Outcomes
from bench.scoring.trading import Trader

ALWAYS_UP, BUY_AND_HOLD = "always up", "buy and hold"
STATUS_COLUMNS = ["model", "status", "detail", "fits", "seconds"]
LEADING_COLUMNS = [
    *["model", "status", "detail", "rank", "verdict", "fits", "seconds", "flag", "direction_rank"],
    *["rel_rmse_low", "rel_rmse_high", "mcs_p", "dm_stat", "dm_p", "p_value"],
]


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pd.DataFrame
    breakdowns: pd.DataFrame
    findings: Findings


def choose_metrics(settings: Settings, catalogue: Catalogue[MetricSpec]) -> list[MetricSpec]:
    """The ranking metric first, then those asked for, or else all."""
    usable = [spec.name for spec in catalogue if spec.name not in LEADING_COLUMNS]
    names = dict.fromkeys([settings.rank_by, *(settings.metrics or usable)])
    for name in names:
        if name in LEADING_COLUMNS:
            raise InputError(f"{name!r} is a column of every board and cannot be a metric.")
    return [catalogue[name] for name in names]


def require_baseline(name: str, statuses: pd.DataFrame) -> None:
    """For forecasts that exist already, to which no model can be added."""
    finished = list(statuses["model"][statuses["status"] == "ok"])
    if name not in finished:
        raise InputError(
            f"There are no forecasts of {name!r} to compare with.{suggestion(name, finished)} "
            f"The models are {listed(finished, 30)}."
        )


class Scorer:
    """Goes through the models one at a time, and keeps only small summaries of each."""

    def __init__(
        self,
        forecasts: pd.DataFrame,
        origins: pd.DataFrame,
        metrics: Sequence[MetricSpec],
        settings: Settings,
        metadata: RunMetadata,
    ) -> None:
        self._metrics, self._settings, self._circumstances = metrics, settings, metadata
        self._outcomes = outcomes = Outcomes(forecasts, origins, settings.baseline)
        self._baselines = sorted(set(outcomes.baselines), reverse=True)
        self._judge = Judge(outcomes, settings.horizon / settings.step, metadata)
        self._trader = Trader(outcomes, settings, metadata.origins_per_year)
        self._breakdowns = breakdowns.Breakdowns(outcomes)
        self._averages: dict[str, dict[str, Average]] = {}
        self._parts: list[pd.DataFrame] = []
        self._references: dict[str, dict[str, float]] = {}

    def score(self, statuses: pd.DataFrame, repeats: pd.DataFrame) -> Scored:
        """A row per model, best first by the first metric. `repeats` holds those of other seeds."""
        for model in self._outcomes.models:
            self._take(model, repeats[repeats["model"] == model])
        tests, warnings = self._judge.verdicts()
        scores = statuses[STATUS_COLUMNS].join(tests.drop(columns="detail"), on="model")
        scores["detail"] = scores["model"].map(tests["detail"]).fillna(scores["detail"])
        for metric in self._metrics:
            values = {model: each[metric.name].value for model, each in self._averages.items()}
            scores[metric.name] = scores["model"].map(values).astype(float)
        names = [metric.name for metric in self._metrics]
        ranked = self._ranked(scores)[LEADING_COLUMNS + names]
        parts = self._parts or [pd.DataFrame(columns=breakdowns.COLUMNS)]
        return Scored(ranked, pd.concat(parts, ignore_index=True), self._findings(warnings))

    def _take(self, model: str, repeats: pd.DataFrame) -> None:
        outcomes = self._outcomes[model]
        self._averages[model] = measure(self._metrics, outcomes, self._trader.follow(outcomes))
        if not self._references:
            self._references = self._measure_references(outcomes)
        losses, right = _losses_and_hits(outcomes)
        self._judge.take(model, outcomes, losses)
        self._parts += self._breakdowns.of(model, losses, right)
        if len(repeats):
            self._parts.append(self._breakdowns.of_seed(model, self._settings.seed, losses, right))
        for seed, rows in repeats.groupby("seed"):
            again = _losses_and_hits(self._outcomes.of(rows))
            self._parts.append(self._breakdowns.of_seed(model, seed, *again))

    def _measure_references(self, outcomes: list[Outcome]) -> dict[str, dict[str, float]]:
        rising = [replace(o, y_hat=np.full_like(o.y, np.inf), p_up=None) for o in outcomes]
        held, references = self._trader.buy_and_hold(), {}
        for name, topic in ((ALWAYS_UP, "direction"), (BUY_AND_HOLD, "money")):
            found = measure([m for m in self._metrics if m.topic == topic], rising, held)
            references[name] = {m: a.value for m, a in found.items() if math.isfinite(a.value)}
        return references

    def _ranked(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Ties share a rank. The order never depends on the order the models were named in."""
        accuracy = next((metric for metric in self._metrics if metric.name == "accuracy"), None)
        keyed = scores.assign(
            rank=self._ranks(scores, self._metrics[0]),
            direction_rank=self._ranks(scores, accuracy),
            _unfinished=scores["status"] != "ok",
            _challenger=~scores["model"].isin(self._baselines),
        )
        return keyed.sort_values(["rank", "_unfinished", "_challenger", "model"], ignore_index=True)

    def _ranks(self, scores: pd.DataFrame, metric: MetricSpec | None) -> pd.Series:
        if metric is None:
            return pd.Series(pd.NA, scores.index, "Int64")
        # A mean over fewer series than the rivals' cannot be compared with theirs.
        covered = scores["model"].map({m: a[metric.name].series for m, a in self._averages.items()})
        values = scores[metric.name].where(covered == covered.max())
        if metric.ideal is not None:
            values = (values - metric.ideal).abs()
        descending = metric.higher_is_better and metric.ideal is None
        return values.rank(method="min", ascending=not descending).astype("Int64")

    def _findings(self, warnings: list[str]) -> Findings:
        settings, chosen = self._settings, self._settings.metrics is not None
        if settings.baseline and [settings.baseline] != self._baselines:
            warnings.append(
                f"The baseline {settings.baseline} has no point forecasts, so the comparison is "
                f"with {' and '.join(self._baselines)}."
            )
        notes = remarks(self._metrics, self._averages)
        origins = self._outcomes.origins
        if light := list(origins.names[self._outcomes.weights < 1]):
            notes.append(
                "These series hardly move in the test period or have few origins, and so count "
                f"less in the scores and verdicts: {listed(light)}."
            )
        return Findings(
            metrics=[
                MetricRecord(
                    name=metric.name,
                    summary=metric.summary,
                    headline=chosen or metric.headline or not place,
                    topic=metric.topic,
                    style=metric.style,
                )
                for place, metric in enumerate(self._metrics)
            ],
            baselines=self._baselines,
            without_errors=self._judge.without_errors,
            risk_free=float(origins.by_date(origins.table["risk_free"].to_numpy()).mean()),
            smallest_edge=self._judge.smallest_edge(),
            references=self._references,
            warnings=[*self._circumstances.warnings, *warnings],
            notes=notes,
        )


def _losses_and_hits(outcomes: list[Outcome]) -> tuple[Losses | None, Floats]:
    return Losses.of(outcomes) if outcomes[0].has("point") else None, hits(outcomes)
