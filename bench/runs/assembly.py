"""Turns forecasts into a scored run, whether bench made them or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from bench.backtest.evaluated import EvaluatedSeries, longest_frequency, origin_table
from bench.backtest.forecast_table import adapted, forecast_table
from bench.backtest.results import Problem
from bench.core.contract import Forecast
from bench.core.errors import InputError
from bench.core.settings import Settings
from bench.core.specs.metrics import MetricSpec
from bench.core.specs.tasks import TaskSpec
from bench.data.dataset import Dataset
from bench.data.frequency import Frequency
from bench.data.issues import jump_warnings
from bench.data.risk_free import RiskFree, load_risk_free
from bench.registry.plugins import Registry
from bench.runs.run_data import RunData, make_record
from bench.scoring.findings import RunMetadata
from bench.scoring.outcomes import Origins, Outcomes
from bench.scoring.scores import STATUS_COLUMNS, Scorer, choose_metrics


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The task, the metrics and the risk-free rate with which forecasts are scored."""

    task: TaskSpec
    metrics: Sequence[MetricSpec]
    risk_free: RiskFree

    @classmethod
    def of(cls, settings: Settings, registry: Registry, refresh: bool = False) -> "Evaluation":
        task = registry.tasks[settings.task]
        metrics = choose_metrics(settings, task, registry.metrics)
        return cls(task, metrics, load_risk_free(settings.risk_free, registry, refresh))


@dataclass(frozen=True, eq=False)
class ModelForecasts:
    """A model's forecasts, one per seed, or its status and the reason if it did not finish."""

    by_seed: Sequence[Forecast] = ()
    status: str = "ok"
    detail: str = ""
    trace: str = ""
    fits: int = 0
    seconds: float = 0.0

    @property
    def has_quantiles(self) -> bool:
        return any(forecast.quantiles is not None for forecast in self.by_seed)

    def stopped_by(self, problem: Problem, title: str) -> "ModelForecasts":
        detail, trace = problem.detail(title), problem.trace
        return replace(self, by_seed=(), status=problem.status, detail=detail, trace=trace)

    def adapted(
        self, label: str, evaluated: Sequence[EvaluatedSeries], task: TaskSpec
    ) -> "ModelForecasts":
        forecasts = []
        for forecast in self.by_seed:
            if isinstance(result := adapted(label, forecast, evaluated, task), Problem):
                return self.stopped_by(result, label)
            forecasts.append(result)
        return replace(self, by_seed=forecasts)


def assemble(
    dataset: Dataset,
    evaluated: Sequence[EvaluatedSeries],
    models: Mapping[str, ModelForecasts],
    evaluation: Evaluation,
    settings: Settings,
    metadata: RunMetadata,
    notes: Sequence[str],
) -> RunData:
    """Scores the forecasts as a run. `settings` must hold their horizon, step and season."""
    task, horizon = evaluation.task, settings.horizon
    models = {label: each.adapted(label, evaluated, task) for label, each in models.items()}
    firsts = {label: each.by_seed[0] for label, each in models.items() if each.by_seed}
    if not firsts:
        raise InputError(f"No model finished. {' '.join(m.detail for m in models.values())}")
    forecasts = forecast_table(evaluated, horizon, firsts)
    repeats = [
        forecast_table(evaluated, horizon, {label: forecast}, False).assign(seed=seed)
        for label, each in models.items()
        for seed, forecast in enumerate(each.by_seed[1:], settings.seed + 1)
    ]
    all_repeats = pd.concat(repeats or [pd.DataFrame(columns=["model", "seed"])], ignore_index=True)
    origins = origin_table(evaluated, horizon, settings.step, settings.season or 1)
    origins = evaluation.risk_free.added_to(origins)
    outcomes = Outcomes(forecasts, origins, task.needs)

    frequency = longest_frequency(evaluated)
    shows_every_row = evaluated[0].has_history or settings.step <= horizon
    per_year = _origins_per_year(outcomes.origins, frequency, settings.step, shows_every_row)
    found = {"averaged": dataset.averaged, "warnings": jump_warnings(dataset, forecasts)}
    metadata = metadata.model_copy(update=found | {"origins_per_year": per_year})
    used = {"rank_by": settings.rank_by or task.score, "risk_free": evaluation.risk_free.setting}
    settings = settings.model_copy(update={**dataset.pinned, **used})
    statuses = pd.DataFrame([vars(m) | {"model": n} for n, m in models.items()])[STATUS_COLUMNS]
    scorer = Scorer(outcomes, task, evaluation.metrics, settings, metadata)
    scored = scorer.score(statuses, all_repeats)
    return RunData(
        forecasts=forecasts,
        scores=scored.scores,
        breakdowns=scored.breakdowns,
        losses=scored.losses,
        origins=origins,
        repeats=all_repeats,
        settings=settings,
        record=make_record(dataset, frequency, evaluated, metadata, scored.findings, notes),
        errors={label: each.trace for label, each in models.items() if each.trace},
    )


def _origins_per_year(
    origins: Origins, frequency: Frequency, step: int, shows_every_row: bool
) -> float:
    """The number of origins in a year, which annualises the trading metrics.

    It is counted from the cutoffs if the test lasts a year or more, or if `step` does not give the
    distance between them. Otherwise it is the usual number for the frequency.
    """
    years = (origins.dates[-1] - origins.dates[0]) / pd.Timedelta(days=365.25)
    if years >= 1 or (years and (origins.spacing > 1 or not shows_every_row)):
        return (len(origins.dates) - 1) / years
    return frequency.rows_per_year / step
