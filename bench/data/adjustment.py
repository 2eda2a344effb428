"""Hides later splits and dividends from models."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from bench.contract import Floats
from bench.data.dataset import Series

_PRICES = ("close", "open", "high", "low")


def rebased(series: Series, target: str) -> tuple[Floats, dict[str, Floats], float]:
    """The target and covariates as models see them, and the factor applied to the target.

    Vendors adjust backwards from their last day, so an adjusted price over a raw one reveals every
    later split and dividend. Scaled to equal the raw price on the first row, it shows past ones.
    """
    columns = {**series.covariates, target: series.y}
    factors: dict[str, float] = {}
    # Prices share one factor: two taken on different rows would differ by the splits in between.
    for fields in (_PRICES, ("volume",)):
        factors |= dict.fromkeys((f"adj_{field}" for field in fields), _factor(columns, fields))
    columns |= {name: columns[name] * factors[name] for name in factors.keys() & columns.keys()}
    return columns.pop(target), columns, factors.get(target, 1.0)


def _factor(columns: dict[str, Floats], fields: Sequence[str]) -> float:
    """Raw over adjusted on the first row that has one of each, of the same field if it can be."""
    found = []
    for raw, field in product(fields, repeat=2):
        if raw in columns and (adjusted := columns.get(f"adj_{field}")) is not None:
            for row in np.flatnonzero((columns[raw] > 0) & (adjusted > 0))[:1]:
                found.append(((row, raw != field), float(columns[raw][row] / adjusted[row])))
    return min(found, key=lambda each: each[0])[1] if found else 1.0
