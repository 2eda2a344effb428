"""A worker process as its parent sees it: it runs any function, under a time limit."""

import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import resource_tracker
from pathlib import Path
from typing import TypeVar

import cloudpickle
from loky.backend import get_context, resource_tracker as loky_tracker

from bench.backtest.results import Problem
from bench.core.errors import InputError, one_line
from bench.registry.plugins import PluginFile
from bench.workers.process import LOADING, Failure, WorkerStatus, kill_tree, serve

T = TypeVar("T")
Function = Callable[[WorkerStatus], T]  # its time limit starts when it calls `start_stage`

POLL_S = 0.05
# Importing torch on a busy machine is not a model's fault, so loading gets this much more time.
_LOADING_ALLOWANCE_S = 120.0
_KILLED = -9  # the exit code after SIGKILL, a name that Windows lacks
# One thread, whatever --jobs is: more would change the order of sums, and so the results.
_ONE_THREAD = {"VECLIB_MAXIMUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"} | {
    f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
}


@dataclass(frozen=True)
class WorkerOptions:
    timeout_s: float
    verbose: bool
    plugins: tuple[PluginFile, ...]


class Worker:
    """One process, kept between functions, and replaced when it has died or was killed."""

    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._cleanup = ExitStack()
        self._start()

    def _start(self) -> None:
        try:
            # On Windows a process that is still ending may hold its file for a moment.
            folder = tempfile.TemporaryDirectory(prefix="bench-", ignore_cleanup_errors=True)
            file = Path(self._cleanup.enter_context(folder), "status")
            self._status = WorkerStatus(file)
        except OSError as error:
            raise InputError(
                f"Cannot write a temporary file: {error.strerror}. Free some space, or set TMPDIR."
            ) from None
        self._cleanup.callback(self._status.close)
        # Spawn would run the caller's script again, and fork hangs once torch has threads.
        loky = get_context("loky")
        self._connection, theirs = map(self._cleanup.enter_context, loky.Pipe())
        arguments = theirs, file, self._options.plugins, self._options.verbose
        self._process = loky.Process(target=serve, args=arguments, daemon=True, env=_ONE_THREAD)
        with _ctrl_c_blocked(), theirs:
            self._process.start()
        self._cleanup.callback(self._process.join)
        self._cleanup.callback(kill_tree, self._process.pid)

    @property
    def position(self) -> tuple[int, int]:
        return self._status.position

    def run(self, function: Function[T], is_cancelled: Callable[[], bool]) -> T | Failure:
        """Waits for the result. If cancelled, kills the process and raises `CancelledError`."""
        if isinstance(request := pickled(function), Failure):
            return request
        if not self._process.is_alive():
            self.close()
            self._start()
        stage, started = LOADING, time.monotonic()
        with suppress(EOFError, OSError):  # the process has died
            self._connection.send_bytes(request)
            while self._process.is_alive():
                if self._connection.poll(POLL_S):
                    return self._connection.recv()
                if is_cancelled():
                    self.close()
                    raise CancelledError
                if (reached := self.position[0]) != stage:
                    stage, started = reached, time.monotonic()
                limit = self._options.timeout_s + (_LOADING_ALLOWANCE_S if stage == LOADING else 0)
                if (seconds := time.monotonic() - started) > limit:
                    self.close()
                    doing = "loading" if stage == LOADING else "running"
                    reason = f"still {doing} after {limit:g} s; see --timeout"
                    return Failure(Problem("timeout", reason), self.position, seconds)
        self.close()
        reason = f"its process died ({_exit_text(self._process.exitcode or 0)})"
        return Failure(Problem("failed", reason), self.position, time.monotonic() - started)

    def close(self) -> None:
        """Kills the process with all that it started, and removes its temporary folder."""
        self._cleanup.close()


def _exit_text(code: int) -> str:
    if code == _KILLED:
        return "killed, perhaps for lack of memory"
    return f"exit status {code}" if code >= 0 else f"signal {-code}: {signal.strsignal(-code)}"


def pickled(function: object) -> bytes | Failure:
    try:
        return cloudpickle.dumps(function)  # which also carries classes from a script or a notebook
    except Exception as error:
        return Failure(Problem("failed", f"cannot be sent to a worker: {one_line(error)}"))


@contextmanager
def local_workers(count: int, options: WorkerOptions) -> Iterator[list[Worker]]:
    """No process outlives the `with` block."""
    workers: list[Worker] = []
    try:
        workers.extend(Worker(options) for _ in range(count))
        yield workers
    finally:
        with ThreadPoolExecutor(count) as threads:  # all at once, as each takes a moment
            list(threads.map(Worker.close, workers))


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """A process started here inherits the block, so an early Ctrl-C prints no traceback from it."""
    with ExitStack() as undo:
        if hasattr(signal, "pthread_sigmask"):
            for tracker in (resource_tracker, loky_tracker):  # starting one would lift the block
                tracker.ensure_running()
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield
