"""Real series that ship with the arch package. They need no network and never change."""

from __future__ import annotations

from functools import partial
from importlib.metadata import distribution
from typing import TYPE_CHECKING

import bench

if TYPE_CHECKING:
    import pandas as pd


def _read(name: str, live: str) -> pd.DataFrame:
    import pandas as pd

    # The file is found without importing arch, which takes seconds.
    file = distribution("arch").locate_file(f"arch/data/{name}/{name}.csv.gz")
    frame = pd.read_csv(str(file), na_values=["."], float_precision="round_trip")
    frame["ds"] = pd.to_datetime(frame.pop("Date"), format="%m/%d/%Y")
    frame = frame.rename(columns={"vix": "close", "DCOILWTICO": "close"})
    last = f"{frame['ds'].max():%Y-%m-%d}"
    frame.attrs["notes"] = [
        f"The bundled {name} ends on {last}. For data up to today: "
        f"`bench run --models all --dataset '{live}'`."
    ]
    frame.attrs["exchange"] = None if name == "wti" else "XNYS"
    return frame


@bench.hookimpl
def bench_datasets() -> list[bench.DatasetSpec]:
    offered: list[tuple[str, bench.Kind, str, str]] = [
        ("sp500", "price", "yahoo:^GSPC", "The S&P 500 index, daily OHLCV, 1999 to 2018."),
        (
            "nasdaq",
            "price",
            "yahoo:^IXIC",
            "The NASDAQ Composite index, daily OHLCV, 1999 to 2018.",
        ),
        ("vix", "level", "yahoo:^VIX", "The CBOE volatility index, daily, 2014 to January 2019."),
        (
            "wti",
            "price",
            "fred:DCOILWTICO",
            "West Texas Intermediate crude oil, daily, 1986 to January 2019.",
        ),
    ]
    return [
        bench.DatasetSpec(name, partial(_read, name, live), kind=kind, summary=summary)
        for name, kind, live, summary in offered
    ]
