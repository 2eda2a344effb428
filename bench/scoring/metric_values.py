"""Computes the plugins' metrics. One that raises an error spoils no other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.core.errors import one_line
from bench.core.specs.metrics import MetricSpec, Outcome, Portfolio
from bench.core.wording import listed, printable
from bench.scoring.findings import MetricRecord
from bench.scoring.outcomes import without_gaps


@dataclass(frozen=True)
class MetricValue:
    value: float = np.nan
    series: int = 0  # on which it is defined
    undefined: tuple[str, ...] = ()
    failure: str = ""


def measure(
    metrics: Sequence[MetricSpec], outcomes: Sequence[Outcome], portfolio: Portfolio | None
) -> dict[str, MetricValue]:
    values: dict[str, dict[str, float]] = {metric.name: {} for metric in metrics}
    failures: dict[str, str] = {}

    def compute(metric: MetricSpec, name: str, subject: Outcome | Portfolio) -> None:
        try:
            values[metric.name][name] = float(metric.compute(subject))
        except Exception as error:
            failures.setdefault(metric.name, one_line(error))

    per_series = [metric for metric in metrics if metric.topic != "money"]
    needs = {tuple(metric.needs) for metric in per_series}
    with np.errstate(all="ignore"):
        weights = {outcome.series: outcome.weight for outcome in outcomes}
        for outcome in (without_gaps(each) for each in outcomes if each.weight):
            met = {each for each in needs if all(map(outcome.has, each))}
            for metric in per_series:
                if tuple(metric.needs) in met:
                    compute(metric, outcome.series, outcome)
        for metric in metrics:
            if metric.topic == "money" and portfolio:
                compute(metric, "the portfolio", portfolio)
        averages = {
            metric.name: _average(metric, values[metric.name], weights) for metric in metrics
        }
    return averages | {name: MetricValue(failure=failure) for name, failure in failures.items()}


def _average(
    metric: MetricSpec, by_series: dict[str, float], weights: dict[str, float]
) -> MetricValue:
    """Over the series where the metric is defined. An infinite value is a value, and counts."""
    if metric.average == "none" and len(by_series) > 1:
        return MetricValue()
    undefined = tuple(name for name, value in by_series.items() if value != value)
    defined = [name for name, value in by_series.items() if value == value]
    values = np.array([by_series[name] for name in defined])
    if not len(values):
        return MetricValue(undefined=undefined)
    is_geometric = metric.average == "geometric" and len(values) > 1
    average = partial(np.average, weights=[weights.get(name, 1.0) for name in defined])
    mean = np.exp(average(np.log(values))) if is_geometric else average(values)
    return MetricValue(float(mean), len(values), undefined)


def remarks(
    metrics: Sequence[MetricRecord], values: dict[str, dict[str, MetricValue]]
) -> list[str]:
    """Which metrics failed, and which means leave series out."""
    holders: dict[str, list[str]] = defaultdict(list)
    left_out: dict[str, int] = defaultdict(int)
    for model, each in values.items():
        for metric in metrics:
            value, name = each[metric.name], metric.name
            missing = len(value.undefined)
            if value.failure:
                holders[f"The metric {name} failed with {value.failure}"].append(model)
            elif missing and metric.topic == "errors":
                remark = f"{name} is undefined on {listed(value.undefined)}"
                if value.series:
                    remark += (
                        f"; its mean leaves out {missing:,} of {missing + value.series:,} series"
                    )
                holders[remark].append(model)
            elif missing and value.series:
                left_out[name] = max(left_out[name], missing)
    notes = [
        f"{remark}." if len(models) == len(values) else f"{remark} (for {listed(models)})."
        for remark, models in holders.items()
    ]
    if left_out:
        notes.append(
            f"The means of {listed(list(left_out), 20)} leave out the series on which they are "
            f"undefined, which for one model are at most {max(left_out.values()):,}."
        )
    return [printable(note) for note in notes]
