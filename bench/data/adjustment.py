"""Hides later splits and dividends from models."""

import numpy as np

from bench.contract import Floats
from bench.data.dataset import Series


def rebased(series: Series, target: str) -> tuple[Floats, dict[str, Floats], float]:
    """The target and covariates as models see them, and the factor applied to the target.

    Vendors adjust backwards from their last day, so an adjusted price over a raw one reveals every
    later split and dividend. Scaled to equal the raw column on the first row, it shows past ones.
    """
    columns = {**series.covariates, target: series.y}
    price_factor = _factor(columns, "close")
    factors = {
        name: _factor(columns, name.removeprefix("adj_"))
        or (None if name == "adj_volume" else price_factor)
        for name in columns
        if name.startswith("adj_")
    }
    scaled = {name: columns[name] * factor for name, factor in factors.items() if factor}
    columns |= scaled
    return columns.pop(target), columns, factors.get(target) or 1.0


def _factor(columns: dict[str, Floats], raw: str) -> float | None:
    """Raw over adjusted, on the first row that has both."""
    if raw not in columns or f"adj_{raw}" not in columns:
        return None
    adjusted = columns[f"adj_{raw}"]
    usable = np.flatnonzero((columns[raw] > 0) & (adjusted > 0))
    return float(columns[raw][usable[0]] / adjusted[usable[0]]) if len(usable) else None
