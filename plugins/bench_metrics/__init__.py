"""The built-in metrics. Each pools all origins and steps of one series, and is NaN if undefined."""

import bench
from bench_metrics import direction, errors, intervals, trading


@bench.hookimpl
def bench_metrics() -> list[bench.MetricSpec]:
    return [*errors.specs(), *direction.specs(), *intervals.specs(), *trading.specs()]
