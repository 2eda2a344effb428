"""The returns of holding a price from one cutoff to the next."""

import numpy as np

from bench.core.contract import Floats, Rows


def holding_returns(prices: Floats, starts: Rows, step: int) -> tuple[Floats, Floats]:
    """The returns from each start to the next, and the same when trading one row later.

    The last period lasts `step` rows, or ends at the last price. A period without rows gives NaN.
    """
    edges = np.append(starts, starts[-1:] + step)

    def between(rows: Rows) -> Floats:
        rows = np.minimum(rows, len(prices) - 1)
        with np.errstate(all="ignore"):  # only positive prices are traded
            return np.where(np.diff(rows) > 0, prices[rows[1:]] / prices[rows[:-1]] - 1, np.nan)

    return between(edges), between(edges + 1)
