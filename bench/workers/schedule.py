"""Spreads the remaining blocks over the workers in batches, and collects their results."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module

from loky import cpu_count

from bench.backtest.results import BlockResult, ModelResult
from bench.registry.member import Member
from bench.workers.batch import run_batch
from bench.workers.cluster import Cluster, cluster_workers
from bench.workers.interrupts import uninterrupted
from bench.workers.process import Failure
from bench.workers.work import Work
from bench.workers.worker import POLL_S, Worker, WorkerOptions, local_workers

# A block that is no longer needed often fails at once too, which saves starting a new process.
_GRACE_S = 2.0
_BATCHES_PER_WORKER = 8
_CLUSTER_BATCHES = 256  # sent to a cluster at once, unless --jobs says otherwise
# A batch of blocks sent to a worker takes between these estimated times, in seconds.
_BATCH_S = (0.05, 10.0)

# Is given the models that have blocks waiting, and each running model's origins done so far.
Watcher = Callable[[Collection[ModelResult], Mapping[ModelResult, int]], None]


def run_blocks(work: Work, watch: Watcher, verbose: bool, preload: Sequence[str] = ()) -> None:
    """Completes `work.results`. The modules in `preload` are imported while the workers start."""
    settings = work.settings
    count = settings.jobs or (_CLUSTER_BATCHES if settings.scheduler else cpu_count())
    queues = [_Queue(each, each.entry.member, count) for each in work.results if each.entry.member]
    watch({queue.result for queue in queues if queue.batches}, {})
    if count := min(count, sum(len(queue.batches) for queue in queues)):
        options = WorkerOptions(settings.timeout, verbose, work.plugin_files)
        start = partial(cluster_workers, work) if settings.scheduler else local_workers
        with start(count, options) as workers:
            _Schedule(work, queues, workers).run(watch, preload)
    for result in work.results:
        result.require_same_parts()


class _Queue:
    """The batches of one model that no worker has been given yet, as lists of block numbers."""

    def __init__(self, result: ModelResult, member: Member, workers: int) -> None:
        self.result, self.member = result, member
        self.cost, self.libraries, numbers = member.cost, member.libraries, result.waiting
        even_share = math.ceil(len(numbers) / (workers * _BATCHES_PER_WORKER))
        fewest, most = (math.ceil(seconds / max(self.cost, 1e-3)) for seconds in _BATCH_S)
        size = min(max(even_share, fewest), most)
        self.batches = [numbers[first : first + size] for first in range(0, len(numbers), size)]


class _Schedule:
    """A thread waits for each running batch. Everything else happens on the caller's thread."""

    def __init__(self, work: Work, queues: list[_Queue], pool: Sequence[Worker | Cluster]) -> None:
        self._work, self._queues, self._workers = work, queues, pool
        self._threads = ThreadPoolExecutor(len(pool))
        self._is_stopping = False
        # These two go by the worker's number.
        self._running: dict[int, tuple[Future[dict[int, BlockResult]], _Queue, list[int]]] = {}
        self._imported: list[set[str]] = [set() for _ in pool]

    def run(self, watch: Watcher, preload: Sequence[str]) -> None:
        try:
            with uninterrupted():
                self._hand_out()
                for module in preload:
                    import_module(module)
            while self._running:
                wait([future for future, *_ in self._running.values()], POLL_S, FIRST_COMPLETED)
                self._collect()
                self._hand_out()
                watch({queue.result for queue in self._queues if queue.batches}, self._progress())
        finally:
            self._is_stopping = True
            self._threads.shutdown()

    def _hand_out(self) -> None:
        for worker, imported in enumerate(self._imported):
            if worker not in self._running:
                if not (queue := self._next_queue(imported)):
                    return
                numbers = queue.batches.pop(0)
                future = self._threads.submit(self._run_batch, worker, queue, numbers)
                self._running[worker] = future, queue, numbers
                imported |= queue.libraries

    def _next_queue(self, imported: set[str]) -> _Queue | None:
        """Imports take seconds, so a worker prefers its own libraries, then those nobody has.

        Among those the costliest model goes first, or one long block would run alone at the end.
        """
        anyones = set().union(*self._imported)

        def priority(queue: _Queue) -> tuple[bool, bool, float]:
            is_ready = queue.libraries <= imported
            return is_ready, is_ready or not queue.libraries & anyones, queue.cost

        return max((queue for queue in self._queues if queue.batches), key=priority, default=None)

    def _run_batch(self, worker: int, queue: _Queue, numbers: list[int]) -> dict[int, BlockResult]:
        result, settings = queue.result, self._work.settings

        def is_cancelled() -> bool:
            is_late = time.monotonic() > result.stopped_at + _GRACE_S
            return self._is_stopping or (is_late and numbers[0] >= result.fits)

        blocks = [result.blocks[number] for number in numbers]
        task = self._work.plan.task(settings, result.seed)
        batch = partial(run_batch, queue.member, blocks, task, settings.update)
        outcome = self._workers[worker].run(batch, is_cancelled)
        if not isinstance(outcome, Failure):
            return dict(zip(numbers, outcome, strict=False))
        stage, origin = max(outcome.position[0], 0), outcome.position[1]
        problem = replace(outcome.problem, place=blocks[stage].place(origin))
        return {numbers[stage]: BlockResult(problem, outcome.seconds)}

    def _collect(self) -> None:
        for worker, (future, queue, numbers) in list(self._running.items()):
            if not future.done():
                continue
            del self._running[worker]
            with suppress(CancelledError):
                self._work.record(queue.result, finished := future.result())
                rest = numbers[numbers.index(max(finished)) + 1 :]
                middle = len(rest) // 2  # in two halves, so that another worker can help
                batches = [rest[:middle], rest[middle:], *queue.batches]
                queue.batches = [each for each in batches if each and each[0] < queue.result.fits]

    def _progress(self) -> Counter[ModelResult]:
        done: Counter[ModelResult] = Counter()
        for worker, (_, queue, numbers) in self._running.items():
            stage, origin = (max(each, 0) for each in self._workers[worker].position)
            blocks = queue.result.blocks
            done[queue.result] += origin + sum(len(blocks[n].places) for n in numbers[:stage])
        return done
