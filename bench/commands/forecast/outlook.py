"""What `bench.forecast` returns, and its folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from bench.commands.saved_run import Run
from bench.core.folders import FolderKind, read_marker
from bench.reports.page import Page
from bench.runs.csv_files import write_csv

PAGE, SHEET = "forecast.md", "forecast.csv"
_RECORD, _FORMAT = "forecast.json", "bench-forecast"
_FILES = (PAGE, SHEET, _RECORD, "figures/forecast.png")

FOLDER = FolderKind("forecast", lambda f: _FILES if read_marker(f / _RECORD, _FORMAT) else ())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outlook:
    """Forecasts past the end of the data, and the backtest that says what they are worth.

    Attributes:
        forecasts: A run's forecast table with `y` empty, and each model's `bands` and `verdict`.
        models: A row per model, in the backtest's order: `status`, `detail`, `verdict`, `bands`.
        recent: Each series' last values, for the chart.
        errors: The traceback of each model that raised.
    """

    forecasts: pd.DataFrame
    models: pd.DataFrame
    backtest: Run
    recent: Mapping[str, pd.Series]
    notes: tuple[str, ...]
    errors: dict[str, str]
    folder: Path | None = None

    @property
    def ok(self) -> bool:
        """Whether no model failed, in the backtest or after it."""
        return bool(self.models["status"].isin(["ok", "skipped"]).all())

    def page(self) -> Page:
        from bench.commands.forecast.outlook_page import outlook_page

        return outlook_page(self)

    def save(self, folder: str | Path) -> "Outlook":
        """Writes the page, the table and the chart, and returns itself with `folder` set."""
        FOLDER.write(Path(folder), self._write)
        return replace(self, folder=Path(folder))

    def _write(self, folder: Path, final: Path) -> None:
        self.page().save(folder / PAGE)
        write_csv(self.forecasts, folder / SHEET)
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
