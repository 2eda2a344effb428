"""The simulated data of an audit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.data.dataset import Dataset, Series

TEST_ROWS = 500
_FLAW_EVERY = 25  # rows


def random_walks(training_rows: int, count: int) -> Dataset:
    """Prices that nothing foretells, with each sort of covariate through which a leak can come."""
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


def with_flaws(data: Dataset) -> Dataset:
    """Spikes of record size, stale prices and days without volume: cleaning these often peeks."""

    def flawed(series: Series) -> Series:
        rows = np.arange(len(series.y) - TEST_ROWS, len(series.y), _FLAW_EVERY)
        factor = np.ones_like(series.y)
        factor[rows + 5] = np.exp(0.02 * (-1.15) ** np.arange(len(rows)))
        columns = {name: values.copy() for name, values in series.covariates.items()}
        columns["volume"][rows + 10] = 0
        y = series.y * factor
        y[rows + 15] = y[rows + 16] = y[rows + 14]
        columns["high"], columns["low"] = np.fmax(columns["high"], y), np.fmin(columns["low"], y)
        return replace(series, y=y, covariates=columns)

    return replace(data, series=tuple(map(flawed, data.series)))


def renamed(data: Dataset, suffix: str, backwards: bool = False) -> Dataset:
    order = slice(None, None, -1 if backwards else 1)

    def changed(series: Series) -> Series:
        covariates = {name: values[order] for name, values in series.covariates.items()}
        return replace(series, name=series.name + suffix, y=series.y[order], covariates=covariates)

    return replace(data, series=tuple(map(changed, data.series)))


def moved_after(data: Dataset, cutoff: np.datetime64) -> Dataset:
    """With other values after the cutoff, in the target and in each column not known in advance."""
    generator = np.random.default_rng(0)

    def changed(series: Series) -> Series:
        factor = np.where(series.dates > cutoff, generator.uniform(1.1, 1.2, len(series.y)), 1)
        covariates = {
            name: values if name in data.known else values * factor
            for name, values in series.covariates.items()
        }
        return replace(series, y=series.y * factor, covariates=covariates)

    return replace(data, series=tuple(map(changed, data.series)))


def raised_from(data: Dataset, date: np.datetime64, by: float) -> Dataset:
    raised = (replace(series, y=series.y + by * (series.dates >= date)) for series in data.series)
    return replace(data, series=tuple(raised))


def awkward(data: Dataset) -> dict[str, Dataset]:
    def changed(change: Callable[[Floats], Floats]) -> Dataset:
        return replace(data, series=tuple(replace(s, y=change(s.y)) for s in data.series))

    return {
        "negative values": changed(lambda y: y - y.mean()),
        "a constant series": changed(lambda y: np.full_like(y, 5.0)),
    }
