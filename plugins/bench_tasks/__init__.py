"""The built-in tasks."""

import bench
from bench_tasks.direction import DIRECTION
from bench_tasks.share_of_rises import SHARE_OF_RISES
from bench_tasks.value import VALUE


@bench.hookimpl
def bench_tasks() -> list[bench.TaskSpec]:
    return [VALUE, DIRECTION]


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    return [SHARE_OF_RISES]
