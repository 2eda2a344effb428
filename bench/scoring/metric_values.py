"""Computes the plugins' metrics. An error in one metric does not affect the others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.core.errors import one_line
from bench.core.specs.metrics import MetricSpec, Outcome, Portfolio
from bench.core.wording import listed, printable
from bench.scoring.findings import MetricRecord
from bench.scoring.outcomes import without_gaps


@dataclass(frozen=True)
class MetricValue:
    value: float = np.nan
    series: int = 0  # the number of series on which the metric is defined
    undefined: tuple[str, ...] = ()
    failure: str = ""


Values = dict[str, dict[str, MetricValue]]  # by model, then by metric


def measure(
    metrics: Sequence[MetricSpec], outcomes: Sequence[Outcome], portfolio: Portfolio | None
) -> dict[str, MetricValue]:
    counted = {each.series: without_gaps(each) for each in outcomes if each.weight}
    traded = {"the portfolio": portfolio} if portfolio else {}
    having = {
        needs: {name: each for name, each in counted.items() if all(map(each.has, needs))}
        for needs in {tuple(metric.needs) for metric in metrics}
    }
    return {
        m.name: _average(m, traded if m.topic == "money" else having[tuple(m.needs)])
        for m in metrics
    }


def _average(metric: MetricSpec, subjects: Mapping[str, Outcome | Portfolio]) -> MetricValue:
    """Averages a metric over the series on which it is not NaN. Infinite values are included."""
    try:
        by_series = {name: float(metric.compute(each)) for name, each in subjects.items()}
    except Exception as error:
        return MetricValue(failure=one_line(error))
    if metric.average == "none" and len(by_series) > 1:
        return MetricValue()
    undefined = tuple(name for name, value in by_series.items() if value != value)
    defined = [name for name, value in by_series.items() if value == value]
    values = np.array([by_series[name] for name in defined])
    if not len(values):
        return MetricValue(undefined=undefined)
    is_geometric = metric.average == "geometric" and len(values) > 1
    weights = [getattr(subjects[name], "weight", 1.0) for name in defined]  # a portfolio has none
    mean = np.average(np.log(values) if is_geometric else values, weights=weights)
    return MetricValue(float(np.exp(mean) if is_geometric else mean), len(values), undefined)


def remarks(metrics: Sequence[MetricRecord], values: Values) -> list[str]:
    """Notes for the board on which metrics failed, and which averages leave out some series."""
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
                    total = missing + value.series
                    remark += f"; its mean leaves out {missing:,} of {total:,} series"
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
