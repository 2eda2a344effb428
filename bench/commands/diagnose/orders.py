"""Suggests ARIMA orders from the correlogram, as Box and Jenkins did by eye."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.commands.diagnose.patterns import SIGNIFICANCE, correlogram
from bench.commands.diagnose.seasons import Seasonality
from bench.commands.diagnose.stationarity import adf, is_stationary, kpss
from bench.commands.diagnose.subject import Subject, changes_of
from bench.reports.page import Page

_HIGHEST_ORDER = 5
_HIGHEST_PURE_ORDER = 2


@dataclass(frozen=True)
class Order:
    order: tuple[int, int, int]
    seasonal_order: tuple[int, int, int] | None
    reason: str


def suggest(subject: Subject, d: int, seasonality: Seasonality | None) -> tuple[Order, ...]:
    """Orders with `d` differences, the simplest first. A constant or a straight line gets none."""
    values, seasonal = subject.levels, None
    if seasonality and seasonality.strong:
        values, seasonal = changes_of(values, subject.season), (0, 1, 1)
        d = 0 if is_stationary(adf(values), kpss(values)) else min(d, 1)
    for _ in range(d):
        values = changes_of(values)
    found = correlogram(values, subject.season)
    if found is None:
        return (Order((0, d, 0), (0, 1, 0), "nothing is left to explain"),) if seasonal else ()

    in_acf, in_pacf = np.abs([found.acf, found.pacf]) > found.band
    has_season = seasonality and seasonality.p_value < SIGNIFICANCE
    if has_season and not seasonal and subject.season in np.flatnonzero(in_pacf):
        seasonal = (1, 0, 0)
    # Only consecutive lags from lag 1 count, since a later one on its own is usually chance.
    p, q = (int(significant[1:].cumprod().sum()) for significant in (in_pacf, in_acf))
    if p == q == 0:
        return (Order((0, d, 0), seasonal, "lag 1 is within the band"),)
    orders = [
        Order((0, d, q), seasonal, f"the ACF is within the band at lag {q + 1}"),
        Order((p, d, 0), seasonal, f"the PACF is within the band at lag {p + 1}"),
    ]
    orders = [each for each in orders if sum(each.order[::2]) <= _HIGHEST_ORDER]
    if min(p, q) > _HIGHEST_PURE_ORDER:
        orders.append(Order((1, d, 1), seasonal, "both fade slowly"))
    return tuple(sorted(orders, key=lambda each: sum(each.order)))


def add_section(page: Page, subject: Subject, orders: Sequence[Order]) -> None:
    if not orders:
        return
    page.heading("Suggested orders")
    reasons = {_call(order, subject.season): order.reason for order in orders}
    if (random_walk := "arima(order=(0,1,0))") in reasons:
        reasons[random_walk] += ". This is the random walk"
    page.items(f"{call}: {reason}." for call, reason in reasons.items())
    page.text(
        "These orders were chosen on all the rows, so a backtest on the same rows favours them. "
        "For a fair backtest, diagnose with an --end before the test period."
    )
    page.code(f"bench run --models {shlex.quote(', '.join(reasons))} --dataset ...")


def _call(order: Order, season: int) -> str:
    if order.seasonal_order is None:
        return f"arima(order={order.order})".replace(" ", "")
    call = f"sarima(order={order.order},seasonal_order={order.seasonal_order},season={season})"
    return call.replace(" ", "").replace("),", "), ")
