"""`bench audit`: checks one model far more thoroughly than a run can afford to."""

from dataclasses import dataclass
from typing import Any

from bench.backtest.isolation import silenced
from bench.commands.audit.auditor import Auditor, Check
from bench.commands.audit.samples import random_walks, with_flaws
from bench.core.errors import InputError
from bench.core.settings import make_settings
from bench.core.wording import counted
from bench.data.loading import dataset_from
from bench.registry.plugins import open_registry
from bench.registry.selection import collect_models, select_models
from bench.reports.page import Page


@dataclass(frozen=True, repr=False)
class Audit:
    model: str
    checks: tuple[Check, ...]

    @property
    def findings(self) -> list[Check]:
        return [check for check in self.checks if check.result in ("failed", "leak")]

    @property
    def ok(self) -> bool:
        return not self.findings

    @property
    def page(self) -> Page:
        page = Page(f"Audit of {self.model}")
        result = "Passed" if self.ok else counted(len(self.findings), "finding")
        page.text(f"{result}. The audit checks the model's code, and not the data.", strong=True)
        fields = {"check": "name", "result": "result", "detail": "detail"}
        page.table(
            {title: [getattr(c, name) for c in self.checks] for title, name in fields.items()},
            keys=3,
        )
        page.items(
            ("To fix", advice)
            for advice in dict.fromkeys(c.advice for c in self.checks if c.advice)
        )
        return page

    def __repr__(self) -> str:
        return repr(self.page)


def audit(model: Any, dataset: Any = None, *, plugins: Any = (), **options: Any) -> Audit:
    """Checks the contract, repeatability, the fast path, and skill where there can be none.

    Args:
        model: A call such as `"lstm(hidden=8)"`, a class, an object or a `ModelSpec`.
        dataset: Data that the model applies to. By default, simulated prices with covariates.
        options: `horizon` (3), `origins` (40), `season`, `seed`, and those that describe the data.
    """
    calls, specs = collect_models(model)
    if len(calls) != 1 or calls == ["all"]:
        raise InputError("Name one model to audit.")
    registry = open_registry(plugins, specs)
    member = select_models(calls, registry.models)[-1].member
    assert member
    settings = make_settings({"horizon": 3, "origins": 40, "refit": "never"}, options)
    noise = random_walks(max(400, 2 * member.min_history), 1 if member.pool == "series" else 3)
    data = with_flaws(noise) if dataset is None else dataset_from(dataset, options, registry)
    with silenced():
        checks = tuple(Auditor(member, data, noise, settings).checks())
    if checks[0].result == "skipped":
        raise InputError(
            f"{calls[0]} declined the data: {checks[0].detail}. "
            "Give it data that it applies to with --dataset."
        )
    return Audit(calls[0], checks)
