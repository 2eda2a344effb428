"""Joins metrics, tests and statuses into the scores, and ranks the models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.core.errors import InputError, suggestion
from bench.core.settings import Settings
from bench.core.specs.metrics import MetricSpec, Outcome
from bench.core.specs.tasks import TaskSpec
from bench.core.wording import listed
from bench.registry.plugins import Catalogue
from bench.scoring.breakdowns import Breakdowns
from bench.scoring.findings import Findings, MetricRecord, RunMetadata, TaskRecord
from bench.scoring.judge import Judge
from bench.scoring.losses import LOSS_COLUMNS, Losses, hits, loss_table, relation
from bench.scoring.metric_values import MetricValue, measure, remarks
from bench.scoring.outcomes import Outcomes
from bench.scoring.trading import Trader

ALWAYS_UP, BUY_AND_HOLD = "always up", "buy and hold"
STATUS_COLUMNS = ["model", "status", "detail", "fits", "seconds"]
_LEADING_COLUMNS = ["model", "status", "detail", "rank", "verdict", "fits", "seconds", "flag"]
_TEST_COLUMNS = ["mcs_p", "dm_stat", "dm_p", "p_value", "accuracy_verdict", "accuracy_p"]
RESERVED_COLUMNS = [*_LEADING_COLUMNS, "direction_rank", *_TEST_COLUMNS]


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pd.DataFrame
    breakdowns: pd.DataFrame
    losses: pd.DataFrame
    findings: Findings


def choose_metrics(
    settings: Settings, task: TaskSpec, catalogue: Catalogue[MetricSpec]
) -> list[MetricSpec]:
    """The ranking metric and those asked for, or else the task's. Its score is not among them."""
    reserved = [*RESERVED_COLUMNS, f"{task.score}_low", f"{task.score}_high"]
    usual = [m.name for m in catalogue if m.topic in task.topics and m.name not in reserved]
    names = [settings.rank_by or task.score, *(settings.metrics or [*task.metrics, *usual])]
    for name in (task.score, *names):
        if name in reserved:
            raise InputError(f"{name!r} is a column of every board and cannot be a metric.")
    return [catalogue[name] for name in dict.fromkeys(names) if name != task.score]


def require_baseline(name: str, finished: Sequence[str]) -> None:
    """For forecasts that exist already, to which the baseline cannot be added."""
    if name not in finished:
        raise InputError(
            f"There are no forecasts of {name!r} to compare with.{suggestion(name, finished)} "
            f"The models are {listed(finished, 30)}."
        )


class Scorer:
    """Goes through the models one at a time, and keeps only small summaries of each."""

    def __init__(
        self,
        outcomes: Outcomes,
        task: TaskSpec,
        metrics: Sequence[MetricSpec],
        settings: Settings,
        metadata: RunMetadata,
    ) -> None:
        self._outcomes, self._task, self._metrics = outcomes, task, metrics
        self._settings, self._metadata = settings, metadata
        self._defaults = [task.baseline_for(kind) for kind in outcomes.origins.firsts["kind"]]
        names = [baseline.model for baseline in self._defaults]
        if outcomes.can_be_scored(settings.baseline):
            names = [str(settings.baseline)] * len(names)
        outcomes.compare_with(names)
        self._judge = Judge(task, outcomes, settings.horizon / settings.step, metadata)
        self._trader = Trader(outcomes, settings, metadata.origins_per_year)
        self._breakdowns = Breakdowns(outcomes, task.score)
        self._values: dict[str, dict[str, MetricValue]] = {}
        self._parts: list[pd.DataFrame] = []
        self._losses: list[pd.DataFrame] = []
        self._without_loss: list[str] = []

    def score(self, statuses: pd.DataFrame, repeats: pd.DataFrame) -> Scored:
        """A row per model, best first. `repeats` holds the forecasts of the further seeds."""
        for model in self._outcomes.models:
            self._add(model, repeats[repeats["model"] == model])
        tests, warnings = self._judge.verdicts()
        scores = statuses[STATUS_COLUMNS].join(tests.drop(columns="detail"), on="model")
        scores["detail"] = scores["model"].map(tests["detail"]).fillna(scores["detail"])
        for metric in self._metrics:
            values = {model: each[metric.name].value for model, each in self._values.items()}
            scores[metric.name] = scores["model"].map(values).astype(float)

        findings, score = self._findings(warnings), self._task.score
        columns = [*_LEADING_COLUMNS, "direction_rank", f"{score}_low", f"{score}_high"]
        columns += [name for name in _TEST_COLUMNS if name in scores]
        columns += dict.fromkeys([*(metric.name for metric in findings.metrics), score])
        return Scored(
            self._ranked(scores)[columns],
            _joined(self._parts, self._breakdowns.columns),
            _joined(self._losses, LOSS_COLUMNS),
            findings,
        )

    def _add(self, model: str, repeats: pd.DataFrame) -> None:
        outcomes = self._outcomes[model]
        values = measure(self._metrics, outcomes, self._trader.follow(outcomes))
        losses, right = self._losses_of(outcomes), hits(outcomes)
        self._values[model] = values | {self._task.score: _coverage(losses)}
        self._judge.add(model, outcomes, losses)
        if losses:
            self._losses.append(loss_table(model, losses))
        elif not outcomes[0].has(self._task.needs):
            self._without_loss.append(model)
        self._parts += self._breakdowns.of(model, losses, right)
        if len(repeats):
            self._parts.append(self._breakdowns.of_seed(model, self._settings.seed, losses, right))
        for seed, rows in repeats.groupby("seed"):
            again = self._outcomes.of(rows)
            self._parts.append(
                self._breakdowns.of_seed(model, seed, self._losses_of(again), hits(again))
            )

    def _losses_of(self, outcomes: Sequence[Outcome]) -> Losses | None:
        task = self._task
        if outcomes[0].baseline and outcomes[0].has(task.needs):
            return Losses.of(task.loss, task.comparison, outcomes, self._outcomes.origins)
        return None

    def _references(self) -> dict[str, dict[str, float]]:
        outcomes = self._outcomes[self._outcomes.models[0]]
        rising = [replace(o, y_hat=np.full_like(o.y, np.inf), p_up=None) for o in outcomes]
        held, references = self._trader.buy_and_hold(), {}
        for name, topic in ((ALWAYS_UP, "direction"), (BUY_AND_HOLD, "money")):
            found = measure([m for m in self._metrics if m.topic == topic], rising, held)
            references[name] = {m: a.value for m, a in found.items() if math.isfinite(a.value)}
        return references

    def _ranked(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Ties share a rank. The order never depends on the order the models were named in."""
        keyed = scores.assign(
            rank=self._ranks(scores, self._settings.rank_by or self._task.score),
            direction_rank=self._ranks(scores, "accuracy"),
            _unfinished=scores["status"] != "ok",
            _challenger=~scores["model"].isin(self._outcomes.baselines),
        )
        return keyed.sort_values(["rank", "_unfinished", "_challenger", "model"], ignore_index=True)

    def _ranks(self, scores: pd.DataFrame, name: str) -> pd.Series:
        if name not in scores:
            return pd.Series(pd.NA, scores.index, "Int64")
        # A mean over fewer series than the other models' cannot be compared with theirs.
        covered = scores["model"].map({m: each[name].series for m, each in self._values.items()})
        values = scores[name].where(covered == covered.max())
        if metric := next((metric for metric in self._metrics if metric.name == name), None):
            if metric.ideal is not None:
                values = (values - metric.ideal).abs()
            elif metric.higher_is_better:
                values = -values
        return values.rank(method="min").astype("Int64")

    def _metric_records(self) -> list[MetricRecord]:
        """In the order of the board's columns."""
        task, settings = self._task, self._settings
        summary = f"The model's {task.mean_name} {relation(task.comparison)} the baseline's."
        summary = f"{summary} {task.loss_note}".strip()
        records = {task.score: MetricRecord(name=task.score, summary=summary, headline=True)}
        records |= {m.name: MetricRecord.model_validate(vars(m)) for m in self._metrics}
        shown = [settings.rank_by or task.score, *(settings.metrics or [task.score, *task.metrics])]
        for name in shown:
            records[name].headline = True
        return [records[name] for name in dict.fromkeys([*shown, *(m.name for m in self._metrics)])]

    def _findings(self, warnings: list[str]) -> Findings:
        outcomes, wanted, metrics = self._outcomes, self._settings.baseline, self._metric_records()
        baselines = sorted(set(outcomes.baselines), reverse=True)
        used = [each for each in dict.fromkeys(self._defaults) if each.model in baselines]
        if wanted and [wanted] != baselines:
            warnings.append(
                f"The baseline {wanted} has no forecasts that this task can score, so the "
                f"comparison is with {listed(baselines)}."
            )
        title = used[0].title if used else baselines[0]
        notes = remarks(metrics, self._values)
        origins = outcomes.origins
        if light := list(origins.names[outcomes.weights < 1]):
            notes.append(
                "These series hardly move in the test period or have few origins, and so count "
                f"less in the scores and verdicts: {listed(light)}."
            )
        return Findings(
            task=TaskRecord.model_validate(vars(self._task)),
            metrics=metrics,
            baselines=baselines,
            default_baselines=sorted({each.model for each in self._defaults}, reverse=True),
            baseline_title=title if len(baselines) == 1 else "the baseline",
            baseline_reason=" ".join(each.reason for each in used if each.reason),
            without_loss=self._without_loss,
            risk_free=float(origins.by_date(origins.table["risk_free"].to_numpy()).mean()),
            smallest_edge=self._judge.smallest_edge(),
            references=self._references(),
            warnings=[*self._metadata.warnings, *warnings],
            notes=notes,
        )


def _coverage(losses: Losses | None) -> MetricValue:
    """The series on which the task's score is defined, and those on which it is not."""
    if losses is None:
        return MetricValue()
    is_defined = np.bincount(losses.series, losses.is_scored) > 0
    undefined = losses.origins.names[np.flatnonzero(~is_defined & (losses.weights > 0))]
    return MetricValue(series=int(is_defined.sum()), undefined=tuple(undefined))


def _joined(tables: Sequence[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)
