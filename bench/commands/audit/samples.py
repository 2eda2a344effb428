"""The simulated data of an audit, and changes to data that a model must cope with."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset, Series

TEST_ROWS = 500
_ISSUE_EVERY = 25  # rows


def random_walks(training_rows: int, count: int) -> Dataset:
    """Unpredictable prices, with each sort of covariate through which a model could look ahead."""
    generator, rows = np.random.RandomState(0), training_rows + TEST_ROWS
    dates = pd.bdate_range("2000-01-03", periods=rows).as_unit("ns")
    series = []
    for name in ("index", "member_1", "member_2")[:count]:
        y = 100 * np.exp(generator.normal(0, 0.01, rows).cumsum())
        spread = np.abs(generator.normal(0, 0.004, (4, rows)))
        opens = np.concatenate([y[:1], y[:-1]]) * (1 + spread[0] - 0.003)
        covariates = {
            "open": opens,
            "high": np.maximum(opens, y) * (1 + spread[1]),
            "low": np.minimum(opens, y) * (1 - spread[2]),
            "volume": 1e6 * (1 + 100 * spread[3]),
            "signal": generator.normal(0, 1, rows),
            "gappy": np.where(generator.random(rows) < 0.2, np.nan, y * (1 + spread[1])),
            "event": (generator.random(rows) < 0.1).astype(float),
        }
        series.append(Series(name, "market", dates, y, covariates))
    return Dataset("simulated prices", "close", "price", tuple(series), known=("event",))


def changed(data: Dataset, change: Callable[[Series], Series]) -> Dataset:
    return replace(data, series=tuple(map(change, data.series)))


def with_data_issues(series: Series) -> Series:
    """Adds record spikes, stale prices and days without volume. Cleaning them often looks ahead."""
    rows = np.arange(len(series.y) - TEST_ROWS, len(series.y), _ISSUE_EVERY)
    y, columns = series.y.copy(), {name: old.copy() for name, old in series.covariates.items()}
    y[rows + 5] *= np.exp(0.02 * (-1.15) ** np.arange(len(rows)))
    columns["volume"][rows + 10] = 0
    y[rows + 15] = y[rows + 16] = y[rows + 14]
    columns["high"], columns["low"] = np.fmax(columns["high"], y), np.fmin(columns["low"], y)
    return replace(series, y=y, covariates=columns)


def renamed(data: Dataset, suffix: str) -> Dataset:
    return changed(data, lambda series: replace(series, name=series.name + suffix))


def backwards(series: Series) -> Series:
    covariates = {name: values[::-1] for name, values in series.covariates.items()}
    return replace(series, y=series.y[::-1], covariates=covariates)


def moved_after(data: Dataset, cutoff: np.datetime64) -> Dataset:
    """Changes the values after the cutoff, in the target and each column not known in advance."""
    generator = np.random.default_rng(0)

    def moved(series: Series) -> Series:
        factor = np.where(series.dates > cutoff, generator.uniform(1.1, 1.2, len(series.y)), 1)
        covariates = {
            name: values if name in data.known else values * factor
            for name, values in series.covariates.items()
        }
        return replace(series, y=series.y * factor, covariates=covariates)

    return changed(data, moved)


AWKWARD: dict[str, Callable[[Series], Series]] = {
    "negative values": lambda series: replace(series, y=series.y - series.y.mean()),
    "a constant series": lambda series: replace(series, y=np.full_like(series.y, 5.0)),
}
