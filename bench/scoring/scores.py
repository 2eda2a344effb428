"""Computes the metrics, ranks the models and joins both to their statuses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.errors import InputError, one_line
from bench.models.lineup import BASELINE
from bench.registry import Catalogue
from bench.scoring.outcomes import outcomes
from bench.scoring.verdict import loss_differences, verdicts
from bench.settings import Settings
from bench.specs.metrics import MetricSpec, Need, Outcome
from bench.wording import listed, printable

STATUS_COLUMNS = ["model", "status", "detail", "fits", "seconds"]
LEADING_COLUMNS = ["model", "status", "detail", "rank", "verdict", "fits", "seconds", "p_value"]


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pd.DataFrame
    notes: list[str]


@dataclass(frozen=True)
class _Average:
    value: float = np.nan
    series: int = 0
    remark: str = ""


def choose_metrics(settings: Settings, catalogue: Catalogue[MetricSpec]) -> list[MetricSpec]:
    """The ranking metric first, then those asked for, or else all."""
    usable = [spec.name for spec in catalogue if spec.name not in LEADING_COLUMNS]
    names = dict.fromkeys([settings.rank_by, *(settings.metrics or usable)])
    for name in names:
        if name in LEADING_COLUMNS:
            raise InputError(f"{name!r} is a column of every board and cannot be a metric.")
    return [catalogue[name] for name in names]


def score(
    forecasts: pd.DataFrame,
    origins: pd.DataFrame,
    statuses: pd.DataFrame,
    metrics: Sequence[MetricSpec],
    overlap: float,
) -> Scored:
    """A row per model, best first by `metrics[0]`. Only models that did all the work are ranked."""
    averages: dict[str, list[_Average]] = {}
    differences = {}
    for model, results in outcomes(forecasts, origins):
        averages[model] = [_average(metric, results) for metric in metrics]
        if model != BASELINE and _has(results[0], "point"):
            differences[model] = loss_differences(results, origins["cutoff"])

    scores = statuses[STATUS_COLUMNS].join(verdicts(differences, overlap), on="model")
    scores.loc[(scores["model"] == BASELINE) & (scores["status"] == "ok"), "verdict"] = "same"
    for place, metric in enumerate(metrics):
        values = {model: each[place].value for model, each in averages.items()}
        scores[metric.name] = scores["model"].map(values).astype(float)
    # A mean over fewer series than the rivals' cannot be compared with theirs.
    covered = scores["model"].map({model: each[0].series for model, each in averages.items()})
    ranked = _ranked(scores, metrics[0], covered == covered.max())
    return Scored(ranked[LEADING_COLUMNS + [metric.name for metric in metrics]], _notes(averages))


def _has(outcome: Outcome, need: Need) -> bool:
    if need == "point":
        return not np.isnan(outcome.y_hat[0, 0])
    if need == "price":
        return outcome.kind == "price"
    return (outcome.quantiles if need == "bands" else outcome.p_up) is not None


def _average(metric: MetricSpec, results: list[Outcome]) -> _Average:
    """Over the series where the metric is defined. An infinite value is a value, and counts."""
    applicable = [outcome for outcome in results if all(_has(outcome, n) for n in metric.needs)]
    with np.errstate(all="ignore"):
        try:
            values = np.array([float(metric.compute(outcome)) for outcome in applicable])
        except Exception as error:  # a stranger's metric must not cost a run its forecasts
            return _Average(remark=f"The metric {metric.name} failed with {one_line(error)}")
        undefined = [applicable[place].series for place in np.flatnonzero(np.isnan(values))]
        values = values[~np.isnan(values)]
        remark = f"{metric.name} is undefined on {listed(undefined)}" if undefined else ""
        if not len(values):
            return _Average(remark=remark)
        if undefined:
            remark += f"; its mean leaves out {len(undefined):,} of {len(applicable):,} series"
        is_geometric = metric.average == "geometric" and len(values) > 1
        mean = np.exp(np.log(values).mean()) if is_geometric else values.mean()
    return _Average(float(mean), len(values), remark)


def _notes(averages: dict[str, list[_Average]]) -> list[str]:
    holders: dict[str, list[str]] = {}
    for model, each in averages.items():
        for average in each:
            if average.remark:
                holders.setdefault(printable(average.remark), []).append(model)
    return [
        f"{remark}." if len(models) == len(averages) else f"{remark} (for {listed(models)})."
        for remark, models in holders.items()
    ]


def _ranked(scores: pd.DataFrame, metric: MetricSpec, eligible: pd.Series) -> pd.DataFrame:
    """Ties share a rank. The order of rows never depends on the order the models were named in."""
    values = scores[metric.name].where(eligible)
    keyed = scores.assign(
        rank=values.rank(method="min", ascending=not metric.higher_is_better).astype("Int64"),
        _unfinished=scores["status"] != "ok",
        _challenger=scores["model"] != BASELINE,
    )
    return keyed.sort_values(["rank", "_unfinished", "_challenger", "model"], ignore_index=True)
