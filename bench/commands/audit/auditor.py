"""The checks of an audit."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from bench.backtest.adapter import BadForecast
from bench.backtest.block import Block, make_blocks
from bench.backtest.execution import BlockRun, run_block
from bench.backtest.fast_path import FastPath
from bench.backtest.forecast_table import point_of
from bench.backtest.isolation import run_isolated
from bench.backtest.plan import make_plan
from bench.backtest.results import BlockResult, Problem
from bench.commands.audit import samples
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
_FIX_MEMORY = "Store no fit in a class or a module, as the next may be for an earlier cutoff."
_FIX_HISTORY = (
    "Forecast from the end of the history that predict is given, which is later than the end of "
    "the fit. Hand the library those rows, or fit it again in predict."
)
_FIX_AGREEMENT = "Make row i of predict_many equal what predict gives on the first ends[i] rows."
_FIX_LEAK = (
    "Row i of predict_many may use only the first ends[i] rows of the target and the covariates. "
    "Estimate scalers in fit, use trailing windows and not centred ones, fill gaps forwards, and "
    "note that the newest known row is ends[i] - 1."
)
_PRECOMPUTED = (
    "the audit cannot check whether a column already holds the future, as a centred average does"
)


@dataclass(frozen=True)
class Check:
    """`failed` and `leak` are findings. A `note` is advice, and `skipped` was not checked."""

    name: str
    result: Literal["ok", "note", "skipped", "failed", "leak"]
    detail: str
    advice: str = ""


@dataclass(frozen=True)
class Auditor:
    member: Member
    data: Dataset
    noise: Dataset  # random walks, on which no model can have skill
    settings: Settings

    def checks(self) -> Iterator[Check]:
        had_torch = "torch" in sys.modules
        first = self._run(self.data)
        if not had_torch and "torch" in sys.modules:  # it had more threads than later runs will
            first = self._run(self.data)
        yield self._contract(first.outcome)
        if isinstance(first.outcome, Forecast):
            yield self._repeatability(first.outcome)
            yield self._use_of_history(first.outcome)
            yield self._updates(first)
            yield self._awkward_data()
        elif first.outcome.status == "skipped":
            return
        yield from run_isolated(lambda: [*self._fast_path()], self.settings.seed)
        yield self._skill()
        yield Check("precomputed columns", "skipped", _PRECOMPUTED)

    def _block(self, data: Dataset, **changes: Any) -> tuple[Block, Task]:
        settings = self.settings.model_copy(update=changes)
        plan = make_plan(data, settings)
        return make_blocks(plan, self.member.pool)[0], plan.task(settings, settings.seed)

    def _run(self, data: Dataset, update: int | None = None, **changes: Any) -> BlockResult:
        return run_block(self.member, *self._block(data, **changes), update)

    def _repeats(self, first: Forecast, data: Dataset, **changes: Any) -> bool:
        """Whether a run on `data` gives the same forecasts as `first`."""
        outcome = self._run(data, **changes).outcome
        given = outcome.parts() if isinstance(outcome, Forecast) else {}
        return all(
            name in given and np.allclose(part, given[name], rtol=1e-9, atol=0)
            for name, part in first.parts().items()
        )

    def _contract(self, first: Forecast | Problem) -> Check:
        if isinstance(first, Problem):
            return _of_problem("contract", first)
        one_step = self._run(self.data, horizon=1).outcome
        if isinstance(one_step, Problem) and one_step.status != "skipped":
            return _of_problem("contract", one_step)
        horizon = self.settings.horizon
        return Check("contract", "ok", f"usable forecasts at horizons 1 and {horizon}")

    def _repeatability(self, first: Forecast) -> Check:
        check, data = partial(Check, "repeatability"), self.data
        if not self._repeats(first, data):
            return check("failed", "two runs with one seed gave different forecasts", _FIX_SEED)
        # After a fit on other values under one name, that name must do as well as an unused one.
        used, unused = samples.renamed(data, "_a"), samples.renamed(data, "_b")
        self._run(samples.changed(used, samples.backwards), origins=1)
        if not self._repeats(first, used) and self._repeats(first, unused):
            return check("leak", "a fit depends on earlier fits of the same series", _FIX_MEMORY)
        is_random = any(member.spec.random for member in self.member.family())
        if not is_random and not self._repeats(first, data, seed=self.settings.seed + 1):
            advice = "Set random=True in its ModelSpec, so that --seeds repeats it."
            return check("note", "its forecasts depend on the seed", advice)
        return check("ok", "two runs with one seed gave the same forecasts")

    def _use_of_history(self, first: Forecast) -> Check:
        check, cutoffs = partial(Check, "history"), self._block(self.data)[0].cutoffs
        if len(cutoffs) == 1:
            return check("skipped", "no origin comes after the fit")
        if not self._repeats(first, samples.moved_after(self.data, cutoffs[0])):
            return check("ok", "its forecasts depend on the rows since the fit")
        ignores = "predict ignores the rows since the fit"
        # On returns the last rows matter little to any model, so prices are tried too.
        if any(map(self._forecasts_from_end_of_fit, (self.data, self.noise))):
            return check("failed", f"{ignores}, and forecasts from the fit's end", _FIX_HISTORY)
        return check("note", f"{ignores}, which suits only a constant or a fixed curve")

    def _forecasts_from_end_of_fit(self, data: Dataset) -> bool:
        """Whether the forecast follows a rise in the fit's last tenth more than halfway.

        A constant does not follow at all, a mean by a tenth, and a straight trend by a third.
        """
        span = next(span for span in self._block(data)[0].spans if len(span.ends))
        end = int(span.ends[0])
        since = span.history.dates.values[end - max((end - span.start) // 10, 1)]
        rise = 2 * float(np.ptp(span.history.y))
        raised = samples.changed(data, lambda s: replace(s, y=s.y + rise * (s.dates >= since)))
        before, after = (
            point_of(outcome) if isinstance(outcome, Forecast) else None
            for outcome in (self._run(data).outcome, self._run(raised).outcome)
        )
        return before is not None and after is not None and after[0, 0] - before[0, 0] > rise / 2

    def _updates(self, first: BlockResult) -> Check:
        if not first.updates:
            return Check("update", "skipped", "the model cannot be updated")
        outcome = self._run(self.data, update=max(1, (self.settings.origins or 0) // 3)).outcome
        if isinstance(outcome, Problem):
            return _of_problem("update", outcome)
        return Check("update", "ok", "usable forecasts after each update")

    def _awkward_data(self) -> Check:
        for what, change in samples.AWKWARD.items():
            outcome = self._run(samples.changed(self.data, change), origins=5).outcome
            if isinstance(outcome, Problem) and outcome.status != "skipped":
                return Check("awkward data", "note", f"on {what}: {outcome.reason}", _FIX_CONTRACT)
        return Check("awkward data", "ok", "it forecasts or declines negative and constant values")

    def _fitted(self, block: Block, task: Task) -> FastPath:
        """The fitted model, with the origins of the block's first series that has any."""
        span = next(span for span in block.spans if len(span.ends))
        model = BlockRun(self.member, block, task, lambda origin: None).model
        return FastPath(model, block.rows_of(span, task.horizon), span.ends - span.start, task)

    def _fast_path(self) -> Iterator[Check]:
        try:
            path = self._fitted(*self._block(self.data))
        except (Exception, SystemExit):  # the contract check has reported it
            return
        if not path.model.has_fast_path or path.model.predicts_panel:
            yield Check("look-ahead", "ok", "it uses no predict_many, so it never gets a later row")
            return
        history, origins = path.history, np.arange(len(path.ends))

        def agrees() -> None:
            path.require_agreement(path.at_once(history), path.one_by_one(origins), origins)

        def ignores_later_rows(**real_fields: Any) -> None:
            real = path.at_once(history)
            for origin in range(len(origins) - 1):
                path.require_unchanged(real, path.with_false_future(origin, **real_fields), origin)

        every = f"at each of {len(origins):,} origins"
        yield _tried("predict_many", agrees, f"equals predict {every}")
        unchanged: dict[str, dict[str, Any]] = {"target": {"covariates": history.covariates}}
        if history.covariates:
            unchanged["covariates"] = {"y": history.y}
        for part, fields in unchanged.items():
            passed = f"predict_many reads no row of the {part} after the cutoff, {every}"
            yield _tried(f"later {part}", partial(ignores_later_rows, **fields), passed)

    def _skill(self) -> Check:
        check = partial(Check, "random walk")
        block, task = self._block(self.noise, horizon=1, origins=samples.TEST_ROWS)
        span = block.spans[0]

        def unchecked() -> Forecast | Problem:
            """Without a run's check of the fast path, which would hide a leak's skill."""
            path = self._fitted(block, task)
            if path.model.predicts_panel:
                return run_block(self.member, block, task).outcome
            return path.model.roll(path.history, path.ends, task)

        try:
            outcome = run_isolated(unchecked, task.seed)
        except (Exception, SystemExit) as error:
            return check("skipped", f"it gave no forecasts: {one_line(error)}")
        if isinstance(outcome, Problem):
            return _of_problem("random walk", outcome)
        forecast, last = outcome[: len(span.ends)], span.history.y[span.ends - 1]
        move = span.history.y[span.ends] - last
        losses = {}  # each less that of a forecast of no change
        if (point := point_of(forecast)) is not None:
            predicted = point[:, 0] - last
            losses["absolute errors"] = (np.abs(move - predicted) - np.abs(move)) / last
            losses["predicted directions"] = -np.sign(predicted) * np.sign(move)
        if forecast.p_up is not None:
            losses["p_up"] = -np.sign(forecast.p_up[:, 0] - 0.5) * np.sign(move)
        for what, differences in losses.items():
            statistic, p_value = diebold_mariano(differences, overlap=1)
            if statistic < 0 and p_value < _SKILL_LEVEL:
                detail = f"shows skill in its {what} on pure noise (p = {p_value:.1g})"
                return check("leak", detail, _FIX_LEAK)
        return check("ok", f"no skill in {len(last):,} forecasts of pure noise")


def _of_problem(name: str, problem: Problem) -> Check:
    if problem.status == "skipped":
        return Check(name, "skipped", problem.reason)
    if problem.status == "leak":
        return Check(name, "leak", problem.reason, _FIX_LEAK)
    advice = _FIX_AGREEMENT if "disagrees" in problem.reason else _FIX_CONTRACT
    advice = _FIX_SEED if "two results" in problem.reason else advice
    where = problem.trace.strip().rpartition('File "')[2].partition("\n")[0].replace('"', "")
    return Check(name, "failed", f"{problem.reason} ({where})" if where else problem.reason, advice)


def _tried(name: str, check: Callable[[], None], passed: str) -> Check:
    try:
        check()
    except BadForecast as error:
        reason = f"at cutoff {date_text(pd.Timestamp(error.cutoff))}, {error}"
        return _of_problem(name, replace(Problem.of(error), reason=reason))
    except (Exception, SystemExit) as error:
        return Check(name, "failed", one_line(error), _FIX_CONTRACT)
    return Check(name, "ok", passed)
