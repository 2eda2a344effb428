"""Live data sources. bench saves each download as a dated snapshot."""

import bench
from bench_live import fred, yahoo


@bench.hookimpl
def bench_datasets() -> list[bench.SourceSpec]:
    return [
        bench.SourceSpec(
            "yahoo",
            yahoo.load,
            live=True,
            summary="Daily prices from Yahoo Finance: yahoo:^GSPC, yahoo:AAPL,MSFT,JPM.",
        ),
        bench.SourceSpec(
            "fred",
            fred.load,
            live=True,
            revised=True,
            summary="Exchange rates, yields and economic series from FRED: fred:DEXUSEU.",
        ),
    ]
