"""Spreads the blocks that are still to do over the workers, and collects what comes back."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from importlib import import_module

import cloudpickle
from loky import cpu_count

from bench.backtest.results import ModelResult, Problem
from bench.core.errors import one_line
from bench.workers.interrupts import uninterrupted
from bench.workers.pool import Runner, workers
from bench.workers.work import Work
from bench.workers.worker import Bundle, BundleResult

_POLL_S = 0.05
# A block that is no longer needed often ends the same way at once, which saves a new process.
_GRACE_S = 2.0
_BUNDLES_PER_WORKER = 8
_CLUSTER_SLOTS = 256  # bundles under way at once, unless --jobs says otherwise
# The least and the most work in a bundle, by the spec's cost. A worker hands back what it does
# not get to in time.
_BUNDLE_S = (0.05, 10.0)

# Hears of every model's result so far, and of the origins done in blocks that are under way.
Watcher = Callable[[Sequence[ModelResult], dict[ModelResult, int]], None]


@dataclass(frozen=True, eq=False)
class _Job:
    result: ModelResult
    numbers: list[int]  # of the bundle's blocks, among the model's
    bundle: Bundle
    cost: float
    libraries: frozenset[str]

    @property
    def is_wanted(self) -> bool:
        return self.numbers[0] < self.result.fits


def run_blocks(work: Work, watch: Watcher, verbose: bool, preload: Sequence[str] = ()) -> None:
    """Completes `work.results`. The modules in `preload` are imported while the workers start."""
    settings = work.settings
    size = settings.jobs or (_CLUSTER_SLOTS if settings.scheduler else cpu_count())
    jobs = [job for result in work.results for job in _jobs(work, result, size)]
    jobs.sort(key=lambda job: -job.cost)  # or one long block would end alone
    watch(work.results, {})
    if jobs:
        with _crew(work, min(size, len(jobs)), verbose) as crew:
            _Schedule(work, jobs, crew).run(watch, preload)
    for result in work.results:
        result.require_same_parts()


def _crew(work: Work, size: int, verbose: bool) -> AbstractContextManager[Sequence[Runner]]:
    settings = work.settings
    if settings.scheduler:
        from bench.workers.cluster import cluster_workers

        return cluster_workers(settings.scheduler, size, settings.timeout, verbose)
    return workers(size, settings.timeout, verbose)


def _jobs(work: Work, result: ModelResult, crew_size: int) -> Iterator[_Job]:
    member, waiting = result.entry.member, result.waiting
    if not member or not waiting:
        return
    try:
        pickled = cloudpickle.dumps(member)
    except Exception as error:
        result.stop_at(0, Problem("failed", f"cannot be sent to a worker: {one_line(error)}"))
        return
    cost = member.cost
    even_share = math.ceil(len(waiting) / (crew_size * _BUNDLES_PER_WORKER))
    fewest, most = (math.ceil(seconds / max(cost, 1e-3)) for seconds in _BUNDLE_S)
    size = min(max(even_share, fewest), most)
    task, code = work.task(result), work.code(result) if work.settings.scheduler else None
    for first in range(0, len(waiting), size):
        numbers = waiting[first : first + size]
        blocks = tuple(result.blocks[number] for number in numbers)
        bundle = Bundle(pickled, work.plugin_files, blocks, task, work.settings.update, code)
        result.bundles_left += 1
        yield _Job(result, numbers, bundle, cost, member.libraries)


class _Schedule:
    def __init__(self, work: Work, jobs: list[_Job], crew: Sequence[Runner]) -> None:
        self._work, self._crew = work, crew
        self._running: dict[Runner, _Job] = {}
        self._imported: dict[Runner, set[str]] = defaultdict(set)
        self._queues: dict[frozenset[str], list[_Job]] = defaultdict(list)  # costliest last
        for job in reversed(jobs):
            self._queues[job.libraries].append(job)

    def run(self, watch: Watcher, preload: Sequence[str]) -> None:
        with uninterrupted():
            self._hand_out()
            for module in preload:
                import_module(module)
        while self._running:
            wait([runner.future for runner in self._running], _POLL_S, FIRST_COMPLETED)
            self._collect()
            self._hand_out()
            under_way: dict[ModelResult, int] = defaultdict(int)
            for runner, job in self._running.items():
                under_way[job.result] += runner.origins_done()
            watch(self._work.results, under_way)

    def _hand_out(self) -> None:
        for runner in self._crew:
            while self._queues and runner not in self._running:
                self._start(runner, self._next_for(runner))

    def _next_for(self, runner: Runner) -> _Job:
        """Imports take seconds, so a worker keeps to its libraries, then takes unclaimed ones."""
        own, anyones = self._imported[runner], set().union(*self._imported.values())

        def appeal(libraries: frozenset[str]) -> tuple[bool, bool, float]:
            is_free = libraries <= own
            return is_free, is_free or not libraries & anyones, self._queues[libraries][-1].cost

        libraries = max(self._queues, key=appeal)
        job = self._queues[libraries].pop()
        if not self._queues[libraries]:
            del self._queues[libraries]
        return job

    def _start(self, runner: Runner, job: _Job) -> None:
        if job.is_wanted:
            runner.start(job.bundle)
            self._running[runner] = job
            self._imported[runner] |= job.libraries
        else:
            job.result.bundles_left -= 1

    def _collect(self) -> None:
        for runner, job in list(self._running.items()):
            if finished := runner.poll():
                self._record(job, finished)
            elif job.is_wanted or time.monotonic() < job.result.stopped_at + _GRACE_S:
                continue
            else:
                runner.stop()
            job.result.bundles_left -= 1
            del self._running[runner]

    def _record(self, job: _Job, finished: BundleResult) -> None:
        blocks = dict(zip(job.numbers[finished.first :], finished.blocks, strict=False))
        for number, block in blocks.items():
            job.result.add(number, block)
        self._work.keep(job.result, blocks)
        done = finished.first + len(blocks)
        middle = (done + len(job.numbers)) // 2
        for half in (slice(middle, None), slice(done, middle)):  # so that another worker can help
            if numbers := job.numbers[half]:
                bundle = replace(job.bundle, blocks=job.bundle.blocks[half])
                self._queues[job.libraries].append(replace(job, numbers=numbers, bundle=bundle))
                job.result.bundles_left += 1
