"""`bench audit`: checks one model far more thoroughly than a run can afford to."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from bench.commands.audit.auditor import Auditor, Check
from bench.commands.audit.samples import changed, random_walks, with_data_issues
from bench.core.errors import InputError
from bench.core.settings import make_settings
from bench.core.wording import counted
from bench.data.loading import dataset_from
from bench.registry.model_selection import select_one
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
        rows = [{"check": c.name, "result": c.result, "detail": c.detail} for c in self.checks]
        page.table(pd.DataFrame(rows), keys=3)
        advice = dict.fromkeys(check.advice for check in self.checks if check.advice)
        page.items(("To fix", sentence) for sentence in advice)
        return page

    def __repr__(self) -> str:
        return repr(self.page)


def audit(model: Any, dataset: Any = None, *, plugins: Any = (), **options: Any) -> Audit:
    """Checks the contract, repeatability, the fast path, and skill where there can be none.

    Args:
        model: A call such as `"lstm(hidden=8)"`, a class, an object or a `ModelSpec`.
        dataset: Data that the model applies to. By default, simulated prices with covariates.
        options: `horizon` (3), `origins` (40), `season`, `seed`, `task`, and the data options.
    """
    label, member, registry = select_one(model, plugins, "An audit")
    settings = make_settings({"horizon": 3, "origins": 40, "refit": "never"}, options)
    registry.tasks[settings.task]  # refuses an unknown task
    noise = random_walks(max(400, 2 * member.min_history), 1 if member.pool == "series" else 3)
    if dataset is None:
        data = changed(noise, with_data_issues)
    else:
        data = dataset_from(dataset, options, registry)
    with _silenced(), threadpool_limits(1):  # as in a worker
        checks = tuple(Auditor(member, data, noise, settings).checks())
    if checks[0].result == "skipped":
        raise InputError(
            f"{label} declined the data: {checks[0].detail}. "
            "Give it data that it applies to with --dataset."
        )
    return Audit(label, checks)


@contextmanager
def _silenced() -> Iterator[None]:
    level, sink = logging.root.manager.disable, io.StringIO()
    logging.disable()
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sink), redirect_stderr(sink):
            yield
    finally:
        logging.disable(level)
