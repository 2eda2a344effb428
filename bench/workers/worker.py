"""What runs inside a worker process."""

import gc
import os
import pickle
import shutil
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.backtest.block import FITTING, Block
from bench.backtest.execution import run_block
from bench.backtest.results import BlockResult, Problem
from bench.core.contract import Task
from bench.core.errors import InputError, one_line
from bench.registry.member import Member
from bench.registry.plugin_file import PluginFile
from bench.workers.cache.code import Code
from bench.workers.cache.differences import differences
from bench.workers.process_trees import end_tree, is_running, start_tree

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)

LOADING = -1
# Results go home this often, so that a run which is killed loses little.
_REPORT_EVERY_S = 2.0


class Beacon:
    """Where a worker is, in memory shared with the harness: it outlasts a crash or a hang."""

    _LEADER, _RUNNER, _BLOCK, _ORIGIN = range(4)

    def __init__(self, file: Path) -> None:
        self.file = file
        self._cells = np.memmap(file, np.int64, "r+" if file.exists() else "w+", shape=(4,))

    @property
    def leader(self) -> int:
        """The newest process, once it has started; else 0."""
        return int(self._cells[self._LEADER])

    @property
    def runner(self) -> int:
        """The process that took the bundle, or 0. If it died, the pool has a new leader."""
        return int(self._cells[self._RUNNER])

    @property
    def position(self) -> tuple[int, int]:
        """The block within the bundle, or `LOADING`, and the origin within the block."""
        return int(self._cells[self._BLOCK]), int(self._cells[self._ORIGIN])

    def close(self) -> None:
        """Windows cannot remove a file that is mapped."""
        del self._cells

    def set_leader(self, pid: int) -> None:
        self._cells[self._LEADER] = pid

    def set_runner(self, pid: int) -> None:
        self._cells[self._RUNNER] = pid

    def start_block(self, block: int) -> None:
        self.reach_origin(FITTING)
        self._cells[self._BLOCK] = block

    def reach_origin(self, origin: int) -> None:
        self._cells[self._ORIGIN] = origin


@dataclass(frozen=True, eq=False)
class Bundle:
    """Blocks of one model, sent together so that tiny ones are worth the trip."""

    member: bytes  # by cloudpickle, which carries classes defined in a script or a notebook
    plugin_files: tuple[PluginFile, ...]
    blocks: tuple[Block, ...]
    task: Task  # with the run's seed
    update: int | None
    code: Code | None  # which another machine must have too
    versions: Mapping[str, str] | None = None  # of the libraries that another machine must have


@dataclass(frozen=True, eq=False)
class BundleResult:
    """The results of a bundle's blocks from `first` on. Only the last can be a problem.

    Without one, the blocks after these are still to do.
    """

    blocks: list[BlockResult]
    first: int = 0
    differences: Sequence[str] = ()  # of another machine's code and libraries from ours


def start_worker(beacon_file: Path, parent: int, verbose: bool) -> None:
    start_tree()
    Beacon(beacon_file).set_leader(os.getpid())
    threading.Thread(target=_die_with, args=(parent, beacon_file.parent), daemon=True).start()
    # One thread, whatever --jobs is: more would change the order of sums, and so the results.
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    threadpool_limits(1)
    if not verbose:
        warnings.simplefilter("ignore")
        # Python's own streams too, as those of a Windows console fail once it is redirected.
        sys.stdout = sys.stderr = Path(os.devnull).open("w", encoding="utf-8", errors="replace")  # noqa: SIM115
        for stream in (1, 2):
            os.dup2(sys.stdout.fileno(), stream)


def _die_with(parent: int, scratch: Path) -> None:
    """A harness that is killed cannot stop its workers, so they watch it."""
    while is_running(parent):
        time.sleep(0.2)
    shutil.rmtree(scratch, ignore_errors=True)
    end_tree(os.getpid())
    os._exit(1)


def run_bundle(bundle: Bundle, beacon_file: Path) -> BundleResult:
    beacon = Beacon(beacon_file)
    beacon.set_runner(os.getpid())
    try:
        for file in bundle.plugin_files:
            file.load()
        results = _run_blocks(bundle, _member(bundle), beacon)
    except BaseException as error:  # a block's own faults are among the results
        is_call = isinstance(error, InputError)
        reason = str(error) if is_call else f"cannot be loaded: {one_line(error)}"
        problem = Problem("failed", reason, bundle.blocks[0].place(), traceback.format_exc())
        results = [BlockResult(problem)]
    found = differences(bundle.code, bundle.versions) if bundle.code and bundle.versions else ()
    return BundleResult(results, differences=found)


def _member(bundle: Bundle) -> Member:
    member: Member = pickle.loads(bundle.member)
    required = (module for relative in member.family() for module in relative.spec.requires)
    if missing := [module for module in required if module not in sys.modules]:
        # What a library makes on import stays for good. Searching it for garbage adds a fifth.
        gc.collect()
        gc.disable()
        try:
            for module in missing:
                with suppress(OSError):  # a system library is missing, which the model explains
                    import_module(module)
        finally:
            gc.freeze()
            gc.enable()
    return member


def _run_blocks(bundle: Bundle, member: Member, beacon: Beacon) -> list[BlockResult]:
    identity, results = member.identity(), []
    report_at = time.monotonic() + _REPORT_EVERY_S
    for number, block in enumerate(bundle.blocks):
        beacon.start_block(number)
        task = replace(bundle.task, seed=block.seed(bundle.task.seed, identity))
        result = run_block(member, block, task, bundle.update, beacon.reach_origin)
        results.append(replace(result, identity=identity))
        if isinstance(result.outcome, Problem) or time.monotonic() > report_at:
            break
    beacon.start_block(LOADING)  # what follows is not on a block's clock
    return results
