"""What `run.json` holds: how a run came about, and what its board says besides the scores."""

import platform
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from importlib import metadata
from typing import Literal

from loky import cpu_count
from pydantic import BaseModel

from bench.backtest.plan import Plan
from bench.backtest.results import ModelResult
from bench.contract import date_text
from bench.data.dataset import Dataset
from bench.models.lineup import Entry
from bench.registry import Registry

FORMAT_VERSION = 1
_ALWAYS_USED = ("market-bench", "numpy", "pandas", "scipy")


class DataRecord(BaseModel):
    name: str
    target: str
    fingerprint: str
    frequency: str
    series: int
    rows: int
    first_date: str
    last_date: str


class MetricRecord(BaseModel):
    name: str
    summary: str
    headline: bool


class Scoring(BaseModel):
    """Kept so that a board can be rebuilt where its metric plugins are not installed."""

    metrics: list[MetricRecord]
    notes: list[str]


class Seeds(BaseModel):
    """A block's seed derives from `run`, its model's call, its series and its first cutoff."""

    run: int
    calls: dict[str, str]


class Record(BaseModel):
    format: Literal["bench-run"] = "bench-run"
    format_version: int = FORMAT_VERSION
    created: datetime
    data: DataRecord
    seeds: Seeds
    notes: list[str]
    scoring: Scoring
    versions: dict[str, str]
    machine: dict[str, str | int]


def make_record(
    dataset: Dataset,
    plan: Plan,
    seed: int,
    entries: Sequence[Entry],
    results: Sequence[ModelResult],
    registry: Registry,
    scoring: Scoring,
) -> Record:
    tested = [each.series for each in plan.tested]
    return Record(
        created=datetime.now(UTC).replace(microsecond=0),
        data=DataRecord(
            name=dataset.name,
            target=dataset.target,
            fingerprint=dataset.fingerprint(),
            frequency=plan.frequency.name,
            series=len(tested),
            rows=sum(len(series.y) for series in tested),
            first_date=date_text(min(series.dates[0] for series in tested)),
            last_date=date_text(max(series.dates[-1] for series in tested)),
        ),
        seeds=Seeds(run=seed, calls={r.label: r.done[0].identity for r in results if 0 in r.done}),
        notes=[*dataset.notes, *plan.notes],
        scoring=scoring,
        versions={"python": platform.python_version()} | _versions(_packages(entries, registry)),
        machine={
            "system": platform.system(),
            "processor": platform.machine(),
            "cores": cpu_count(),
        },
    )


def _packages(entries: Sequence[Entry], registry: Registry) -> set[str]:
    specs = [m.spec for entry in entries if entry.member for m in entry.member.family()]
    libraries = {module.partition(".")[0] for spec in specs for module in spec.requires}
    plugins = {plugin.distribution for plugin in registry.plugins if plugin.distribution}
    return {*_ALWAYS_USED, *libraries, *plugins}


def _versions(packages: Iterable[str]) -> dict[str, str]:
    versions = {}
    for package in sorted(packages):
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:  # such as sklearn, installed under another name
            for name in metadata.packages_distributions().get(package, []):
                versions[name] = metadata.version(name)
    return versions
