"""The page of an outlook: the backtest's verdicts first, then the forecasts and their chart."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.commands.forecast.outlook import SHEET, Outlook
from bench.core.contract import date_text
from bench.core.wording import counted, printable
from bench.reports.leaderboard import sentences
from bench.reports.page import Page

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 100
_MOST_CHARTS = 6
_BOUNDS = {"q0.025": "low_95", "q0.1": "low_80", "q0.9": "high_80", "q0.975": "high_95"}
_TITLES = {"unique_id": "series", "ds": "date", "y_hat": "forecast", **_BOUNDS}


def outlook_page(outlook: Outlook) -> Page:
    run, models = outlook.backtest, outlook.models
    data, test = run.record.data, run.record.test
    last = next(iter(outlook.recent.values())).index[-1]
    page = Page(f"{data.name}: {counted(run.settings.horizon, 'step')} after {date_text(last)}")
    page.text(f"In the backtest: {sentences.verdict(run)}", strong=True)
    page.items(("Warning", text) for text in sentences.warnings(run))
    finished = models["status"] == "ok"
    columns: dict[str, Any] = {
        "model": models["model"],
        "verdict": _blanked(models["verdict"].where(finished, models["status"])),
    }
    for name in run.scores.columns.intersection(["rel_rmse", "coverage_80", "coverage_95"]):
        columns[name] = _blanked(run.scores[name].where(finished))
    columns["bands"] = _blanked(models["bands"])
    page.table(columns, {"rel_rmse": ".4f", "coverage_80": ".1%", "coverage_95": ".1%"}, keys=2)
    if len(outlook.forecasts):
        page.heading(f"Forecasts of {data.target}")
        _forecasts(page, outlook.forecasts)
        _figure(page, outlook)
    backtest = f"{counted(test.origins, 'origin')} from {test.first_cutoff} to {test.last_cutoff}."
    page.items(
        [
            ("Backtest", backtest),
            *zip(models["status"][~finished], models["detail"][~finished], strict=True),
            *(("Note", note) for note in (*outlook.notes, *run.record.notes)),
        ]
    )
    return page


def _blanked(values: pd.Series) -> pd.Series:
    return values.astype(object).where(values.notna(), None)


def _forecasts(page: Page, table: pd.DataFrame) -> None:
    shown = table if len(table) <= _MOST_ROWS else table[table["step"] == table["step"].max()]
    shown = shown.head(_MOST_ROWS).dropna(axis=1, how="all")
    keys = ["model", *["unique_id"] * (table["unique_id"].nunique() > 1), "ds"]
    shown = shown.assign(ds=shown["ds"].map(date_text))
    numbers = [name for name in ("y_hat", *_BOUNDS, "p_up") if name in shown]
    columns = {_TITLES.get(name, name): _blanked(shown[name]) for name in (*keys, *numbers)}
    # Five digits of the smallest series, and the same decimals in every column.
    size = shown.get("y_hat", shown["y_cutoff"]).abs().groupby(shown["unique_id"]).median().min()
    decimals = min(10, max(2, 4 - math.floor(math.log10(size)))) if size > 0 else 4
    formats = dict.fromkeys(("forecast", *_BOUNDS.values()), f",.{decimals}f") | {"p_up": ".1%"}
    page.table(columns, formats, keys=len(keys))
    if len(shown) < len(table):
        page.text(
            f"These are {len(shown):,} rows of the last step. {SHEET} has all {len(table):,}."
        )


def _figure(page: Page, outlook: Outlook) -> None:
    table = outlook.forecasts
    pairs = table[["model", "unique_id"]].drop_duplicates()
    drawn = [
        rows for _, rows in table.merge(pairs.head(_MOST_CHARTS)).groupby([*pairs], sort=False)
    ]
    across = min(len(drawn), 2)
    down = math.ceil(len(drawn) / across)

    def draw(figure: Figure) -> None:
        for place, rows in enumerate(drawn, 1):
            axes = figure.add_subplot(down, across, place)
            _chart(axes, rows, outlook.recent[rows["unique_id"].iloc[0]])

    which = f" The first {len(drawn)} of {len(pairs):,}." * (len(drawn) < len(pairs))
    caption = f"The last values, and the forecasts with their 80% and 95% bands.{which}"
    page.figure("forecast", caption, draw, 1.2 + 2.6 * down)


def _chart(axes: Axes, rows: pd.DataFrame, recent: pd.Series) -> None:
    """By row and not by date, so that nights and weekends leave no gaps."""
    from matplotlib.ticker import MaxNLocator

    first = rows.iloc[0]
    verdict = f"backtest: {first['verdict']}" if pd.notna(first["verdict"]) else "no verdict"
    title = f"{first['model'][:32]} on {first['unique_id'][:20]} ({verdict})"
    axes.set_title(printable(title), size=9)
    dates: dict[Any, Any] = dict(enumerate([*recent.index, *rows["ds"]], 1 - len(recent)))
    steps = [0, *rows["step"]]
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.xaxis.set_major_formatter(
        lambda row, _: date_text(dates[row]).replace(" ", "\n") if row in dates else ""
    )
    if rows["y_hat"].isna().all():
        axes.plot(rows["step"], rows["p_up"], "o-", markersize=3)
        axes.set(ylim=(0, 1), ylabel="chance of ending higher", xlim=(0, len(steps)))
        return
    path = {column: [recent.iloc[-1], *rows[column]] for column in ("y_hat", *_BOUNDS)}
    for low, high, alpha in (("q0.025", "q0.975", 0.12), ("q0.1", "q0.9", 0.2)):
        axes.fill_between(steps, path[low], path[high], color="C0", alpha=alpha, linewidth=0)
    axes.plot(range(1 - len(recent), 1), recent, color="black")
    axes.plot(steps, path["y_hat"], "o-", color="C0", markevery=[-1], markersize=3)
