"""What a run has to do: each model's blocks, less those that cannot run or are in the cache."""

import hashlib
from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from bench.backtest.block import Block, make_blocks
from bench.backtest.plan import Plan
from bench.backtest.results import BlockResult, ModelResult, Problem
from bench.cache.code import Code, CodeReader
from bench.cache.store import Store
from bench.contract import Task
from bench.models.lineup import Entry
from bench.registry import Registry
from bench.settings import Settings


class Work:
    """Holds a result for each model and seed, filled from the cache as far as that goes."""

    def __init__(
        self,
        entries: Sequence[Entry],
        plan: Plan,
        settings: Settings,
        registry: Registry,
        store: Store | None,
    ) -> None:
        self.plan, self.settings, self.plugin_files = plan, settings, registry.files
        self._store = store
        self._reader = CodeReader(registry)
        self._data_digest = cache(partial(_data_digest, horizon=plan.horizon))
        blocks = cache(partial(make_blocks, plan))
        self.results = [
            ModelResult(entry, blocks(entry.pool), settings.seed + repeat, repeat)
            for entry in entries
            for repeat in range(settings.seeds if entry.is_random else 1)
        ]
        for result in self.results:
            if obstacle := _obstacle(result, plan):
                result.stop_at(0, obstacle)
            elif store and self.code(result):
                numbers = range(len(result.blocks))
                for number, found in enumerate(store.fetch(self._keys(result, numbers))):
                    if found:
                        result.add(number, found)
                result.cached = len(result.done)

    def task(self, result: ModelResult) -> Task:
        plan, device = self.plan, self.settings.device
        return Task(horizon=plan.horizon, season=plan.season, seed=result.seed, device=device)

    def code(self, result: ModelResult) -> Code | None:
        member = result.entry.member
        return self._reader.code_of(member) if self._store and member else None

    def keep(self, result: ModelResult, finished: dict[int, BlockResult]) -> None:
        """Caches the blocks that have forecasts."""
        good = {n: each for n, each in finished.items() if not isinstance(each.outcome, Problem)}
        if self._store and good and self.code(result) and self._reader.is_current():
            self._store.put(dict(zip(self._keys(result, list(good)), good.values(), strict=True)))

    def _keys(self, result: ModelResult, numbers: Sequence[int]) -> list[bytes]:
        member, code = result.entry.member, self.code(result)
        if not (member and code):
            return []
        shared = repr((code.digest, member.as_given(), self.task(result), self.settings.update))
        digests = (self._data_digest(result.blocks[number]) for number in numbers)
        return [hashlib.sha256(shared.encode() + digest).digest() for digest in digests]


def _obstacle(result: ModelResult, plan: Plan) -> Problem | None:
    """Why the model cannot run, if that is plain before any fit."""
    member = result.entry.member
    if member is None:
        return Problem("skipped", result.entry.absence)
    if member.pool == "group" and not any(tested.history.group for tested in plan.tested):
        return Problem("skipped", "the data has no groups; give them with --groups")
    if member.min_history > 1:
        shortest = min(result.blocks, key=lambda block: block.training_rows)
        if (rows := shortest.training_rows) < member.min_history:
            reason = f"needs at least {member.min_history:,} rows and has {rows:,}"
            return Problem("skipped", reason, shortest.place())
    return None


def _data_digest(block: Block, horizon: int) -> bytes:
    """Of all that a model is shown in the block, and of nothing after it."""
    digest = hashlib.sha256(repr((block.name, block.pooled, len(block.cutoffs))).encode())
    digest.update(block.cutoffs.tobytes())
    for span in block.spans:
        shown = block.rows_of(span, horizon)
        ahead = shown.ahead
        arrays = [span.ends - span.start, shown.dates.asi8, ahead.dates.asi8, shown.y]
        arrays += [*shown.covariates.values(), *ahead.covariates.values()]
        names = shown.name, shown.group, shown.kind, list(shown.covariates), list(ahead.covariates)
        digest.update(repr((names, [len(array) for array in arrays])).encode())
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
    return digest.digest()
