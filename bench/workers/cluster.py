"""Runs functions on a Dask cluster.

Each Dask thread drives one of our worker processes, so that time limits, crashes and thread counts
are handled as on one machine.
"""

import logging
import multiprocessing
import threading
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from bench.backtest.results import Problem
from bench.core.errors import InputError, one_line
from bench.core.wording import listed
from bench.workers.cache.installation import differences, library_versions
from bench.workers.process import Failure, WorkerStatus, run_pickled
from bench.workers.work import Work
from bench.workers.worker import POLL_S, Function, T, Worker, WorkerOptions, pickled

_CONNECT_S = 10
_IDLE_S = 60  # idle workers end after this long, since a run that was killed cannot end them


@dataclass(frozen=True)
class Cluster:
    """Runs a function as a `Worker` does. Dask runs it again if it loses the machine."""

    client: Any
    run_id: str
    options: WorkerOptions
    differences: Callable[[], list[str]]  # finds where a worker's code differs from ours
    position = (0, 0)  # progress within a function is not sent back

    def run(self, function: Function[T], is_cancelled: Callable[[], bool]) -> T | Failure:
        # As bytes, because Dask's own processes have not loaded the plugin files.
        if isinstance(request := pickled(function), Failure):
            return request
        arguments = partial(_run_compared, request, self.differences), self.run_id, self.options
        self._require_scheduler()
        # In a closure, or Dask would search the arguments for its own objects.
        remote = self.client.submit(lambda: _run_there(*arguments), key=f"bench-{uuid.uuid4().hex}")
        done = threading.Event()
        remote.add_done_callback(lambda _: done.set())
        while not done.wait(POLL_S):
            self._require_scheduler()
            if is_cancelled():
                remote.cancel()
                raise CancelledError
        try:
            result = remote.result()
        except Exception as error:
            self._require_scheduler(has_answered=remote.status == "error")
            return Failure(Problem("failed", f"the cluster could not run it: {one_line(error)}"))
        if isinstance(result, InputError):
            raise result
        return result

    def _require_scheduler(self, has_answered: bool = True) -> None:
        if self.client.status != "running" or not has_answered:
            raise InputError(
                "Lost the Dask scheduler. The same command resumes the run from the cache."
            ) from None


@contextmanager
def cluster_workers(work: Work, count: int, options: WorkerOptions) -> Iterator[list[Cluster]]:
    connection = _connected(work.settings.scheduler)  # first, as importing Dask resets its loggers
    logger = logging.getLogger("distributed.client")
    with warnings.catch_warnings(), ExitStack() as undo:
        warnings.filterwarnings("ignore", "Sending large graph")  # a pooled block holds its panel
        if not options.verbose:  # it logs a traceback for a lost scheduler, which we report briefly
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        client = undo.enter_context(connection)
        if not client.nthreads():
            address = client.scheduler.address
            warnings.warn(f"The cluster at {address} has no worker yet. Waiting.", stacklevel=1)
        run_id, compare = uuid.uuid4().hex, partial(differences, work.sources(), library_versions())
        try:
            yield [Cluster(client, run_id, options, compare)] * count
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_close_idle, run_id, on_error="ignore")


def _connected(scheduler: Any) -> Any:
    """`scheduler` is an address, a Dask client or a Dask cluster. The last two are left open."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install distributed") from None
    if isinstance(scheduler, Client):
        if scheduler.status != "running" or scheduler.asynchronous:
            raise InputError("The Dask client is closed or asynchronous, so it cannot be used.")
        return nullcontext(scheduler)
    try:
        # A cluster brings its own certificates; for an address Dask reads its configuration.
        return closing(Client(scheduler, timeout=_CONNECT_S, set_as_default=False))
    except Exception as error:  # Dask's errors here share no base class
        cause = one_line(error.__cause__ or error).rstrip(".")
        if not isinstance(scheduler, str):
            raise InputError(f"Cannot reach the Dask cluster. {cause}.") from None
        if isinstance(error, TypeError):  # Dask's answer to tls:// without certificates
            cause = "Dask has no TLS certificate to present"
        raise InputError(
            f"Cannot reach a Dask scheduler at {scheduler}. {cause}. If it uses TLS, its address "
            "starts with tls://, and Dask's configuration needs ca-file, client.cert and "
            "client.key under distributed.comm.tls. In Python, `scheduler` also takes its cluster."
        ) from None


# What follows runs on the cluster. Threads share `_idle`, and each change of it is atomic.

_idle: dict[str, dict[Worker, threading.Timer]] = defaultdict(dict)  # by the run's id


def _run_there(function: Function[object], run_id: str, options: WorkerOptions) -> object:
    from distributed import Reschedule, get_worker

    # Dask marks its processes as daemons, which may have no children. Ours die with their parent.
    multiprocessing.current_process().daemon = False
    host = get_worker()
    task = host.state.tasks[host.get_current_task()]
    try:
        worker, timer = _idle[run_id].popitem()
        timer.cancel()
    except KeyError:
        worker = Worker(options)
    try:
        # Dask cannot interrupt a thread. It only marks a task that nobody waits for any more.
        result = worker.run(function, lambda: task.state == "cancelled")
    except CancelledError:
        raise Reschedule from None  # in case it has been asked for again
    timer = _idle[run_id][worker] = threading.Timer(_IDLE_S, _close_idle, (run_id, worker))
    timer.daemon = True
    timer.start()
    return result


def _close_idle(run_id: str, only: Worker | None = None) -> None:
    for worker in [only] if only else list(_idle[run_id]):
        if timer := _idle[run_id].pop(worker, None):
            timer.cancel()
            worker.close()


def _run_compared(function: bytes, compare: Callable[[], list[str]], status: WorkerStatus) -> Any:
    result = run_pickled(function, (), status)
    if found := compare():  # afterwards, when the libraries in use have been imported
        return InputError(
            f"A worker of the cluster has {listed(found)}, so its results could differ from this "
            "machine's. Install the same code and versions on all machines."
        )
    return result
