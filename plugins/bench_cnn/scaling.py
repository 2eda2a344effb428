"""Scales each channel of a window using that window alone, so that later rows cannot leak in.

Windows are (windows, channels, rows).
"""

import torch
from torch import Tensor

# A window that varies by less than this share is constant, apart from rounding errors.
_ROUNDING = 1e-6


def deviation(windows: Tensor) -> Tensor:
    """The standard deviation, with a floor so that it is safe to divide by."""
    mean = windows.mean(dim=-1, keepdim=True)
    variance = (windows - mean).square().mean(dim=-1, keepdim=True)
    return torch.maximum(variance.sqrt(), _ROUNDING * (1 + mean.abs()))


def standardised(windows: Tensor) -> Tensor:
    mean, spread = windows.mean(dim=-1, keepdim=True), deviation(windows)
    # The mean is added back, up to one standard deviation, so that the network can see a trend.
    return (windows - mean) / spread + (mean / spread).clamp(-1, 1)


def min_max(windows: Tensor) -> Tensor:
    """Scales from 0 to 1. A constant window, and a 0 (a missing value), become 0.5."""
    known = windows != 0
    lowest = windows.where(known, torch.inf).amin(dim=-1, keepdim=True)
    span = windows.where(known, -torch.inf).amax(dim=-1, keepdim=True) - lowest
    return ((windows - lowest) / span).where(known & (span > _ROUNDING * lowest.abs()), 0.5)
