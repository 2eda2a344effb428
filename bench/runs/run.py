"""A finished run."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from bench.core.settings import Settings
from bench.runs.record import Record

CHOICE_COLUMNS = ["model", "fitted_on", "cutoff", "name", "value"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunData:
    """The forecasts of a backtest, their scores, and all that is needed to rebuild the board.

    Attributes:
        forecasts: A row per model, series, cutoff and step.
        scores: A row per model, best first.
        breakdowns: Each model's score and accuracy by step, year, group, series and seed.
        losses: Each model's loss and the baseline's at each cutoff, as the verdict takes them.
        origins: A row per series and cutoff, with the series' kind and MASE's scale.
        repeats: The forecasts made with the further seeds of `--seeds`.
        choices: What each fit chose, such as an order or a tuned value.
        settings: The settings that rerun it, with every default that depends on the data filled in.
        errors: The traceback of each model that raised.
        folder: Where it was saved or loaded from, if anywhere.
    """

    forecasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    scores: pd.DataFrame
    breakdowns: pd.DataFrame
    losses: pd.DataFrame = field(default_factory=pd.DataFrame)
    origins: pd.DataFrame = field(default_factory=pd.DataFrame)
    repeats: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["model", "seed"]))
    choices: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CHOICE_COLUMNS))
    settings: Settings
    record: Record
    errors: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None

    @property
    def finished(self) -> list[str]:
        """The models that have scores, best first."""
        return list(self.scores["model"][self.scores["status"] == "ok"])

    @property
    def ok(self) -> bool:
        """Whether no model failed. One that declined the task did not fail."""
        return bool(self.scores["status"].isin(["ok", "skipped"]).all())
