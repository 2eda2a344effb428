"""Joins metrics, tests and statuses into the scores, and ranks the models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.core.errors import InputError, suggestion
from bench.core.settings import Settings
from bench.core.specs.metrics import MetricSpec, Outcome, Portfolio
from bench.core.specs.tasks import TaskSpec
from bench.core.wording import listed
from bench.registry.plugins import Catalogue
from bench.scoring.breakdowns import Breakdowns
from bench.scoring.findings import Findings, MetricRecord, RunMetadata, TaskRecord
from bench.scoring.judge import Judge
from bench.scoring.losses import LOSS_COLUMNS, Losses, hits, relation
from bench.scoring.metric_values import MetricValue, Values, measure, remarks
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
    """The ranking metric plus the requested ones, or by default the task's.

    The task's own score is left out, since it is computed from the losses.
    """
    reserved = [*RESERVED_COLUMNS, f"{task.score}_low", f"{task.score}_high"]
    usual = [m.name for m in catalogue if m.topic in task.topics and m.name not in reserved]
    names = [settings.rank_by or task.score, *(settings.metrics or [*task.metrics, *usual])]
    for name in (task.score, *names):
        if name in reserved:
            raise InputError(f"{name!r} is a column of every board and cannot be a metric.")
    return [catalogue[name] for name in dict.fromkeys(names) if name != task.score]


def require_baseline(name: str, finished: Sequence[str]) -> None:
    """Refuses a baseline that has no forecasts, for commands that cannot fit a model."""
    if name not in finished:
        raise InputError(
            f"There are no forecasts of {name!r} to compare with.{suggestion(name, finished)} "
            f"The models are {listed(finished, 30)}."
        )


@dataclass(frozen=True, eq=False)
class Scorer:
    """Goes through the models one at a time, and keeps only small summaries of each."""

    outcomes: Outcomes
    task: TaskSpec
    metrics: Sequence[MetricSpec]
    settings: Settings
    metadata: RunMetadata

    @np.errstate(all="ignore")  # throughout scoring, what is undefined is NaN without a warning
    def score(self, statuses: pd.DataFrame, repeats: pd.DataFrame) -> Scored:
        """A row per model, best first. `repeats` holds the forecasts of the further seeds."""
        outcomes, task, settings = self.outcomes, self.task, self.settings
        names = [task.baseline_for(kind).model for kind in outcomes.origins.firsts["kind"]]
        if outcomes.can_be_scored(settings.baseline):
            names = [str(settings.baseline)] * len(names)
        outcomes.compare_with(names)
        judge = Judge(task, outcomes, settings.horizon / settings.step, self.metadata)
        trader = Trader(outcomes, settings, self.metadata.origins_per_year)
        breakdowns, values, by_date = Breakdowns(outcomes), {}, []
        by_part: list[tuple[object, ...]] = []
        for model in outcomes.models:
            own, further = outcomes[model], repeats[repeats["model"] == model]
            losses, right = self._losses(own), hits(own)
            judge.add(model, own, losses)
            values[model] = measure(self.metrics, own, trader.follow(own))
            values[model][task.score] = _coverage(losses)
            if losses:
                by_date.append(losses.table(model))
            by_part += breakdowns.rows(model, losses, right)
            if len(further):
                by_part += breakdowns.rows(model, losses, right, settings.seed)
            for seed, rows in further.groupby("seed"):
                again = outcomes.of(rows)
                by_part += breakdowns.rows(model, self._losses(again), hits(again), seed)

        tests, warnings, edge = judge.conclude()
        findings = self._findings(values, warnings, edge, trader.buy_and_hold())
        return Scored(
            self._table(statuses, tests, values, findings.metrics),
            pd.DataFrame(by_part, columns=["by", "part", "model", task.score, "accuracy"]),
            pd.concat(by_date or [pd.DataFrame(columns=LOSS_COLUMNS)], ignore_index=True),
            findings,
        )

    def _losses(self, outcomes: Sequence[Outcome]) -> Losses | None:
        if outcomes[0].baseline and outcomes[0].has(self.task.needs):
            return Losses(self.task.loss, self.task.comparison, outcomes, self.outcomes.origins)
        return None

    def _table(
        self, statuses: pd.DataFrame, tests: pd.DataFrame, values: Values, shown: list[MetricRecord]
    ) -> pd.DataFrame:
        """Ties share a rank. The order never depends on the order the models were named in."""
        scores = statuses[STATUS_COLUMNS].join(tests.drop(columns="detail"), on="model")
        models, score = scores["model"], self.task.score
        scores["detail"] = models.map(tests["detail"]).fillna(scores["detail"])
        for name in (metric.name for metric in self.metrics):
            scores[name] = models.map({m: v[name].value for m, v in values.items()}).astype(float)
        scores["rank"] = self._ranks(scores, values, self.settings.rank_by or score)
        scores["direction_rank"] = self._ranks(scores, values, "accuracy")
        scores["_unfinished"] = scores["status"] != "ok"
        scores["_challenger"] = ~models.isin(self.outcomes.baselines)
        columns = [*_LEADING_COLUMNS, "direction_rank", f"{score}_low", f"{score}_high"]
        columns += [name for name in _TEST_COLUMNS if name in scores]
        columns += dict.fromkeys([*(metric.name for metric in shown), score])
        order = ["rank", "_unfinished", "_challenger", "model"]
        return scores.sort_values(order, ignore_index=True)[columns]

    def _ranks(self, scores: pd.DataFrame, values: Values, name: str) -> pd.Series:
        if name not in scores:
            return pd.Series(pd.NA, scores.index, "Int64")
        # A model whose mean covers fewer series than the others' is not comparable: it has no rank.
        covered = scores["model"].map({model: each[name].series for model, each in values.items()})
        keys = scores[name].where(covered == covered.max())
        if metric := next((metric for metric in self.metrics if metric.name == name), None):
            if metric.ideal is not None:
                keys = (keys - metric.ideal).abs()
            elif metric.higher_is_better:
                keys = -keys
        return keys.rank(method="min").astype("Int64")

    def _findings(
        self, values: Values, warnings: list[str], edge: float | None, held: Portfolio | None
    ) -> Findings:
        outcomes, wanted, metrics = self.outcomes, self.settings.baseline, self._metric_records()
        origins, baselines = outcomes.origins, sorted(set(outcomes.baselines), reverse=True)
        defaults = dict.fromkeys(map(self.task.baseline_for, origins.firsts["kind"]))
        used = [each for each in defaults if each.model in baselines]
        if wanted and [wanted] != baselines:
            warnings.append(
                f"The baseline {wanted} has no forecasts that this task can score, so the "
                f"comparison is with {listed(baselines)}."
            )
        title = used[0].title if used else baselines[0]
        notes = remarks(metrics, values)
        if light := list(origins.names[outcomes.weights < 1]):
            notes.append(
                "These series hardly move in the test period or have few origins, and so count "
                f"less in the scores and verdicts: {listed(light)}."
            )
        unscored = [model for model, each in values.items() if not each[self.task.score].series]
        return Findings(
            task=TaskRecord.model_validate(vars(self.task)),
            metrics=metrics,
            baselines=baselines,
            default_baselines=sorted({each.model for each in defaults}, reverse=True),
            baseline_title=title if len(baselines) == 1 else "the baseline",
            baseline_reason=" ".join(each.reason for each in used if each.reason),
            without_loss=[model for model in unscored if not outcomes.can_be_scored(model)],
            risk_free=float(origins.by_date(origins.table["risk_free"].to_numpy()).mean()),
            smallest_edge=edge,
            references=self._references(held),
            warnings=[*self.metadata.warnings, *warnings],
            notes=notes,
        )

    def _metric_records(self) -> list[MetricRecord]:
        """Describes each metric, in the order of the board's columns."""
        task, settings = self.task, self.settings
        summary = f"The model's {task.mean_name} {relation(task.comparison)} the baseline's."
        summary = f"{summary} {task.loss_note}".strip()
        records = {task.score: MetricRecord(name=task.score, summary=summary, headline=True)}
        records |= {m.name: MetricRecord.model_validate(vars(m)) for m in self.metrics}
        shown = [settings.rank_by or task.score, *(settings.metrics or [task.score, *task.metrics])]
        for name in shown:
            records[name].headline = True
        return [records[name] for name in dict.fromkeys([*shown, *(m.name for m in self.metrics)])]

    def _references(self, held: Portfolio | None) -> dict[str, dict[str, float]]:
        outcomes, references = self.outcomes[self.outcomes.models[0]], {}
        rising = [replace(o, y_hat=np.full_like(o.y, np.inf), p_up=None) for o in outcomes]
        for name, topic in ((ALWAYS_UP, "direction"), (BUY_AND_HOLD, "money")):
            found = measure([m for m in self.metrics if m.topic == topic], rising, held)
            references[name] = {m: a.value for m, a in found.items() if np.isfinite(a.value)}
        return references


def _coverage(losses: Losses | None) -> MetricValue:
    """The series on which the task's score is defined, and those on which it is not."""
    if losses is None:
        return MetricValue()
    is_defined = np.bincount(losses.series, losses.is_scored) > 0
    undefined = losses.origins.names[np.flatnonzero(~is_defined & (losses.weights > 0))]
    return MetricValue(series=int(is_defined.sum()), undefined=tuple(undefined))
