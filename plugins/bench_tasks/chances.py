"""Turns a point forecast into the probability of a rise, by filtered historical simulation.

Each earlier error is added to the forecast, and the probability is the share of the results that
are rises. The errors are first standardised by the size of the one-step errors before them, so that
calm and volatile periods can be pooled.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

import bench

_HALF_LIFE = 20  # of the volatility estimate, counted in one-step errors
# The model's errors are sorted again whenever their number has grown by half.
_RESORTED_AT = np.unique((10 * 1.5 ** np.arange(50)).astype(np.int64))


def has_moved(before: bench.Floats, after: bench.Floats) -> NDArray[np.bool_]:
    return np.abs(after - before) > 1e-9 * np.abs(before)


def with_chance_of_rise(forecast: bench.Forecast, origins: bench.ForecastOrigins) -> bench.Forecast:
    if forecast.p_up is not None and not origins.is_return:
        return forecast
    if forecast.point is None:
        raise bench.Decline(
            "it gives only the chance that a return exceeds the last one, which is not the "
            "chance of a positive return. Run it on the prices"
        )
    with np.errstate(all="ignore"):  # on a constant series the errors' scale is zero
        return replace(forecast, p_up=_chances(forecast.point, origins))


def _chances(point: bench.Floats, origins: bench.ForecastOrigins) -> bench.Floats:
    """The probability of a rise, (origins, horizon).

    The series' moves before the first cutoff stand in for errors that the model has not made yet.
    """
    import pandas as pd

    y, cutoffs = origins.y, origins.ends - 1
    first = int(cutoffs[0])
    start = np.zeros_like(y) if origins.is_return else y  # a value above this is a rise
    is_positive_price = origins.kind == "price" and (y[: first + 1] > 0).all()
    unit = np.where(y == 0, np.nan, np.abs(y)) if is_positive_price else np.ones_like(y)

    # These arrays hold the rows before the first cutoff, followed by one entry per origin.
    rows = np.concatenate([np.arange(first), cutoffs])
    expected = np.concatenate([start[:first], point[:-1, 0]])
    sizes = np.abs(y[rows[:-1] + 1] - expected) / unit[rows[:-1]]
    scale = np.append(np.nan, pd.Series(sizes).ewm(halflife=_HALF_LIFE).mean()) * unit[rows]

    chances = np.empty_like(point)
    for step in range(1, point.shape[1] + 1):
        actual = y[np.minimum(rows + step, len(y) - 1)]
        moves = np.where(has_moved(start[rows], actual), (actual - start[rows]) / scale, np.nan)
        predicted = np.nan_to_num(
            (point[:, step - 1] - start[cutoffs]) / scale[first:], posinf=0, neginf=0
        )
        # The earlier moves already include the series' drift, so the model's drift is subtracted.
        drift = predicted.cumsum() / np.arange(1, len(predicted) + 1)
        counts = _count_above(moves[: max(first + 1 - step, 0)], drift - predicted)

        errors = moves[first:] - predicted
        batch = _RESORTED_AT.searchsorted((cutoffs + step).searchsorted(cutoffs, "right"), "right")
        for number in np.unique(batch[batch > 0]):
            known = errors[: _RESORTED_AT[number - 1]]
            counts[:, batch == number] += _count_above(known, -predicted[batch == number])
        chances[:, step - 1] = (counts[0] + 0.5) / (counts[1] + 1)
    return chances


def _count_above(values: bench.Floats, limits: bench.Floats) -> bench.Rows:
    """(2, limits): how many values are above each limit, and how many there are."""
    ordered = np.sort(values[~np.isnan(values)])
    above = len(ordered) - ordered.searchsorted(limits, "right")
    return np.stack([above, np.full_like(above, len(ordered))])
