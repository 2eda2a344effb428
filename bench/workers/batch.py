"""The function that a backtest sends to a worker: several blocks of one model."""

import gc
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

from bench.backtest.block import Block
from bench.backtest.execution import run_block
from bench.backtest.results import BlockResult, Problem
from bench.core.contract import Task
from bench.registry.member import Member
from bench.workers.process import WorkerStatus

# A batch returns its results after this long, so that a run which is killed loses little.
_RETURN_AFTER_S = 2.0


def run_batch(
    member: Member, blocks: Sequence[Block], task: Task, update: int | None, status: WorkerStatus
) -> list[BlockResult]:
    """Runs several blocks of one model, so that very short blocks are worth sending to a worker.

    It may return after the first few, and stops at a problem. `task` has the run's seed.
    """
    import_libraries(member)
    identity, results = member.identity(), []
    deadline = time.monotonic() + _RETURN_AFTER_S
    for number, block in enumerate(blocks):
        status.start_stage(number)
        seeded = replace(task, seed=block.seed(task.seed, identity))
        result = run_block(member, block, seeded, update, status.reach_origin)
        results.append(replace(result, identity=identity))
        if isinstance(result.outcome, Problem) or time.monotonic() > deadline:
            break
    return results


def import_libraries(member: Member) -> None:
    """Imports what the model's specs require. Call it before the time limit starts."""
    required = (module for relative in member.family() for module in relative.spec.requires)
    if missing := [module for module in required if module not in sys.modules]:
        # Objects made on import live for good, and searching them for garbage adds a fifth.
        gc.collect()
        gc.disable()
        try:
            for module in missing:
                with suppress(OSError):  # a system library is missing, which the model explains
                    import_module(module)
        finally:
            gc.freeze()
            gc.enable()
