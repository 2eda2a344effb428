"""Runs one study, and puts its findings into the layout that all reports share."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import bench
from bench_replicate.catalogue import Effort, Study
from bench_replicate.inputs import Data, Sources, shown

_LIBRARIES = ("market-bench", "statsforecast", "statsmodels", "torch")
_QUICK = (
    "This is a trial with --quick. The networks are barely trained and some comparisons are left "
    "out, so these figures say nothing about the study."
)


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The parts of a report that differ from study to study."""

    citation: str
    method: str
    conclusion: Sequence[str]
    body: bench.Page  # its title becomes the report's
    choices: Sequence[str]
    models: Mapping[str, str]  # each model's call, by its name in the report


@dataclass(frozen=True)
class Report:
    page: bench.Page
    summary: bench.Page


def replicate(study: Study, data: Data, sources: Sources, effort: Effort) -> Report:
    module = study.module()
    findings: Findings = module.describe(module.measure(data, effort))
    page, summary = bench.Page(findings.body.title), bench.Page(findings.body.title)
    if effort.quick:
        page.text(_QUICK, strong=True)
        summary.text(_QUICK, strong=True)
    summary.items(findings.conclusion)
    page.text(findings.citation)
    page.text(findings.method)
    page.heading("Conclusion")
    page.items(findings.conclusion)
    page.parts += findings.body.parts
    page.heading("What we chose")
    page.items(findings.choices)
    page.heading("Models", 3)
    page.items(findings.models.items())

    page.heading("How this page was made")
    names = {each.name: shown(sources[each.name]) for each in study.inputs}
    page.table(
        {
            "input": list(names),
            "read from": list(names.values()),
            "rows": [len(data[name]) for name in names],
            "first": [f"{data[name]['ds'].min():%Y-%m-%d}" for name in names],
            "last": [f"{data[name]['ds'].max():%Y-%m-%d}" for name in names],
        }
    )
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    page.text(f"This command made it, with {versions}:")
    lines = [f"bench replicate {study.name}{' --quick' if effort.quick else ''}"]
    if any(sources[each.name] != each.live for each in study.inputs):
        lines += [f"--dataset {shlex.quote(f'{name}={file}')}" for name, file in names.items()]
    page.code((" " if len(lines) < 3 else " \\\n    ").join(lines))
    return Report(page, summary)
