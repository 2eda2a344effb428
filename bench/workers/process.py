"""What happens inside a worker process: it runs the functions that it is sent, one at a time."""

import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import psutil

from bench.backtest.block import FITTING
from bench.backtest.results import Problem
from bench.core.contract import Rows
from bench.core.errors import InputError, one_line
from bench.registry.plugins import PluginFile

LOADING = -1  # in place of a stage's number, before a function's first stage and after its last


@dataclass(frozen=True)
class Failure:
    """Why a function returned nothing, and the stage and origin that it had reached."""

    problem: Problem
    position: tuple[int, int] = (LOADING, FITTING)
    seconds: float = 0.0


class WorkerStatus:
    """A worker's stage and origin. They are kept in a mapped file, which outlasts a crash."""

    def __init__(self, file: Path) -> None:
        self.folder = file.parent  # a temporary folder, which is removed with the worker
        self._cells: Rows = np.memmap(file, np.int64, "r+" if file.exists() else "w+", shape=(2,))
        self.start_stage(LOADING)

    @property
    def position(self) -> tuple[int, int]:
        return int(self._cells[0]), int(self._cells[1])

    def start_stage(self, stage: int) -> None:
        """A stage, such as one block, has the whole time limit to itself."""
        self._cells[:] = stage, FITTING

    def reach_origin(self, origin: int) -> None:
        self._cells[1] = origin

    def close(self) -> None:
        """Unmaps the file, since Windows cannot remove it otherwise."""
        self._cells = np.array(self._cells)


def serve(connection: Connection, file: Path, plugins: Sequence[PluginFile], verbose: bool) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # its own process group, for `kill_tree` and to keep the terminal's Ctrl-C away
    multiprocessing.current_process().daemon = False  # or models could start no processes
    if not verbose:
        warnings.simplefilter("ignore")
        # Python's own streams too, as those of a Windows console fail once it is redirected.
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8", errors="replace")  # noqa: SIM115
        for stream in (1, 2):
            os.dup2(sys.stdout.fileno(), stream)
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        """A parent that is killed cannot stop its workers, so they end when its pipe closes."""
        with suppress(EOFError, OSError):
            while True:
                requests.put(connection.recv_bytes())
        shutil.rmtree(file.parent, ignore_errors=True)
        kill_tree(os.getpid())
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    status = WorkerStatus(file)
    while True:
        result = run_pickled(requests.get(), plugins, status)
        with suppress(OSError):  # the parent has gone, which `listen` deals with
            connection.send(result)


def run_pickled(function: bytes, plugins: Sequence[PluginFile], status: WorkerStatus) -> object:
    """Returns the function's result, or a `Failure` if it raises."""
    try:
        for plugin in plugins:  # first, as the function may refer to their classes
            plugin.load()
        return pickle.loads(function)(status)
    except BaseException as error:
        problem = Problem.of(error)
        if status.position[0] == LOADING:
            is_bad_call = isinstance(error, InputError)
            reason = str(error) if is_bad_call else f"cannot be loaded: {one_line(error)}"
            problem = Problem("failed", reason, trace=problem.trace)
        return Failure(problem, status.position)
    finally:
        status.start_stage(LOADING)


def kill_tree(pid: int) -> None:
    """Kills a worker with every process that it started. A worker may call this on itself."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        if os.getpid() in (pid, root.ppid()):  # otherwise the id now belongs to another program
            for process in [*root.children(recursive=True), root]:
                with suppress(psutil.Error):
                    if process.pid != os.getpid():
                        process.kill()
    if hasattr(os, "killpg"):  # only the group still finds the children of a crashed worker
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
