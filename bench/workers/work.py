"""What a run has to do: each model's blocks, less those that cannot run or are in the cache."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache, partial

from bench.backtest.block import make_blocks
from bench.backtest.plan import Plan
from bench.backtest.results import BlockResult, ModelResult, Problem
from bench.core.settings import Settings
from bench.registry.model_selection import Entry
from bench.registry.plugins import Registry
from bench.workers.cache.digests import DataDigests, code_of
from bench.workers.cache.installation import Installation
from bench.workers.cache.store import Store


class Work:
    """Holds a result for each model and seed, which starts with the blocks found in the cache."""

    def __init__(
        self,
        entries: Sequence[Entry],
        plan: Plan,
        settings: Settings,
        registry: Registry,
        store: Store | None,
    ) -> None:
        self.plan, self.settings, self.plugin_files = plan, settings, registry.files
        self._store, self._installation = store, Installation()
        self._code = cache(partial(code_of, registry, self._installation))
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
                keys = self._keys(result, range(len(result.blocks)))
                for number, found in enumerate(store.fetch(keys)):
                    if found and found.seconds <= settings.timeout:
                        result.add(number, found)
                result.cached = len(result.done)

    def sources(self) -> dict[str, bytes]:
        """A digest of each package, other than libraries, that the remaining blocks may import."""
        codes = (self._code(result.entry.member) for result in self.results if result.waiting)
        return {name: digest for code in codes for name, digest in code.sources.items()}

    def is_kept(self, result: ModelResult) -> bool:
        """Whether the model's blocks go into the cache."""
        return bool(self._store and result.entry.member and not self.why_not_kept(result))

    def why_not_kept(self, result: ModelResult) -> str:
        """If the cache is in use and cannot hold this model's blocks, the reason."""
        return self._code(result.entry.member).doubt if self._store and result.entry.member else ""

    def record(self, result: ModelResult, finished: dict[int, BlockResult]) -> None:
        """Adds blocks to a model's result, and caches those that have forecasts."""
        for number, block in finished.items():
            result.add(number, block)
        good = {number: block for number, block in finished.items() if number in result.done}
        if self._store and good and self.is_kept(result) and self._installation.is_unchanged():
            self._store.put(dict(zip(self._keys(result, good), good.values(), strict=True)))

    def _keys(self, result: ModelResult, numbers: Iterable[int]) -> list[bytes]:
        options = repr((self.plan.task(self.settings, result.seed), self.settings.update))
        shared = self._code(result.entry.member).digest + options.encode()
        digests = (self._data_digest(result.blocks[number]) for number in numbers)
        return [hashlib.sha256(shared + digest).digest() for digest in digests]


def _obstacle(result: ModelResult, plan: Plan) -> Problem | None:
    """Why the model cannot run, if that is known before any fit."""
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
