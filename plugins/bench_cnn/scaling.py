"""Scales each channel of a window by that window alone, so that no later row has a say.

Windows are (windows, channels, rows).
"""

import torch
from torch import Tensor

# A window that varies by less than this share is constant but for rounding.
_ROUNDING = 1e-6


def deviation(windows: Tensor) -> Tensor:
    """Never 0."""
    mean = windows.mean(dim=-1, keepdim=True)
    variance = (windows - mean).square().mean(dim=-1, keepdim=True)
    return torch.maximum(variance.sqrt(), _ROUNDING * (1 + mean.abs()))


def standardised(windows: Tensor) -> Tensor:
    mean, spread = windows.mean(dim=-1, keepdim=True), deviation(windows)
    # Up to one deviation of the mean stays in, so that the net can see a trend.
    return (windows - mean) / spread + (mean / spread).clamp(-1, 1)


def min_max(windows: Tensor) -> Tensor:
    """From 0 to 1, and a half for a constant window and for 0, which stands for unknown."""
    known = windows != 0
    lowest = windows.where(known, torch.inf).amin(dim=-1, keepdim=True)
    span = windows.where(known, -torch.inf).amax(dim=-1, keepdim=True) - lowest
    return ((windows - lowest) / span).where(known & (span > _ROUNDING * lowest.abs()), 0.5)
