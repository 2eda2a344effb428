"""Reruns published studies, as published and without their look-ahead.

The plugin registers no model, so `bench run` cannot run anything that looks ahead.
"""

import bench
from bench_replicate.command import replicate_command


@bench.hookimpl
def bench_commands() -> list[bench.CommandSpec]:
    return [bench.CommandSpec("replicate", replicate_command)]
