"""What `bench.forecast` returns, with its page, its chart and its folder."""

import json
import math
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.commands.saved_run import Run
from bench.core.contract import date_text
from bench.core.folders import FolderKind, read_marker
from bench.core.wording import counted, printable
from bench.reports.leaderboard import sentences
from bench.reports.page import Page
from bench.runs.csv_files import write_csv

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PAGE, TABLE = "forecast.md", "forecast.csv"
_RECORD, _FORMAT = "forecast.json", "bench-forecast"
_FILES = (PAGE, TABLE, _RECORD, "figures/forecast.png")
_MOST_ROWS = 100
_MOST_CHARTS = 6
_BOUNDS = {"q0.025": "low_95", "q0.1": "low_80", "q0.9": "high_80", "q0.975": "high_95"}
_TITLES = {"unique_id": "series", "ds": "date", "y_hat": "forecast", **_BOUNDS}

FOLDER = FolderKind("forecast", lambda f: _FILES if read_marker(f / _RECORD, _FORMAT) else ())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outlook:
    """Forecasts past the end of the data, and the backtest that shows how good each model is.

    Attributes:
        forecasts: A run's forecast table with `y` empty, and each model's `bands` and `verdict`.
        models: A row per model, in the backtest's order: `status`, `detail`, `verdict`, `bands`.
        recent: Each series' last values, for the chart.
        errors: The traceback of each model that raised an exception.
    """

    forecasts: pd.DataFrame
    models: pd.DataFrame
    backtest: Run
    recent: dict[str, pd.Series]
    notes: tuple[str, ...]
    errors: dict[str, str]
    folder: Path | None = None

    @property
    def ok(self) -> bool:
        """Whether no model failed, in the backtest or after it."""
        return bool(self.models["status"].isin(["ok", "skipped"]).all())

    def page(self) -> Page:
        """The backtest's verdicts first, then the forecasts and their chart."""
        run, models = self.backtest, self.models
        data, test, finished = run.record.data, run.record.test, models["status"] == "ok"
        last = date_text(next(iter(self.recent.values())).index[-1])
        page = Page(f"{data.name}: {counted(run.settings.horizon, 'step')} after {last}")
        page.text(f"In the backtest: {sentences.verdict(run)}", strong=True)
        page.items(("Warning", text) for text in sentences.warnings(run))
        score = run.record.findings.task.score
        formats = {score: ".4f", "coverage_80": ".1%", "coverage_95": ".1%"}
        table = models[["model"]].assign(
            verdict=models["verdict"].where(finished, models["status"]),
            **run.scores.loc[finished, run.scores.columns.intersection(formats)],
            intervals=models["bands"].replace("errors", "from past errors"),
        )
        page.table(_blanked(table), formats, keys=2)
        if len(self.forecasts):
            page.heading(f"Forecasts of {data.target}")
            _add_forecasts(page, self.forecasts)
            _add_figure(page, self.forecasts, self.recent)
        span = f"{counted(test.origins, 'origin')} from {test.first_cutoff} to {test.last_cutoff}."
        problems = zip(models["status"][~finished], models["detail"][~finished], strict=True)
        remarks = (("Note", note) for note in (*self.notes, *run.record.notes))
        page.items([("Backtest", span), *problems, *remarks])
        return page

    def save(self, folder: str | Path) -> "Outlook":
        """Writes the page, the table and the chart, and returns itself with `folder` set."""
        FOLDER.write(Path(folder), self._write)
        return replace(self, folder=Path(folder))

    def _write(self, folder: Path, final: Path) -> None:
        self.page().save(folder / PAGE)
        write_csv(self.forecasts, folder / TABLE)
        record = {
            "format": _FORMAT,
            "models": json.loads(self.models.to_json(orient="records")),
            "notes": self.notes,
            "errors": {model: trace.splitlines() for model, trace in self.errors.items()},
            "settings": self.backtest.settings.model_dump(mode="json", exclude_none=True),
            **self.backtest.record.model_dump(mode="json", include={"created", "data", "versions"}),
        }
        (folder / _RECORD).write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return repr(self.page())

    def _repr_markdown_(self) -> str:
        return self.page().markdown(figures=False)


def _blanked(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).where(table.notna(), None)


def _add_forecasts(page: Page, table: pd.DataFrame) -> None:
    shown = table if len(table) <= _MOST_ROWS else table[table["step"] == table["step"].max()]
    shown = shown.head(_MOST_ROWS).dropna(axis=1, how="all")
    # Every column has the decimals that show five digits of the smallest series.
    size = shown.get("y_hat", shown["y_cutoff"]).abs().groupby(shown["unique_id"]).median().min()
    decimals = min(10, max(2, 4 - math.floor(math.log10(size)))) if size > 0 else 4
    formats = dict.fromkeys(("forecast", *_BOUNDS.values()), f",.{decimals}f") | {"p_up": ".1%"}
    keys = ["model", "series", "date"] if table["unique_id"].nunique() > 1 else ["model", "date"]
    shown = shown.assign(ds=shown["ds"].map(date_text)).rename(columns=_TITLES)
    page.table(_blanked(shown.filter([*keys, *formats])), formats, keys=len(keys))
    if len(shown) < len(table):
        page.text(f"These are {len(shown):,} rows of the last step. {TABLE} has every row.")


def _add_figure(page: Page, table: pd.DataFrame, recent: dict[str, pd.Series]) -> None:
    """Draws each series' last values, followed by the forecasts."""
    groups = table.groupby(["model", "unique_id"], sort=False)
    count = min(groups.ngroups, _MOST_CHARTS)
    across, down = min(count, 2), math.ceil(count / 2)

    def draw(figure: "Figure") -> None:
        for place, ((_, series), rows) in enumerate(islice(groups, count), 1):
            _chart(figure.add_subplot(down, across, place), rows, recent[series])

    caption = "The last values, and the forecasts with their 80% and 95% prediction intervals."
    if count < groups.ngroups:
        caption += f" These are the first {count} of {groups.ngroups:,} pairs of model and series."
    page.figure("forecast", caption, draw, 1.2 + 2.6 * down)


def _chart(axes: "Axes", rows: pd.DataFrame, recent: pd.Series) -> None:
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
