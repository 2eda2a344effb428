"""Runs bundles on a Dask cluster.

Each of Dask's threads drives a worker process of ours, so that time limits, crashes and thread
counts are as on one machine.
"""

import logging
import multiprocessing
import threading
import uuid
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, replace
from typing import Any

from bench.backtest.results import BlockResult, Problem
from bench.core.errors import InputError, one_line
from bench.core.wording import listed
from bench.workers.cache.differences import library_versions
from bench.workers.pool import Worker, workers
from bench.workers.worker import Bundle, BundleResult

_CONNECT_S = 10
_POLL_S = 0.05
_IDLE_S = 60  # a run that was killed cannot end its workers, so they do not wait for ever


@dataclass(frozen=True)
class _Run:
    name: str
    timeout_s: float
    verbose: bool


class _Slot:
    """One bundle on its way through the cluster. Dask runs it again if it loses a worker."""

    def __init__(self, client: Any, run: _Run, versions: Mapping[str, str]) -> None:
        self._client, self._run, self._versions = client, run, versions
        self._remote: Any = None

    def start(self, bundle: Bundle) -> None:
        self._bundle = bundle
        arguments = replace(bundle, versions=self._versions), self._run
        self._require_scheduler()
        # In a closure, or Dask would search every field of the bundle for its own objects.
        self._remote = self._client.submit(
            lambda: _run_there(*arguments), key=f"bench-{uuid.uuid4().hex}"
        )
        done: Future[BundleResult] = Future()
        self._remote.add_done_callback(lambda _: done.set_result(BundleResult([])))
        self.future = done

    def origins_done(self) -> int:
        return 0

    def poll(self) -> BundleResult | None:
        self._require_scheduler()
        if not self._remote.done():
            return None
        try:
            result: BundleResult = self._remote.result()
        except Exception as error:
            self._require_scheduler(has_answered=self._remote.status == "error")
            reason = f"the cluster could not run it: {one_line(error)}"
            place = self._bundle.blocks[0].place()
            return BundleResult([BlockResult(Problem("failed", reason, place))])
        if result.differences:
            raise InputError(
                f"A worker of the cluster has {listed(list(result.differences))}, so its results "
                "could differ from this machine's. Install the same code and versions on all."
            )
        return result

    def stop(self) -> None:
        if self._remote and not self._remote.done():
            self._remote.cancel()

    def _require_scheduler(self, has_answered: bool = True) -> None:
        if self._client.status != "running" or not has_answered:
            raise InputError(
                "Lost the Dask scheduler. The same command resumes the run from the cache."
            ) from None


@contextmanager
def cluster_workers(
    scheduler: Any, count: int, timeout_s: float, verbose: bool
) -> Iterator[list[_Slot]]:
    """`scheduler` is an address, a Dask client or a cluster. The last two are left open."""
    run, versions = _Run(uuid.uuid4().hex, timeout_s, verbose), library_versions()
    connection = _connected(scheduler)  # first, as importing Dask resets its loggers
    with _quiet(verbose), connection as client:
        if not client.nthreads():
            address = client.scheduler.address
            warnings.warn(f"The cluster at {address} has no worker yet. Waiting.", stacklevel=1)
        slots = [_Slot(client, run, versions) for _ in range(count)]
        try:
            yield slots
        finally:
            if client.status == "running":
                with suppress(OSError):
                    for slot in slots:
                        slot.stop()
                    client.run(_end_there, run, on_error="ignore")


def _connected(scheduler: Any) -> AbstractContextManager[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    if isinstance(scheduler, Client):
        if scheduler.status != "running" or scheduler.asynchronous:
            raise InputError("The Dask client is closed or asynchronous. Give an open, plain one.")
        return nullcontext(scheduler)
    try:
        # A cluster brings its own certificates; for an address Dask reads its configuration.
        return closing(Client(scheduler, timeout=_CONNECT_S, set_as_default=False))
    except Exception as error:  # Dask's errors here share no base class
        cause = one_line(error.__cause__ or error).rstrip(".")
        if not isinstance(scheduler, str):
            raise InputError(f"Cannot reach the Dask cluster. {cause}.") from None
        if isinstance(error, TypeError):  # Dask's answer to tls:// without certificates
            cause = "Dask has no TLS certificate to show it"
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}. {cause}. If it uses TLS, its address "
            "starts with tls://, and Dask's configuration needs ca-file, client.cert and "
            "client.key under distributed.comm.tls. In Python, `scheduler` also takes its cluster."
        ) from None


@contextmanager
def _quiet(verbose: bool) -> Iterator[None]:
    """The client logs a traceback for a lost scheduler, which we report in a line."""
    logger = logging.getLogger("distributed.client")
    with warnings.catch_warnings(), ExitStack() as undo:
        warnings.filterwarnings("ignore", "Sending large graph")  # a pooled block holds its panel
        undo.callback(logger.setLevel, logger.level)
        logger.setLevel(logger.level if verbose else logging.CRITICAL + 1)
        yield


# What follows runs in Dask's processes.

_idle: dict[_Run, dict[Worker, tuple[ExitStack, threading.Timer]]] = defaultdict(dict)
_lock = threading.Lock()


def _run_there(bundle: Bundle, run: _Run) -> BundleResult:
    from distributed import Reschedule, get_worker

    # Dask marks its processes as daemons, which may have no children. Ours die with their parent.
    multiprocessing.current_process().daemon = False
    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    with ExitStack() as ending:
        worker = _warm_worker(run, ending)
        worker.start(bundle)
        # Dask cannot interrupt a thread, and only marks a task that nobody waits for any more.
        while task.state != "cancelled":
            if result := worker.poll():
                _keep_warm(run, worker, ending.pop_all())
                return result
            wait([worker.future], _POLL_S)
    raise Reschedule  # should it be wanted again meanwhile


def _warm_worker(run: _Run, ending: ExitStack) -> Worker:
    with _lock:
        if not _idle[run]:
            return ending.enter_context(workers(1, run.timeout_s, run.verbose))[0]
        worker, (its_ending, timer) = _idle[run].popitem()
    timer.cancel()
    ending.push(its_ending)
    return worker


def _keep_warm(run: _Run, worker: Worker, ending: ExitStack) -> None:
    timer = threading.Timer(_IDLE_S, _end_idle, (run, worker))
    timer.daemon = True
    with _lock:
        _idle[run][worker] = ending, timer
    timer.start()


def _end_idle(run: _Run, worker: Worker) -> None:
    with _lock:
        idle = _idle[run].pop(worker, None)
    if idle:
        ending, timer = idle
        timer.cancel()
        ending.close()


def _end_there(run: _Run) -> None:
    for worker in list(_idle[run]):
        _end_idle(run, worker)
