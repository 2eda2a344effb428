"""Joins metrics, tests and statuses into the scores, and ranks the models."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bench.contract import Floats
from bench.errors import InputError, suggestion
from bench.registry import Catalogue
from bench.scoring import breakdowns
from bench.scoring.credibility import incredible_edge
from bench.scoring.findings import Circumstances, Findings, MetricRecord
from bench.scoring.losses import Losses, hits
from bench.scoring.measures import Average, measure, remarks
from bench.scoring.outcomes import Origins, Outcomes
from bench.scoring.resampling import Resampler
from bench.scoring.trading import Trader, tradable
from bench.scoring.verdict import (
    LEVEL,
    baseline_losses,
    degrees_of_freedom,
    loss_differences,
    noisiness,
    smallest_edge,
    verdicts,
)
from bench.settings import Settings
from bench.specs.metrics import MetricSpec, Outcome
from bench.wording import listed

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
        circumstances: Circumstances,
    ) -> None:
        self._metrics, self._settings, self._circumstances = metrics, settings, circumstances
        self._origins = Origins(origins)
        self._outcomes = Outcomes(forecasts, self._origins, settings.baseline)
        self._first_target = forecasts["ds"].min()
        self._overlap = settings.horizon / settings.step * self._origins.spacing
        self._testable = degrees_of_freedom(len(self._origins.dates), self._overlap) > 0
        self._baselines = sorted(set(self._outcomes.baselines), reverse=True)
        self._trader = Trader(self._origins, settings, circumstances.origins_per_year)
        self._resampler = Resampler(self._origins, self._overlap)
        self._breakdowns = breakdowns.Breakdowns(self._origins, settings.horizon)
        self._averages: dict[str, dict[str, Average]] = {}
        self._differences: dict[str, Floats] = {}
        self._baseline_losses: Floats = np.empty(0)
        self._intervals: dict[str, tuple[float, float]] = {}
        self._ratios: dict[str, float] = {}
        self._noise: list[float] = []
        self._too_good: dict[str, str] = {}
        self._parts: list[pd.DataFrame] = []
        self._references: dict[str, dict[str, float]] = {}

    def score(self, statuses: pd.DataFrame, repeats: pd.DataFrame) -> Scored:
        """A row per model, best first by the first metric. `repeats` holds those of other seeds."""
        for model in self._outcomes.models:
            self._take(model, repeats[repeats["model"] == model])
        scores = statuses[STATUS_COLUMNS].join(self._tests(), on="model")
        for metric in self._metrics:
            values = {model: each[metric.name].value for model, each in self._averages.items()}
            scores[metric.name] = scores["model"].map(values).astype(float)
        warnings = [*self._withhold_split_verdicts(scores), *self._flag(scores)]
        names = [metric.name for metric in self._metrics]
        ranked = self._ranked(scores)[LEADING_COLUMNS + names]
        parts = self._parts or [pd.DataFrame(columns=breakdowns.COLUMNS)]
        return Scored(ranked, pd.concat(parts, ignore_index=True), self._findings(warnings))

    def _take(self, model: str, repeats: pd.DataFrame) -> None:
        outcomes, origins = self._outcomes[model], self._origins
        traded = tradable(outcomes, origins)
        has_calls = all(each.has("direction") for each in outcomes)
        portfolio = self._trader.follow(outcomes) if has_calls and traded.all() else None
        self._averages[model] = measure(self._metrics, outcomes, portfolio)
        if not self._references:
            self._references = self._measure_references(outcomes)
        if traded.any() and (edge := incredible_edge(outcomes, origins, traded, self._overlap)):
            self._too_good[model] = edge
        losses, right = _losses_and_hits(outcomes)
        self._parts += self._breakdowns.of(model, losses, right)
        if len(repeats):
            self._parts.append(self._breakdowns.of_seed(model, self._settings.seed, losses, right))
        for seed, rows in repeats.groupby("seed"):
            again = _losses_and_hits(self._outcomes.of(rows))
            self._parts.append(self._breakdowns.of_seed(model, seed, *again))
        if losses:
            self._differences[model] = loss_differences(losses, origins)
            self._baseline_losses = baseline_losses(losses, origins)
            if self._testable and [model] != self._baselines:
                self._intervals[model] = self._resampler.interval(losses)
                self._ratios[model] = losses.relative_rmse(origins.series)
                self._noise.append(noisiness(outcomes, origins, self._overlap))

    def _measure_references(self, outcomes: list[Outcome]) -> dict[str, dict[str, float]]:
        rising = [replace(o, y_hat=np.full_like(o.y, np.inf), p_up=None) for o in outcomes]
        can_trade = tradable(outcomes, self._origins).all()
        held = self._trader.buy_and_hold(outcomes) if can_trade else None
        references = {}
        for name, topic in ((ALWAYS_UP, "direction"), (BUY_AND_HOLD, "money")):
            found = measure([m for m in self._metrics if m.topic == topic], rising, held)
            references[name] = {m: a.value for m, a in found.items() if math.isfinite(a.value)}
        return references

    def _tests(self) -> pd.DataFrame:
        differences, baseline = self._differences, self._baseline_losses
        challengers = {m: each for m, each in differences.items() if [m] != self._baselines}
        tests = verdicts(challengers, self._overlap, baseline).reindex(list(differences))
        tests["verdict"] = tests["verdict"].where(tests["verdict"].notna(), "same")
        bounds = [self._intervals.get(model, (np.nan, np.nan)) for model in tests.index]
        tests[["rel_rmse_low", "rel_rmse_high"]] = np.reshape(bounds, (-1, 2))
        is_tested = tests["p_value"].notna().any()
        tests["mcs_p"] = (
            self._resampler.confidence_set(differences, baseline) if is_tested else np.nan
        )
        return tests

    def _withhold_split_verdicts(self, scores: pd.DataFrame) -> list[str]:
        """The test weighs dates alike and `rel_rmse` series. A verdict needs both on one side."""
        sides = np.sign(scores["model"].map(self._ratios) - 1) * np.sign(scores["dm_stat"])
        split = (scores["p_value"] < LEVEL) & (sides < 0)
        if not split.any():
            return []
        scores.loc[split, ["verdict", "p_value"]] = "same", 1.0
        return [
            f"No verdict for {listed(list(scores['model'][split]))}: the mean over dates and the "
            "mean over series disagree on who leads. See the results by series."
        ]

    def _flag(self, scores: pd.DataFrame) -> list[str]:
        """Marks the results that cannot be taken at face value, and says why."""
        flags = dict.fromkeys(self._too_good, "too good")
        warnings = [
            f"{model} is too good to be credible on a traded price: {edge}. "
            "Look for look-ahead, stale prices or errors in the data."
            for model, edge in self._too_good.items()
        ]
        for model, until in self._circumstances.pretrained_until.items():
            if model in self._averages and until >= self._first_target.date():
                flags[model] = "pretrained"
                was_better = (scores["model"] == model) & (scores["verdict"] == "better")
                scores.loc[was_better, "verdict"] = "same"
                warnings.append(
                    f"{model} was pretrained on data up to {until} and may have seen the test "
                    f"period, so it {'is not' if was_better.any() else 'cannot be'} called better."
                )
        scores["flag"] = scores["model"].map(flags).astype(object)
        return warnings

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
            smallest_edge=smallest_edge(self._noise, len(self._origins.dates), self._overlap),
            references=self._references,
            warnings=[*self._circumstances.warnings, *warnings],
            notes=remarks(self._metrics, self._averages),
        )


def _losses_and_hits(outcomes: list[Outcome]) -> tuple[Losses | None, Floats]:
    return Losses.of(outcomes) if outcomes[0].has("point") else None, hits(outcomes)
