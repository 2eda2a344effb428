"""Runs one block: a fit from scratch, then forecasts and updates up to the next fit."""

import multiprocessing
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bench.backtest.block import FITTING, Block, rows_until
from bench.backtest.fast_path import FastPath, Leak
from bench.backtest.isolation import isolated, torch_is_unseeded
from bench.backtest.plan import Dates
from bench.backtest.results import BlockResult, Problem, Status
from bench.backtest.rolling import BadForecast, Revealed, checked, has_fast_path, joined, predict
from bench.backtest.watched import WatchedColumns
from bench.core.contract import Forecast, History, Task
from bench.core.errors import Decline, one_line
from bench.registry.member import Member

# Up to here, checking a fast path would take more calls than it saves.
_FEW_ORIGINS = 4


def run_block(
    member: Member,
    block: Block,
    task: Task,
    update: int | None = None,
    on_origin: Callable[[int], None] = lambda origin: None,
) -> BlockResult:
    """Never raises for a model's fault. `on_origin` hears which origin is being worked on."""
    started = time.perf_counter()
    current = FITTING

    def reach(origin: int) -> None:
        nonlocal current
        current = origin
        on_origin(origin)

    def attempt() -> BlockResult:
        with isolated(task.seed):
            return _Execution(member(), block, task, reach).run(update)

    try:
        had_torch = "torch" in sys.modules
        result = attempt()
        if not had_torch and torch_is_unseeded(task.seed):  # or a new worker would give other draws
            result = attempt()
    except Decline as error:
        result = BlockResult(Problem("skipped", " ".join(str(error).split()), block.place(current)))
    except BadForecast as error:
        status: Status = "leak" if isinstance(error, Leak) else "failed"
        result = BlockResult(Problem(status, str(error), block.place(current, error.cutoff)))
    except BaseException as error:  # sys.exit too
        if isinstance(error, KeyboardInterrupt) and not multiprocessing.parent_process():
            raise  # the user's; a worker gets none but from its model
        trace = traceback.format_exc()
        result = BlockResult(Problem("failed", one_line(error), block.place(current), trace))
    return replace(result, seconds=time.perf_counter() - started)


class _Series:
    """One series of a block, and its forecasts so far."""

    def __init__(
        self, block: Block, number: int, first_origin: int, horizon: int, read: set[str]
    ) -> None:
        span = block.spans[number]
        history = block.rows_of(span, horizon)
        self.history = replace(history, covariates=WatchedColumns(history.covariates, read))
        self.revealed = Revealed(self.history, len(self.history.y), horizon)
        self.ends, self.cutoffs = span.ends - span.start, span.cutoffs
        self.first_origin = first_origin
        self.pieces: dict[int, Forecast] = {}  # by the first of their origins

    def at(self, cutoff: np.datetime64) -> History:
        return self.revealed.until(rows_until(self.history, cutoff))

    def origins_in(self, cutoffs: Dates) -> range:
        first = int(self.cutoffs.searchsorted(cutoffs[0]))
        return range(first, int(self.cutoffs.searchsorted(cutoffs[-1], "right")))


class _Execution:
    def __init__(self, model: Any, block: Block, task: Task, reach: Callable[[int], None]) -> None:
        self.model, self.block, self.task, self.reach = model, block, task, reach
        self.as_panel = block.pooled or (not hasattr(model, "fit") and hasattr(model, "fit_panel"))
        firsts = np.cumsum([0, *(len(span.ends) for span in block.spans[:-1])]).tolist()
        self.read: set[str] = set()
        self.series = [
            _Series(block, n, first, task.horizon, self.read) for n, first in enumerate(firsts)
        ]

    def run(self, update: int | None) -> BlockResult:
        cutoffs = self.block.cutoffs
        self._estimate("fit", 0)
        chosen = {str(k): str(v) for k, v in dict(getattr(self.model, "chosen", {})).items()}
        method = getattr(self.model, "update_panel" if self.as_panel else "update", None)
        updates = callable(method) and bool(getattr(self.model, "can_update", True))
        size = update if update and updates else len(cutoffs)
        for first in range(0, len(cutoffs), size):
            if first:
                self._estimate("update", first)
            if hasattr(self.model, "predict_panel"):
                self._forecast_together(cutoffs[first : first + size])
            else:
                one_by_one = size == 1 or (size < len(cutoffs) and size <= _FEW_ORIGINS)
                for series in self.series:
                    self._forecast(series, cutoffs[first : first + size], one_by_one)
        pieces = [(series, origin) for series in self.series for origin in series.pieces]
        forecast = joined(
            [series.pieces[origin] for series, origin in pieces],
            (series.history.dates[series.ends[origin] - 1] for series, origin in pieces),
        )
        return BlockResult(
            forecast,
            updates=updates,
            chosen=chosen,
            columns_read=sorted(self.read),
            read_other_series=len(self.series) > 1 and hasattr(self.model, "predict_panel"),
        )

    def _estimate(self, method: str, origin: int) -> None:
        self.reach(FITTING if self.block.pooled else origin)
        known = [series.at(self.block.cutoffs[origin]) for series in self.series]
        if self.as_panel:
            getattr(self.model, f"{method}_panel")(known, self.task)
        else:
            getattr(self.model, method)(known[0], self.task)

    def _forecast(self, series: _Series, cutoffs: Dates, one_by_one: bool) -> None:
        origins = series.origins_in(cutoffs)
        if origins and has_fast_path(self.model) and not one_by_one:

            def reach(origin: int) -> None:
                self.reach(series.first_origin + origins[origin])

            ends = series.ends[origins.start : origins.stop]
            path = FastPath(self.model, series.history, ends, self.task, reach)
            series.pieces[origins.start] = path.checked_forecast()
            return
        for origin in origins:
            self.reach(series.first_origin + origin)
            known = series.revealed.until(int(series.ends[origin]))
            series.pieces[origin] = predict(self.model, known, self.task)[None]

    def _forecast_together(self, cutoffs: Dates) -> None:
        for place, cutoff in enumerate(cutoffs):
            self.reach(FITTING)
            known = [series.at(cutoff) for series in self.series]
            given = list(self.model.predict_panel(known, self.task))
            if len(given) != len(known):
                raise ValueError(
                    f"predict_panel gave {len(given)} forecasts for {len(known)} series"
                )
            for series, history, forecast in zip(self.series, known, given, strict=True):
                for origin in series.origins_in(cutoffs[place : place + 1]):
                    self.reach(series.first_origin + origin)
                    usable = checked(forecast, "predict_panel", history, None, self.task)
                    series.pieces[origin] = usable[None]
