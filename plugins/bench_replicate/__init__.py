"""Reruns published studies, as published and without their look-ahead.

It adds a command and no model, so nothing that looks ahead can be named in `bench run`.
"""

import bench
from bench_replicate.command import replicate_command


@bench.hookimpl
def bench_commands() -> list[bench.CommandSpec]:
    return [bench.CommandSpec("replicate", replicate_command)]
