"""Runs one study, and frames its findings as every page is framed."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import bench
from bench_replicate.catalogue import Effort, Study
from bench_replicate.inputs import Data, Sources, shown

_LIBRARIES = ("market-bench", "statsforecast", "statsmodels", "torch")
_QUICK = (
    "A trial with --quick: the nets are barely trained and the comparisons cut short, so these "
    "figures say nothing about the study."
)


@dataclass(frozen=True, kw_only=True)
class Account:
    """What a study has to say."""

    citation: str
    method: str
    conclusion: Sequence[str]
    body: bench.Page  # its title is the page's
    choices: Sequence[str]
    models: Mapping[str, str]  # each one's call


@dataclass(frozen=True)
class Report:
    page: bench.Page
    summary: bench.Page


def replicate(study: Study, data: Data, sources: Sources, effort: Effort) -> Report:
    module = study.module()
    return frame(module.describe(module.measure(data, effort)), study, data, sources, effort)


def frame(account: Account, study: Study, data: Data, sources: Sources, effort: Effort) -> Report:
    page, summary = bench.Page(account.body.title), bench.Page(account.body.title)
    if effort.quick:
        page.text(_QUICK, strong=True)
        summary.text(_QUICK, strong=True)
    summary.items(account.conclusion)
    page.text(account.citation)
    page.text(account.method)
    page.heading("Conclusion")
    page.items(account.conclusion)
    page.parts += account.body.parts
    page.heading("What we chose")
    page.items(account.choices)
    page.heading("Models", 3)
    page.items(account.models.items())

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
    page.text(f"With {', '.join(f'{name} {version(name)}' for name in _LIBRARIES)}:")
    lines = [f"bench replicate {study.name}{' --quick' * effort.quick}"]
    if any(sources[each.name] != each.live for each in study.inputs):
        lines += [f"--dataset {shlex.quote(f'{name}={file}')}" for name, file in names.items()]
    page.code((" " if len(lines) < 3 else " \\\n    ").join(lines))
    return Report(page, summary)
