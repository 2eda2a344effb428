"""Runs one block: a fit from scratch, then forecasts and updates up to the next fit."""

import multiprocessing
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.backtest.adapter import BadForecast, ModelAdapter, checked, joined
from bench.backtest.barrier import Revealed, WatchedColumns
from bench.backtest.block import FITTING, Block, rows_until
from bench.backtest.fast_path import FastPath, OnOrigin
from bench.backtest.isolation import run_isolated
from bench.backtest.results import BlockResult, Problem
from bench.core.contract import Forecast, History, Task
from bench.data.dataset import Dates
from bench.registry.member import Member

# With no more origins than this between updates, checking a fast path costs more than it saves.
_FEW_ORIGINS = 4


def run_block(
    member: Member,
    block: Block,
    task: Task,
    update: int | None = None,
    on_origin: OnOrigin = lambda origin: None,
) -> BlockResult:
    """A model's fault is not raised, but returned as a `Problem`."""
    started = time.perf_counter()
    current = FITTING

    def reach(origin: int) -> None:
        nonlocal current
        current = origin
        on_origin(origin)

    try:
        result = run_isolated(lambda: BlockRun(member, block, task, reach).run(update), task.seed)
    except BaseException as error:  # sys.exit too
        if isinstance(error, KeyboardInterrupt) and not multiprocessing.parent_process():
            raise  # the user pressed Ctrl-C; in a worker, only a model can raise this
        cutoff = error.cutoff if isinstance(error, BadForecast) else None
        result = BlockResult(Problem.of(error, block.place(current, cutoff)))
    return replace(result, seconds=time.perf_counter() - started)


class BlockRun:
    """Builds and fits a block's model. Origins are numbered through the block, span after span."""

    def __init__(self, member: Member, block: Block, task: Task, reach: OnOrigin) -> None:
        self.model = ModelAdapter(member(), block.pooled)
        self._block, self._task, self._reach = block, task, reach
        self._read: set[str] = set()
        self._histories = [
            replace(rows, covariates=WatchedColumns(rows.covariates, self._read))
            for rows in (block.rows_of(span, task.horizon) for span in block.spans)
        ]
        self._revealed = [Revealed(rows, len(rows.y), task.horizon) for rows in self._histories]
        self._ends = np.concatenate([span.ends - span.start for span in block.spans])
        self._cutoffs = np.concatenate([span.cutoffs for span in block.spans])
        self._bounds = np.cumsum([0, *(len(span.ends) for span in block.spans)]).tolist()
        self._forecasts: dict[int, Forecast] = {}  # by the first of their origins
        self._estimate(self.model.fit, 0)

    def run(self, update: int | None) -> BlockResult:
        model, cutoffs = self.model, self._block.cutoffs
        chosen = {str(name): str(value) for name, value in model.chosen.items()}
        updates = model.can_update
        size = update if update and updates else len(cutoffs)
        one_by_one = size == 1 or (size < len(cutoffs) and size <= _FEW_ORIGINS)
        for first in range(0, len(cutoffs), size):
            if first:
                self._estimate(model.update, first)
            if model.predicts_panel:
                self._forecast_panel(cutoffs[first : first + size])
            else:
                for series in range(len(self._histories)):
                    self._forecast(series, cutoffs[first : first + size], one_by_one)
        origins = sorted(self._forecasts)
        return BlockResult(
            joined([self._forecasts[origin] for origin in origins], self._cutoffs[origins]),
            updates=updates,
            chosen=chosen,
            columns_read=sorted(self._read),
            read_other_series=len(self._histories) > 1 and model.predicts_panel,
        )

    def _known_at(self, cutoff: np.datetime64) -> list[History]:
        pairs = zip(self._revealed, self._histories, strict=True)
        return [revealed.until(rows_until(history, cutoff)) for revealed, history in pairs]

    def _origins(self, series: int, first: np.datetime64, last: np.datetime64) -> range:
        start, stop = self._bounds[series : series + 2]
        own = self._cutoffs[start:stop]
        return range(start + own.searchsorted(first), start + own.searchsorted(last, "right"))

    def _estimate(self, method: Callable[[list[History], Task], None], number: int) -> None:
        self._reach(FITTING if self._block.pooled else number)
        method(self._known_at(self._block.cutoffs[number]), self._task)

    def _forecast(self, series: int, cutoffs: Dates, one_by_one: bool) -> None:
        origins = self._origins(series, cutoffs[0], cutoffs[-1])
        if origins and self.model.has_fast_path and not one_by_one:
            history, ends = self._histories[series], self._ends[origins.start : origins.stop]
            path = FastPath(self.model, history, ends, self._task, self._reach, origins.start)
            self._forecasts[origins.start] = path.checked_forecast()
            return
        for origin in origins:
            self._reach(origin)
            known = self._revealed[series].until(int(self._ends[origin]))
            self._forecasts[origin] = self.model.predict(known, self._task)[None]

    def _forecast_panel(self, cutoffs: Dates) -> None:
        for cutoff in cutoffs:
            self._reach(FITTING)
            known = self._known_at(cutoff)
            for series, forecast in enumerate(self.model.predict_panel(known, self._task)):
                for origin in self._origins(series, cutoff, cutoff):
                    self._reach(origin)
                    usable = checked(forecast, "predict_panel", known[series], self._task)
                    self._forecasts[origin] = usable[None]
