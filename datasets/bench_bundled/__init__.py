"""Real series from the files that arch ships: no network, and the same bytes for everyone."""

from __future__ import annotations

from functools import partial
from importlib.metadata import distribution
from typing import TYPE_CHECKING

import bench

if TYPE_CHECKING:
    import pandas as pd


def _read(name: str) -> pd.DataFrame:
    import pandas as pd

    # Located, not imported: importing arch takes seconds.
    file = distribution("arch").locate_file(f"arch/data/{name}/{name}.csv.gz")
    frame = pd.read_csv(str(file), na_values=["."], float_precision="round_trip")
    frame["ds"] = pd.to_datetime(frame.pop("Date"), format="%m/%d/%Y")
    return frame.rename(columns={"vix": "close", "DCOILWTICO": "close"})


@bench.hookimpl
def bench_datasets() -> list[bench.DatasetSpec]:
    offered: list[tuple[str, bench.Kind, str]] = [
        ("sp500", "price", "The S&P 500 index, daily OHLCV, 1999 to 2018."),
        ("nasdaq", "price", "The NASDAQ Composite index, daily OHLCV, 1999 to 2018."),
        ("vix", "level", "The CBOE volatility index, daily, 2014 to January 2019."),
        ("wti", "price", "West Texas Intermediate crude oil, daily, 1986 to January 2019."),
    ]
    return [
        bench.DatasetSpec(name, partial(_read, name), kind=kind, summary=summary)
        for name, kind, summary in offered
    ]
