"""The figure of an `Outlook`: each series' last values, followed by the forecasts."""

from __future__ import annotations

import math
from itertools import islice
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.core.contract import date_text
from bench.core.wording import printable
from bench.reports.page import Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CHARTS = 6


def add_figure(page: Page, table: pd.DataFrame, recent: dict[str, pd.Series]) -> None:
    groups = table.groupby(["model", "unique_id"], sort=False)
    count = min(groups.ngroups, _MOST_CHARTS)
    across, down = min(count, 2), math.ceil(count / 2)

    def draw(figure: Figure) -> None:
        for place, ((_, series), rows) in enumerate(islice(groups, count), 1):
            _chart(figure.add_subplot(down, across, place), rows, recent[series])

    caption = "The last values, and the forecasts with their 80% and 95% prediction intervals."
    if count < groups.ngroups:
        caption += f" These are the first {count} of {groups.ngroups:,} pairs of model and series."
    page.figure("forecast", caption, draw, 1.2 + 2.6 * down)


def _chart(axes: Axes, rows: pd.DataFrame, recent: pd.Series) -> None:
    """The x axis counts rows and not days, so that nights and weekends leave no gaps."""
    first = rows.iloc[0]
    verdict = f"backtest: {first['verdict']}" if pd.notna(first["verdict"]) else "no verdict"
    title = f"{first['model'][:32]} on {first['unique_id'][:20]} ({verdict})"
    axes.set_title(printable(title), size=9)
    dates: dict[Any, Any] = dict(enumerate([*recent.index, *rows["ds"]], 1 - len(recent)))
    steps = [0, *rows["step"]]
    axes.locator_params("x", nbins=4, integer=True)
    axes.xaxis.set_major_formatter(
        lambda row, _: date_text(dates[row]).replace(" ", "\n") if row in dates else ""
    )
    if rows["y_hat"].isna().all():
        axes.plot(rows["step"], rows["p_up"], "o-", markersize=3)
        axes.set(ylim=(0, 1), ylabel="probability of a rise", xlim=(0, len(steps)))
        return
    last = recent.iloc[-1]
    for low, high, alpha in (("q0.025", "q0.975", 0.12), ("q0.1", "q0.9", 0.2)):
        bounds = [last, *rows[low]], [last, *rows[high]]
        axes.fill_between(steps, *bounds, color="C0", alpha=alpha, linewidth=0)
    axes.plot(range(1 - len(recent), 1), recent, color="black")
    axes.plot(steps, [last, *rows["y_hat"]], "o-", color="C0", markevery=[-1], markersize=3)
