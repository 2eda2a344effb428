"""What a run has to do: each model's blocks, less those that cannot run or are in the cache."""

import hashlib
from collections.abc import Sequence
from functools import cache, partial

from bench.backtest.block import make_blocks
from bench.backtest.plan import Plan
from bench.backtest.results import BlockResult, ModelResult, Problem
from bench.core.contract import Task
from bench.core.settings import Settings
from bench.registry.plugins import Registry
from bench.registry.selection import Entry
from bench.workers.cache.code import Code, CodeReader
from bench.workers.cache.data_digests import DataDigests
from bench.workers.cache.store import Store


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
        self._data_digest = cache(DataDigests(plan.horizon).of)
        blocks = cache(partial(make_blocks, plan))
        self.results = [
            ModelResult(entry, blocks(entry.pool), settings.seed + repeat, repeat)
            for entry in entries
            for repeat in range(settings.seeds if entry.is_random else 1)
        ]
        for result in self.results:
            if obstacle := _obstacle(result, plan):
                result.stop_at(0, obstacle)
            elif store and self.is_kept(result):
                numbers = range(len(result.blocks))
                for number, found in enumerate(store.fetch(self._keys(result, numbers))):
                    if found and found.seconds <= settings.timeout:
                        result.add(number, found)
                result.cached = len(result.done)

    def task(self, result: ModelResult) -> Task:
        plan, name, device = self.plan, self.settings.task, self.settings.device
        return Task(
            name=name, horizon=plan.horizon, season=plan.season, seed=result.seed, device=device
        )

    def code(self, result: ModelResult) -> Code | None:
        member = result.entry.member
        return self._reader.code_of(member) if member else None

    def is_kept(self, result: ModelResult) -> bool:
        """Whether the model's blocks go into the cache."""
        return bool(self._store and result.entry.member and not self.why_not_kept(result))

    def why_not_kept(self, result: ModelResult) -> str:
        """What keeps this model out of a cache that is in use, if anything does."""
        code = self._store and self.code(result)
        return code.doubt if code else ""

    def keep(self, result: ModelResult, finished: dict[int, BlockResult]) -> None:
        """Caches the blocks that have forecasts."""
        good = {n: each for n, each in finished.items() if not isinstance(each.outcome, Problem)}
        if self._store and good and self.is_kept(result) and self._reader.is_current():
            self._store.put(dict(zip(self._keys(result, list(good)), good.values(), strict=True)))

    def _keys(self, result: ModelResult, numbers: Sequence[int]) -> list[bytes]:
        if not (code := self.code(result)):
            return []
        shared = code.digest + repr((self.task(result), self.settings.update)).encode()
        digests = (self._data_digest(result.blocks[number]) for number in numbers)
        return [hashlib.sha256(shared + digest).digest() for digest in digests]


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
