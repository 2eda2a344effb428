import bench


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    return []
