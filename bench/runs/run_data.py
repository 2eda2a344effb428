"""A finished run: its tables, and the record of how it was made."""

import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from loky import cpu_count
from pydantic import BaseModel

from bench.backtest.evaluated import EvaluatedSeries
from bench.core.contract import date_text
from bench.core.settings import Settings
from bench.data.dataset import Dataset
from bench.data.frequency import Frequency
from bench.scoring.findings import Findings, RunMetadata
from bench.scoring.losses import LOSS_COLUMNS

FORMAT_VERSION = 2
CHOICE_COLUMNS = ["model", "fitted_on", "cutoff", "name", "value"]
_ALWAYS_USED = ("market-bench", "arch", "numpy", "pandas", "scipy", "statsmodels")


class DataRecord(BaseModel):
    name: str
    target: str
    fingerprint: str
    frequency: str
    series: int
    rows: int
    first_date: str
    last_date: str
    reading: str
    snapshots: list[str]


class Period(BaseModel):
    """The test period."""

    origins: int
    first_cutoff: str
    last_cutoff: str
    kinds: list[str]


class Seeds(BaseModel):
    """A block's seed derives from `run`, its model's call, its series and its first cutoff."""

    run: int = 0
    calls: dict[str, str] = {}


class Record(BaseModel):
    """The contents of `run.json`, including everything on the board other than the scores."""

    format: Literal["bench-run"] = "bench-run"
    format_version: int = FORMAT_VERSION
    created: datetime
    data: DataRecord
    test: Period
    seeds: Seeds = Seeds()
    notes: list[str]
    metadata: RunMetadata
    findings: Findings
    versions: dict[str, str]
    machine: dict[str, str | int]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RunData:
    """The forecasts of a backtest, their scores, and all that is needed to rebuild the board.

    Attributes:
        forecasts: A row per model, series, cutoff and step.
        scores: A row per model, best first.
        breakdowns: Each model's score and accuracy by step, year, group, series and seed.
        losses: Each model's loss and the baseline's at each cutoff, as used in the test.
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
    losses: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=LOSS_COLUMNS))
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


def make_record(
    dataset: Dataset,
    frequency: Frequency,
    evaluated: Sequence[EvaluatedSeries],
    metadata: RunMetadata,
    findings: Findings,
    notes: Iterable[str],
) -> Record:
    tested = [each.series for each in evaluated]
    cutoffs = pd.Series(np.concatenate([e.series.dates.values[e.ends - 1] for e in evaluated]))
    machine = {"system": platform.system(), "processor": platform.machine(), "cores": cpu_count()}
    return Record(
        created=datetime.now(UTC).replace(microsecond=0),
        data=DataRecord(
            name=dataset.name,
            target=dataset.target,
            fingerprint=dataset.fingerprint(),
            frequency=frequency.name,
            series=len(tested),
            rows=sum(len(series.y) for series in tested),
            first_date=date_text(pd.Timestamp(min(series.dates.values[0] for series in tested))),
            last_date=date_text(pd.Timestamp(max(series.dates.values[-1] for series in tested))),
            reading=dataset.reading,
            snapshots=list(dataset.sources),
        ),
        test=Period(
            origins=cutoffs.nunique(),
            first_cutoff=date_text(cutoffs.min()),
            last_cutoff=date_text(cutoffs.max()),
            kinds=sorted({each.kind for each in evaluated}),
        ),
        notes=[*dataset.notes, *notes],
        metadata=metadata,
        findings=findings,
        versions=package_versions(()),
        machine=machine,
    )


def package_versions(packages: Iterable[str]) -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for package in sorted({*_ALWAYS_USED, *packages}):
        try:
            versions[package] = version(package)
        except PackageNotFoundError:  # such as sklearn, installed under another name
            for name in packages_distributions().get(package, []):
                versions[name] = version(name)
    return versions
