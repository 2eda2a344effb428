"""Runs bundles on a Dask cluster.

Each of Dask's threads drives a worker process of ours, so that time limits, crashes and thread
counts are as on one machine.
"""

import multiprocessing
import uuid
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

from bench.backtest.pool import Worker, workers
from bench.backtest.results import BlockResult, Problem
from bench.backtest.worker import Bundle, BundleResult
from bench.errors import InputError, one_line

_CONNECT_S = 10
_POLL_S = 0.05

# In each of Dask's processes, by run: our warm workers that are idle, and how to end them all.
_idle: dict[str, list[Worker]] = defaultdict(list)
_endings: dict[str, ExitStack] = defaultdict(ExitStack)
_over: set[str] = set()


class _Slot:
    """One bundle on its way through the cluster. Dask runs it again if it loses a worker."""

    def __init__(self, client: Any, run: str, timeout_s: float, verbose: bool) -> None:
        self._client, self._arguments = client, (run, timeout_s, verbose)

    def start(self, bundle: Bundle) -> None:
        self._bundle = bundle
        # In a closure, or Dask would search every field of the bundle for its own objects.
        arguments = bundle, *self._arguments
        self._remote = self._client.submit(lambda: _run_there(*arguments), pure=False)
        done: Future[BundleResult] = Future()
        self._remote.add_done_callback(lambda _: done.set_result(BundleResult([])))
        self.future = done

    def origins_done(self) -> int:
        return 0

    def poll(self) -> BundleResult | None:
        if not self.future.done() and self._client.status == "running":
            return None
        try:
            return self._remote.result(timeout=60)
        except (CancelledError, OSError) as error:
            raise InputError(
                f"Lost the Dask scheduler ({one_line(error)}). Finished blocks are in the cache, "
                "so the same command resumes the run."
            ) from None
        except Exception as error:
            reason = f"the cluster could not run it: {one_line(error)}"
            place = self._bundle.blocks[0].place()
            return BundleResult([BlockResult(Problem("failed", reason, place))])

    def stop(self) -> None:
        self._remote.cancel()


@contextmanager
def cluster_workers(
    address: str, count: int, timeout_s: float, verbose: bool
) -> Iterator[list[_Slot]]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'distributed>=2025.1'") from None
    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}. {one_line(error)}") from None
    run = uuid.uuid4().hex
    with client:
        try:
            yield [_Slot(client, run, timeout_s, verbose) for _ in range(count)]
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_end_there, run, on_error="ignore")


def _run_there(bundle: Bundle, run: str, timeout_s: float, verbose: bool) -> BundleResult | None:
    # Dask marks its processes as daemons, which may have no children. Ours die with their parent.
    multiprocessing.current_process().daemon = False
    if run in _over:
        return None
    try:
        worker = _idle[run].pop()
    except IndexError:
        (worker,) = _endings[run].enter_context(workers(1, timeout_s, verbose))
    worker.start(bundle)
    while run not in _over:
        if result := worker.poll():
            _idle[run].append(worker)
            return replace(result, same_code=bundle.code is None or bundle.code.is_here())
        wait([worker.future], _POLL_S)
    return None


def _end_there(run: str) -> None:
    _over.add(run)
    _idle.pop(run, None)
    _endings.pop(run, ExitStack()).close()
