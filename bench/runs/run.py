"""A finished run."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from bench.runs.record import Record
from bench.settings import Settings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Run:
    """The forecasts of a backtest, their scores, and all that is needed to rebuild the board.

    Attributes:
        forecasts: A row per model, series, cutoff and step.
        scores: A row per model, best first.
        origins: A row per series and cutoff, with the series' kind and MASE's scale.
        settings: The settings that rerun it, with every default that depends on the data filled in.
        errors: The traceback of each model that raised.
        folder: Where it was saved or loaded from, if anywhere.
    """

    forecasts: pd.DataFrame
    scores: pd.DataFrame
    origins: pd.DataFrame
    settings: Settings
    record: Record
    errors: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def ok(self) -> bool:
        """Whether no model failed. One that declined the task did not fail."""
        return bool(self.scores["status"].isin(["ok", "skipped"]).all())

    def save(self, folder: str | Path) -> "Run":
        """Writes the run's folder, whole or not at all, and returns the run with `folder` set."""
        from bench.runs.folder import require_writable, save

        require_writable(Path(folder))
        return save(self, Path(folder))

    def __repr__(self) -> str:
        from bench.board.terminal import plain_text

        return plain_text(self)

    def _repr_markdown_(self) -> str:
        from bench.board.markdown import summary

        return summary(self)
