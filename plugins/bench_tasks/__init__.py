"""The built-in tasks."""

import bench


@bench.hookimpl
def bench_tasks() -> list[bench.TaskSpec]:
    return []
