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
from bench.specs import MetricSpec, Outcome
from bench.wording import listed

STATUS_COLUMNS = ["model", "status", "detail", "fits", "seconds"]
LEADING_COLUMNS = ["model", "status", "detail", "rank", "verdict", "fits", "seconds", "p_value"]


@dataclass(frozen=True, eq=False)
class Scored:
    scores: pd.DataFrame
    notes: list[str]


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
    values: dict[str, dict[str, float]] = {}
    differences = {}
    gaps: dict[str, list[str]] = {}  # a remark about a metric, and the models it holds for
    for model, results in outcomes(forecasts, origins):
        values[model] = {}
        for metric in metrics:
            values[model][metric.name], remark = _average(metric, results)
            if remark:
                gaps.setdefault(remark, []).append(model)
        if model != BASELINE and _has(results[0], "point"):
            differences[model] = loss_differences(results, origins["cutoff"])

    names = [metric.name for metric in metrics]
    table = pd.DataFrame.from_dict(values, "index", float, names) if values else None
    scores = statuses[STATUS_COLUMNS].join(verdicts(differences, overlap), on="model")
    scores = scores.assign(
        **{n: scores["model"].map({} if table is None else table[n]) for n in names}
    )
    scores.loc[(scores["model"] == BASELINE) & (scores["status"] == "ok"), "verdict"] = "same"
    notes = [
        f"{remark}{'' if len(models) == len(values) else f' (for {listed(models)})'}."
        for remark, models in gaps.items()
    ]
    return Scored(_ranked(scores, metrics[0])[LEADING_COLUMNS + names], notes)


def _has(outcome: Outcome, need: str) -> bool:
    if need == "price":
        return outcome.kind == "price"
    if need == "point":
        return not np.isnan(outcome.y_hat[0, 0])
    return getattr(outcome, need) is not None


def _average(metric: MetricSpec, results: list[Outcome]) -> tuple[float, str]:
    """The metric over the series where it is defined, and a remark if that is not all of them."""
    applicable = [outcome for outcome in results if all(_has(outcome, n) for n in metric.needs)]
    if not applicable:
        return np.nan, ""
    try:
        with np.errstate(all="ignore"):
            values = np.array([float(metric.compute(outcome)) for outcome in applicable])
    except Exception as error:  # a stranger's metric must not cost a run its forecasts
        return np.nan, f"The metric {metric.name} failed with {one_line(error)}"
    defined = np.isfinite(values)
    remark = ""
    if not defined.all():
        undefined = [applicable[i].series for i in np.flatnonzero(~defined)]
        share = f"{len(undefined):,} of {len(applicable):,} series, left out of its mean: "
        remark = (
            f"{metric.name} is undefined on {share if defined.any() else ''}{listed(undefined)}"
        )
    if not defined.any():
        return np.nan, remark
    values = values[defined]
    if metric.average == "geometric" and len(values) > 1:
        with np.errstate(all="ignore"):
            return float(np.exp(np.log(values).mean())), remark
    return float(values.mean()), remark


def _ranked(scores: pd.DataFrame, metric: MetricSpec) -> pd.DataFrame:
    """Ties share a rank. The order of rows never depends on the order the models were named in."""
    rank = (
        scores[metric.name].astype(float).rank(method="min", ascending=not metric.higher_is_better)
    )
    keyed = scores.assign(
        rank=rank.astype("Int64"),
        _unfinished=scores["status"] != "ok",
        _challenger=scores["model"] != BASELINE,
    )
    return keyed.sort_values(["rank", "_unfinished", "_challenger", "model"], ignore_index=True)
