"""Division that gives NaN for a zero denominator."""

import numpy as np


def ratio(top: float | np.floating, bottom: float | np.floating) -> float:
    """`top / bottom`, or NaN if `bottom` is zero, since the metric is then undefined."""
    return float(top / bottom) if bottom else np.nan
