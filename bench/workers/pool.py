"""Worker processes that can be ended one by one, with everything they have started."""

import os
import signal
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Protocol

import psutil
from loky.backend import get_context
from loky.backend import resource_tracker as loky_tracker
from pebble import ProcessExpired, ProcessPool

from bench.backtest.results import BlockResult, Problem, Status
from bench.core.errors import InputError, one_line
from bench.workers.process_trees import end_tree
from bench.workers.worker import LOADING, Beacon, Bundle, BundleResult, run_bundle, start_worker

# Importing torch on a busy machine is no fault of a model, so loading gets this much more time.
LOADING_ALLOWANCE_S = 120.0
_REPORT_WAIT_S = 0.5
_KILLED = -9  # the exit code after SIGKILL, a name that Windows lacks


class Runner(Protocol):
    """Runs one bundle at a time, here or on a cluster."""

    future: Future[BundleResult]

    def start(self, bundle: Bundle) -> None: ...

    def origins_done(self) -> int: ...

    def poll(self) -> BundleResult | None: ...

    def stop(self) -> None: ...


class Worker:
    """One warm process. Each has its own pool, so that a crash can break no other's."""

    def __init__(self, beacon_file: Path, timeout_s: float, verbose: bool) -> None:
        self._beacon = Beacon(beacon_file)
        self._timeout_s = timeout_s
        self._verbose = verbose
        self._pool: ProcessPool | None = None

    def start(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._block, self._block_started = LOADING, time.monotonic()
        if self._pool and not self._pool.active:
            self.stop()
        self._beacon.set_runner(0)
        self._beacon.start_block(LOADING)
        with _without_ctrl_c():
            self._pool = self._pool or ProcessPool(
                max_workers=1,
                initializer=start_worker,
                initargs=(self._beacon.file, os.getpid(), self._verbose),
                # Spawn would rerun the caller's script, and fork hangs once torch has threads.
                context=get_context("loky"),
            )
            self.future: Future[BundleResult] = self._pool.schedule(
                run_bundle, args=(bundle, self._beacon.file)
            )

    def origins_done(self) -> int:
        block, origin = self._beacon.position
        finished = self._bundle.blocks[: max(block, 0)]
        return sum(len(each.places) for each in finished) + max(origin, 0)

    def poll(self) -> BundleResult | None:
        """The bundle's result, once there is one. A block that dies or overruns is a result too."""
        runner = self._beacon.runner
        if self.future.done() or (runner and not psutil.pid_exists(runner)):
            try:
                return self.future.result(timeout=_REPORT_WAIT_S)
            except TimeoutError:  # Pebble takes exit status 0 for a worker's planned end
                return self._abort("failed", f"its process died ({_exit_text(0)})")
            except ProcessExpired as error:
                return self._abort("failed", f"its process died ({_exit_text(error.exitcode)})")
            except Exception as error:
                return self._abort("failed", f"its worker broke down: {one_line(error)}")
        block, now = self._beacon.position[0], time.monotonic()
        if block != self._block:
            self._block, self._block_started = block, now
        allowed = self._timeout_s + (LOADING_ALLOWANCE_S if block == LOADING else 0)
        if now - self._block_started > allowed:
            doing = "loading" if block == LOADING else "running"
            return self._abort("timeout", f"still {doing} after {allowed:g} s; see --timeout")
        return None

    def stop(self) -> None:
        """Ends the process now. The next `start` makes a new one."""
        self.kill()
        if self._pool:
            self._pool.join()
            self._pool = None
        self.kill()  # in case it was still starting
        self._beacon.set_leader(0)
        self._beacon.set_runner(0)

    def kill(self) -> None:
        if self._pool:
            self._pool.stop()
        for pid in {self._beacon.leader, self._beacon.runner} - {0}:
            end_tree(pid)

    def close(self) -> None:
        self.stop()
        self._beacon.close()

    def _abort(self, status: Status, reason: str) -> BundleResult:
        self.stop()
        block, origin = self._beacon.position
        block = max(block, 0)
        problem = Problem(status, reason, self._bundle.blocks[block].place(origin))
        seconds = time.monotonic() - self._block_started
        return BundleResult([BlockResult(problem, seconds)], first=block)


@contextmanager
def _without_ctrl_c() -> Iterator[None]:
    """A child inherits the signal mask, so an early Ctrl-C cannot make it print a traceback."""
    with ExitStack() as undo:
        if hasattr(signal, "pthread_sigmask"):
            for tracker in (resource_tracker, loky_tracker):  # starting one would lift the mask
                tracker.ensure_running()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


def _exit_text(code: int) -> str:
    if code == _KILLED:
        return "killed, perhaps for lack of memory"
    return f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"


@contextmanager
def workers(count: int, timeout_s: float, verbose: bool) -> Iterator[list[Worker]]:
    """Processes start on first use, and none outlives the `with` block."""
    with ExitStack() as cleanup:
        try:
            # On Windows a process that is still ending may hold its file for a moment.
            folder = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
            scratch = cleanup.enter_context(folder)
            crew = [Worker(Path(scratch, str(n)), timeout_s, verbose) for n in range(count)]
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
        try:
            yield crew
        finally:
            for worker in crew:  # all at once, as joining takes a moment each
                worker.kill()
            for worker in crew:
                worker.close()
