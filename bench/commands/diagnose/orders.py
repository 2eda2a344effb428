"""Reads ARIMA orders off the correlogram, as Box and Jenkins did by eye."""

from dataclasses import dataclass
from itertools import count

from bench.commands.diagnose.autocorrelation import correlogram
from bench.commands.diagnose.seasons import Seasonality
from bench.commands.diagnose.stationarity import adf, is_stationary, kpss
from bench.commands.diagnose.subject import Subject, changes_of

_HIGHEST_ORDER = 5
_HIGHEST_PURE_ORDER = 2

Triple = tuple[int, int, int]


@dataclass(frozen=True)
class Order:
    order: Triple
    seasonal_order: Triple | None
    reason: str


def suggest_orders(
    subject: Subject, differences: int, seasonality: Seasonality | None
) -> tuple[Order, ...]:
    """The simplest first. A constant or a straight line gets none."""
    values = subject.levels
    strongly_seasonal = bool(seasonality and seasonality.strong)
    if strongly_seasonal:
        values = changes_of(values, subject.season)
        differences = 0 if is_stationary(adf(values), kpss(values)) else min(differences, 1)
    for _ in range(differences):
        values = changes_of(values)
    seasonal: Triple | None = (0, 1, 0) if strongly_seasonal else None
    found = correlogram(values, subject.season)
    if found is None:
        exact = Order((0, differences, 0), seasonal, "nothing is left to explain")
        return (exact,) if seasonal else ()

    in_acf, in_pacf = found.beyond_band(found.acf), found.beyond_band(found.pacf)
    if strongly_seasonal:
        seasonal = (0, 1, 1)  # a pattern that may change slowly
    elif seasonality and seasonality.found and subject.season in in_pacf:
        seasonal = (1, 0, 0)
    p, q = _leading(in_pacf), _leading(in_acf)
    if p == q == 0:
        return (Order((0, differences, 0), seasonal, "lag 1 is within the band"),)
    orders = [
        Order((0, differences, q), seasonal, f"the ACF is within the band at lag {q + 1}"),
        Order((p, differences, 0), seasonal, f"the PACF is within the band at lag {p + 1}"),
    ]
    orders = [each for each in orders if sum(each.order[::2]) <= _HIGHEST_ORDER]
    if min(p, q) > _HIGHEST_PURE_ORDER:
        orders.append(Order((1, differences, 1), seasonal, "both fade slowly"))
    return tuple(sorted(orders, key=lambda each: sum(each.order)))


def _leading(lags: list[int]) -> int:
    """How many in a row from lag 1. A later, lone one is most often chance."""
    return next(lag for lag in count(1) if lag not in lags) - 1
