"""The checks of an audit."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from bench.backtest.block import Block, make_blocks, rows_until
from bench.backtest.execution import run_block
from bench.backtest.fast_path import FastPath, Leak
from bench.backtest.forecast_table import point_of
from bench.backtest.isolation import isolated
from bench.backtest.plan import make_plan
from bench.backtest.results import BlockResult, Problem
from bench.backtest.rolling import BadForecast, has_fast_path, roll, until
from bench.commands.audit.samples import TEST_ROWS, awkward, moved_after, raised_from, renamed
from bench.core.contract import Forecast, Task, date_text
from bench.core.errors import one_line
from bench.core.settings import Settings
from bench.data.dataset import Dataset
from bench.registry.member import Member
from bench.scoring.verdict import diebold_mariano

_SKILL_LEVEL = 0.001

_FIX_CONTRACT = (
    "Return a bench.Forecast with finite values for every step, or raise bench.Decline with the "
    "reason why the model does not apply."
)
_FIX_SEED = "Draw every random number from task.seed, and keep no state outside the model."
_FIX_MEMORY = (
    "Keep nothing from a fit in a class or a module: the next fit may be for an earlier cutoff."
)
_FIX_HISTORY = (
    "Forecast from the end of the history that predict is given, which is later than the end of "
    "the fit. Hand the library those rows, or fit it again in predict."
)
_FIX_AGREEMENT = "Make row i of predict_many what predict gives on the first ends[i] rows."
_FIX_LEAK = (
    "Row i of predict_many may use only the first ends[i] rows of the target and the covariates. "
    "Estimate scalers in fit, use trailing windows and not centred ones, fill gaps forwards, and "
    "mind that the newest known row is ends[i] - 1."
)


@dataclass(frozen=True)
class Check:
    """`failed` and `leak` are findings. A `note` is advice, and `skipped` was not checked."""

    name: str
    result: Literal["ok", "note", "skipped", "failed", "leak"]
    detail: str
    advice: str = ""


_PRECOMPUTED = Check(
    "precomputed columns",
    "skipped",
    "the audit cannot check whether a column already holds the future, as a centred average does",
)


class Auditor:
    def __init__(self, member: Member, data: Dataset, noise: Dataset, settings: Settings) -> None:
        self._member, self._data, self._noise, self._settings = member, data, noise, settings

    def checks(self) -> Iterator[Check]:
        had_torch = "torch" in sys.modules
        first = self._run(self._data)
        if not had_torch and "torch" in sys.modules:  # it had more threads than later runs will
            first = self._run(self._data)
        yield self._contract(first)
        if isinstance(first.outcome, Forecast):
            yield self._repeatability(first.outcome)
            yield self._use_of_history(first.outcome)
            yield self._updates(first)
            yield self._awkward_data()
        elif first.outcome.status == "skipped":
            return
        yield from self._fast_path()
        yield self._skill()
        yield _PRECOMPUTED

    def _block(self, data: Dataset, **changes: Any) -> tuple[Block, Task]:
        settings = self._settings.model_copy(update=changes)
        plan = make_plan(data, settings)
        task = Task(horizon=plan.horizon, season=plan.season, seed=settings.seed)
        return make_blocks(plan, self._member.pool)[0], task

    def _run(self, data: Dataset, update: int | None = None, **changes: Any) -> BlockResult:
        return run_block(self._member, *self._block(data, **changes), update)

    def _contract(self, first: BlockResult) -> Check:
        for outcome in (first.outcome, self._run(self._data, horizon=1).outcome):
            if isinstance(outcome, Problem) and (
                outcome.status != "skipped" or outcome is first.outcome
            ):
                return _of_problem("contract", outcome)
        return Check(
            "contract", "ok", f"usable forecasts at horizons 1 and {self._settings.horizon}"
        )

    def _repeatability(self, first: Forecast) -> Check:
        name = "repeatability"
        if not _same(first, self._run(self._data).outcome):
            return Check(name, "failed", "two runs with one seed gave other forecasts", _FIX_SEED)
        if self._remembers(first):
            return Check(name, "leak", "a fit depends on earlier fits of that series", _FIX_MEMORY)
        is_random = any(member.spec.random for member in self._member.family())
        other_seed = self._settings.seed + 1
        if not is_random and not _same(first, self._run(self._data, seed=other_seed).outcome):
            advice = "Set random=True in its ModelSpec, so that --seeds repeats it."
            return Check(name, "note", "its forecasts depend on the seed", advice)
        return Check(name, "ok", "two runs with one seed gave the same forecasts")

    def _remembers(self, first: Forecast) -> bool:
        """Whether it keeps something by series name, though a later block may run first."""
        self._run(renamed(self._data, "_a", backwards=True), origins=1)
        after_other_data = self._run(renamed(self._data, "_a")).outcome
        if _same(first, after_other_data):
            return False
        return _same(first, self._run(renamed(self._data, "_b")).outcome)  # or the name matters

    def _use_of_history(self, first: Forecast) -> Check:
        name, cutoffs = "history", self._block(self._data)[0].cutoffs
        if len(cutoffs) == 1:
            return Check(name, "skipped", "no origin comes after the fit")
        if not _same(first, self._run(moved_after(self._data, cutoffs[0])).outcome):
            return Check(name, "ok", "its forecasts depend on the rows since the fit")
        ignores = "predict ignores the rows since the fit"
        # On returns the last rows have little say in any model, so prices are tried too.
        if any(map(self._forecasts_from_end_of_fit, (self._data, self._noise))):
            return Check(name, "failed", f"{ignores}, and forecasts from its end", _FIX_HISTORY)
        return Check(name, "note", f"{ignores}, which suits only a constant or a fixed curve")

    def _forecasts_from_end_of_fit(self, data: Dataset) -> bool:
        """Whether the forecast follows a rise in the fit's last tenth more than halfway.

        A constant does not follow at all, a mean by a tenth, and a straight trend by a third.
        """
        block, _ = self._block(data)
        span = next(span for span in block.spans if len(span.ends))
        end = int(span.ends[0])
        since = span.history.dates.values[end - max((end - span.start) // 10, 1)]
        rise = 2 * float(np.ptp(span.history.y))
        before, after = (
            point_of(outcome) if isinstance(outcome, Forecast) else None
            for outcome in (self._run(raised_from(data, since, by)).outcome for by in (0, rise))
        )
        return before is not None and after is not None and after[0, 0] - before[0, 0] > rise / 2

    def _updates(self, first: BlockResult) -> Check:
        if not first.updates:
            return Check("update", "skipped", "it has no update")
        outcome = self._run(self._data, update=max(1, (self._settings.origins or 0) // 3)).outcome
        if isinstance(outcome, Problem):
            return _of_problem("update", outcome)
        return Check("update", "ok", "usable forecasts after each update")

    def _awkward_data(self) -> Check:
        for what, data in awkward(self._data).items():
            outcome = self._run(data, origins=5).outcome
            if isinstance(outcome, Problem) and outcome.status != "skipped":
                return Check("awkward data", "note", f"on {what}: {outcome.reason}", _FIX_CONTRACT)
        return Check("awkward data", "ok", "copes with, or declines, negative and constant values")

    def _fast_path(self) -> Iterator[Check]:
        block, task = self._block(self._data)
        span = next(span for span in block.spans if len(span.ends))
        history = block.rows_of(span, task.horizon)
        with isolated(task.seed):
            try:
                model = self._fitted(block, task)
            except (Exception, SystemExit):  # the contract's check has reported it
                return
            if not has_fast_path(model) or hasattr(model, "predict_panel"):
                yield Check(
                    "look-ahead", "ok", "it uses no predict_many, so it never gets a later row"
                )
                return
            path = FastPath(model, history, span.ends - span.start, task, lambda origin: None)
            every = f"at each of {len(span.ends):,} origins"
            agreement = path.require_agreement_everywhere
            yield _tried("predict_many", agreement, f"equals predict {every}", _FIX_AGREEMENT)
            for part in ("target", "covariates")[: 1 + bool(history.covariates)]:
                blindness = partial(path.require_blindness_everywhere, part)
                passed = f"predict_many reads no row of the {part} after the cutoff, {every}"
                yield _tried(f"later {part}", blindness, passed, _FIX_SEED)

    def _fitted(self, block: Block, task: Task) -> Any:
        model: Any = self._member()
        histories = [block.rows_of(span, task.horizon) for span in block.spans]
        known = [until(h, rows_until(h, block.cutoffs[0]), task.horizon) for h in histories]
        if block.pooled:
            model.fit_panel(known, task)
        else:
            model.fit(known[0], task)
        return model

    def _skill(self) -> Check:
        """Past the fast path's check, which would stop a leak before it shows as skill."""
        name = "random walk"
        block, task = self._block(self._noise, horizon=1, origins=TEST_ROWS)
        span = block.spans[0]
        try:
            with isolated(task.seed):
                model = self._fitted(block, task)
                if hasattr(model, "predict_panel"):
                    outcome = run_block(self._member, block, task).outcome
                    if isinstance(outcome, Problem):
                        return _of_problem(name, outcome)
                    forecast = outcome[: len(span.ends)]
                else:
                    forecast = roll(model, block.rows_of(span, 1), span.ends - span.start, task)
        except (Exception, SystemExit) as error:
            return Check(name, "skipped", f"it gave no forecasts: {one_line(error)}")
        last, actual = span.history.y[span.ends - 1], span.history.y[span.ends]
        gains = {}
        if (point := point_of(forecast)) is not None:
            gains["errors"] = ((actual - point[:, 0]) ** 2 - (actual - last) ** 2) / last**2
            gains["direction"] = -np.sign(point[:, 0] - last) * np.sign(actual - last)
        if forecast.p_up is not None:
            gains["p_up"] = -np.sign(forecast.p_up[:, 0] - 0.5) * np.sign(actual - last)
        for what, differences in gains.items():
            statistic, p_value = diebold_mariano(differences, overlap=1)
            if statistic < 0 and p_value < _SKILL_LEVEL:
                detail = f"shows skill in its {what} on pure noise (p = {p_value:.1g})"
                return Check(name, "leak", detail, _FIX_LEAK)
        return Check(name, "ok", f"no skill in {len(last):,} forecasts of pure noise")


def _of_problem(name: str, problem: Problem) -> Check:
    if problem.status == "skipped":
        return Check(name, "skipped", problem.reason)
    if problem.status == "leak":
        return Check(name, "leak", problem.reason, _FIX_LEAK)
    advice = _FIX_AGREEMENT if "disagrees" in problem.reason else _FIX_CONTRACT
    where = problem.trace.strip().rpartition('File "')[2].partition("\n")[0].replace('"', "")
    return Check(name, "failed", problem.reason + (f" ({where})" if where else ""), advice)


def _tried(name: str, check: Callable[[], None], passed: str, advice: str) -> Check:
    try:
        check()
    except BadForecast as error:
        detail = f"at cutoff {date_text(error.cutoff)}, {error}"
        is_leak = isinstance(error, Leak)
        return Check(
            name, "leak" if is_leak else "failed", detail, _FIX_LEAK if is_leak else advice
        )
    except (Exception, SystemExit) as error:
        return Check(name, "failed", one_line(error), _FIX_CONTRACT)
    return Check(name, "ok", passed)


def _same(first: Forecast, second: Forecast | Problem) -> bool:
    theirs = second.parts() if isinstance(second, Forecast) else {}
    return all(
        name in theirs and np.allclose(part, theirs[name], rtol=1e-9, atol=0)
        for name, part in first.parts().items()
    )
