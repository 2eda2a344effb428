"""What `bench.forecast` returns, with its page and its folder."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from bench.commands.forecast.outlook_chart import add_figure
from bench.commands.saved_run import Run
from bench.core.contract import date_text
from bench.core.folders import FolderKind, read_marker
from bench.core.wording import counted
from bench.reports.leaderboard import sentences
from bench.reports.page import Page
from bench.runs.csv_files import write_csv

PAGE, TABLE = "forecast.md", "forecast.csv"
_RECORD, _FORMAT = "forecast.json", "bench-forecast"
_FILES = (PAGE, TABLE, _RECORD, "figures/forecast.png")
_MOST_ROWS = 100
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
        formats = {
            run.record.findings.task.score: ".4f",
            "coverage_80": ".1%",
            "coverage_95": ".1%",
        }
        table = models[["model"]].assign(
            verdict=models["verdict"].where(finished, models["status"]),
            **run.scores.loc[finished, run.scores.columns.intersection(formats)],
            intervals=models["bands"].replace("errors", "from past errors"),
        )
        page.table(_blanked(table), formats, keys=2)
        if len(self.forecasts):
            page.heading(f"Forecasts of {data.target}")
            _add_forecasts(page, self.forecasts)
            add_figure(page, self.forecasts, self.recent)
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
