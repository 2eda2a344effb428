"""Keeps a model that reads across series from a close that came hours after its cutoff."""

from collections.abc import Sequence

import numpy as np

from bench.contract import History
from bench.errors import Decline

_RECENT_ROWS = 500
_STRAY_DATES = 2  # so many may be a vendor's slips


def require_one_market(histories: Sequence[History]) -> None:
    """A date has no hour, but other holidays give another market away."""
    fullest = max(histories, key=lambda history: (history.dates[-1], len(history.dates)))
    usual = fullest.dates.values[-_RECENT_ROWS:]
    for history in histories:
        own = history.dates.values[history.dates.values >= usual[0]]
        shared = usual[(usual >= own[0]) & (usual <= own[-1])] if len(own) else own
        both = len(np.intersect1d(own, shared, assume_unique=True))
        if min(len(own), len(shared)) - both > _STRAY_DATES:
            raise Decline(
                f"{fullest.name} and {history.name} have different holidays, so one may close "
                "hours after the other; join such a series with --covariates, which delays it"
            )
