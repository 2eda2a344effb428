"""Volatility models, fitted by arch. Only their methods import the library."""

import bench
from bench_arch.garch import Garch


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    source = "arch arch_model; Bollerslev (1986); Glosten, Jagannathan and Runkle (1993)"
    return [
        bench.ModelSpec("garch", Garch, source=source, requires=("arch",), cost=0.1, cached=True)
    ]
