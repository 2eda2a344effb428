import bench


@bench.hookimpl
def bench_datasets() -> list[bench.SourceSpec]:
    return []
