"""Runs one block: a fit from scratch, then a forecast at each origin up to the next fit."""

import hashlib
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from bench.backtest.fast_path import FastPath, Leak
from bench.backtest.isolation import isolated, torch_is_unseeded
from bench.backtest.plan import Span
from bench.contract import Ahead, Forecast, History, Task, date_text
from bench.errors import Decline, one_line
from bench.models.member import Member
from bench.toolkit.rolling import BadForecast, has_fast_path, predict_each, until
from bench.wording import printable

Status = Literal["ok", "failed", "timeout", "leak", "skipped"]


@dataclass(frozen=True)
class Problem:
    """Why a block has no forecasts."""

    status: Status
    reason: str
    place: str = ""
    trace: str = ""

    @classmethod
    def at(cls, span: Span, origin: int, status: Status, reason: str, trace: str = "") -> "Problem":
        return cls(status, reason, _place(span, date_text(span.cutoff(origin))), trace)

    def detail(self, label: str) -> str:
        return printable(f"{label}{self.place}: {self.reason}")


@dataclass(frozen=True, eq=False)
class BlockResult:
    outcome: Forecast | Problem
    seconds: float = 0.0


def block_seed(run_seed: int, identity: str, span: Span) -> int:
    """Depends on nothing but the block, so neither on the workers nor on the other models."""
    key = repr((run_seed, identity, span.history.name, date_text(span.cutoff())))
    return int.from_bytes(hashlib.sha256(key.encode()).digest()[:4], "big") >> 1


def run_block(
    member: Member, span: Span, task: Task, on_origin: Callable[[int], None] = lambda origin: None
) -> BlockResult:
    """Never raises for a model's fault. `on_origin` hears which origin is being worked on."""
    started = time.perf_counter()
    current = 0

    def reach(origin: int) -> None:
        nonlocal current
        current = origin
        on_origin(origin)

    outcome: Forecast | Problem
    try:
        had_torch = "torch" in sys.modules
        outcome = _fit_and_forecast(member, span, task, reach)
        if not had_torch and torch_is_unseeded(task.seed):  # or a new worker would give other draws
            outcome = _fit_and_forecast(member, span, task, reach)
    except Decline as error:
        outcome = Problem.at(span, current, "skipped", " ".join(str(error).split()))
    except BadForecast as error:
        status: Status = "leak" if isinstance(error, Leak) else "failed"
        outcome = Problem(status, str(error), _place(span, date_text(error.cutoff)))
    except BaseException as error:  # sys.exit too; a worker gets no Ctrl-C of its own
        outcome = Problem.at(span, current, "failed", one_line(error), traceback.format_exc())
    return BlockResult(outcome, time.perf_counter() - started)


def _place(span: Span, cutoff: str) -> str:
    return f" on {span.history.name} at cutoff {cutoff}"


def _fit_and_forecast(
    member: Member, span: Span, task: Task, on_origin: Callable[[int], None]
) -> Forecast:
    history, ends = _rows_of(span, task.horizon), span.ends - span.start
    with isolated(task.seed):
        model = member()
        model.fit(until(history, int(ends[0]), task.horizon), task)
        if has_fast_path(model):
            return FastPath(model, history, ends, task, on_origin).checked_forecast()
        return predict_each(model, history, ends, task, on_origin)


def _rows_of(span: Span, horizon: int) -> History:
    """From the window's start to the last cutoff. Models get only copies of this."""
    whole, last = span.history, int(span.ends[-1])
    rows = slice(span.start, last)
    return replace(
        whole,
        y=whole.y[rows],
        dates=whole.dates[rows],
        covariates={name: values[rows] for name, values in whole.covariates.items()},
        ahead=Ahead(whole.dates[last : last + horizon]),
    )
