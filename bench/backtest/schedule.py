"""Spreads every model's blocks over the workers and collects what comes back."""

import math
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass, field

import cloudpickle
from loky import cpu_count

from bench.backtest.block import Problem, Status
from bench.backtest.plan import Plan, Span
from bench.backtest.pool import Worker, workers
from bench.backtest.worker import Bundle, BundleResult
from bench.contract import Forecast, Task
from bench.errors import one_line
from bench.models.lineup import Entry
from bench.plugin_file import PluginFile
from bench.settings import Settings

_POLL_S = 0.05
# A block that is no longer needed often ends the same way at once, which saves a new process.
_GRACE_S = 2.0
_BUNDLES_PER_WORKER = 8


@dataclass(eq=False)
class ModelResult:
    """One model's blocks so far. The earliest block's problem counts, as with one worker."""

    label: str
    blocks: int
    identity: str | None = None
    forecasts: dict[int, Forecast] = field(default_factory=dict)
    seconds: float = 0.0
    problem: Problem | None = None
    origins_done: int = 0
    bundles_left: int = 0
    stopped_at: float = math.inf

    @property
    def status(self) -> Status:
        return self.problem.status if self.problem else "ok"

    def stop_at(self, block: int, problem: Problem) -> None:
        """Gives up this block and the later ones, which leaves `blocks` as the number of fits."""
        if block < self.blocks:
            self.blocks, self.problem, self.stopped_at = block, problem, time.monotonic()


@dataclass(frozen=True, eq=False)
class _Job:
    result: ModelResult
    first: int  # the bundle's first block, among all of the model's
    bundle: Bundle
    cost: float

    @property
    def is_wanted(self) -> bool:
        return self.first < self.result.blocks


# Hears of every model's result so far, and of the origins done in blocks that are under way.
Watcher = Callable[[Sequence[ModelResult], dict[str, int]], None]


def run_blocks(
    entries: Sequence[Entry],
    plan: Plan,
    settings: Settings,
    plugin_files: tuple[PluginFile, ...],
    watch: Watcher,
    verbose: bool,
) -> list[ModelResult]:
    spans = plan.spans
    crew_size = settings.jobs or cpu_count()
    task = Task(horizon=plan.horizon, season=plan.season, seed=settings.seed)
    results = [ModelResult(entry.label, len(spans)) for entry in entries]
    jobs = [
        job
        for entry, result in zip(entries, results, strict=True)
        for job in _jobs(entry, result, spans, task, plugin_files, crew_size)
    ]
    queue = deque(sorted(jobs, key=lambda job: -job.cost))  # or one long block would end alone
    with workers(min(crew_size, len(jobs)), settings.timeout, verbose) as crew:
        running: dict[Worker, _Job] = {}
        while queue or running:
            _hand_out(queue, crew, running)
            wait([worker.future for worker in running], _POLL_S, FIRST_COMPLETED)
            _collect(running)
            under_way = dict.fromkeys((job.result.label for job in running.values()), 0)
            for worker, job in running.items():
                under_way[job.result.label] += worker.origins_done()
            watch(results, under_way)
    for result in results:
        _require_same_parts(result, spans)
    return results


def _jobs(
    entry: Entry,
    result: ModelResult,
    spans: list[Span],
    task: Task,
    plugin_files: tuple[PluginFile, ...],
    crew_size: int,
) -> list[_Job]:
    """The model's bundles, or none and a problem if it is plain already that it cannot run."""
    member = entry.member
    if member is None:
        result.stop_at(0, Problem("skipped", entry.absence))
        return []
    shortest = min(spans, key=lambda span: span.training_rows)
    if shortest.training_rows < member.min_history:
        reason = f"needs at least {member.min_history:,} rows and has {shortest.training_rows:,}"
        result.stop_at(0, Problem.at(shortest, 0, "skipped", reason))
        return []
    try:
        pickled = cloudpickle.dumps(member)
    except Exception as error:
        result.stop_at(0, Problem("failed", f"cannot be sent to a worker: {one_line(error)}"))
        return []
    cost = sum(relative.spec.cost for relative in member.family())
    size = math.ceil(len(spans) / (crew_size * _BUNDLES_PER_WORKER))
    firsts = range(0, len(spans), size)
    result.bundles_left = len(firsts)
    return [
        _Job(result, i, Bundle(pickled, plugin_files, tuple(spans[i : i + size]), task), cost)
        for i in firsts
    ]


def _hand_out(queue: deque[_Job], crew: list[Worker], running: dict[Worker, _Job]) -> None:
    for worker in crew:
        while queue and worker not in running:
            job = queue.popleft()
            if job.is_wanted:
                worker.start(job.bundle)
                running[worker] = job
            else:
                job.result.bundles_left -= 1


def _collect(running: dict[Worker, _Job]) -> None:
    for worker, job in list(running.items()):
        if finished := worker.poll():
            _record(job, finished)
        elif job.is_wanted or time.monotonic() < job.result.stopped_at + _GRACE_S:
            continue
        else:
            worker.stop()
        job.result.bundles_left -= 1
        del running[worker]


def _record(job: _Job, finished: BundleResult) -> None:
    result = job.result
    result.identity = finished.identity or result.identity
    for offset, block in enumerate(finished.blocks, finished.first):
        result.seconds += block.seconds
        if isinstance(block.outcome, Problem):
            result.stop_at(job.first + offset, block.outcome)
        else:
            result.forecasts[job.first + offset] = block.outcome
            result.origins_done += len(job.bundle.spans[offset].ends)


def _require_same_parts(result: ModelResult, spans: list[Span]) -> None:
    """A part given in some blocks only would be scored on other rows than its rivals'."""
    if result.problem:
        return
    first = ", ".join(result.forecasts[0].parts())
    for block, span in enumerate(spans):
        if (parts := ", ".join(result.forecasts[block].parts())) != first:
            reason = f"gave {parts} after giving {first}"
            result.stop_at(block, Problem.at(span, 0, "failed", reason))
            return
