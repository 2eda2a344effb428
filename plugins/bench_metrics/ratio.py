"""Division as metrics need it."""

import numpy as np


def ratio(top: float | np.floating, bottom: float | np.floating) -> float:
    """Undefined, and neither zero nor infinite, where there is nothing to divide by."""
    return float(top / bottom) if bottom else np.nan
