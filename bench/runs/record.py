"""What `run.json` holds: how a run came about, and what its board says besides the scores."""

import platform
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from typing import Literal

import numpy as np
import pandas as pd
from loky import cpu_count
from pydantic import BaseModel

from bench.backtest.evaluated import EvaluatedSeries
from bench.core.contract import date_text
from bench.data.dataset import Dataset
from bench.data.frequency import Frequency
from bench.scoring.findings import Findings, RunMetadata

FORMAT_VERSION = 2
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
