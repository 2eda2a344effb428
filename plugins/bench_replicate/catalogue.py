"""The studies, and the data that each needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import bench

# Four large S&P 500 stocks in each of five sectors, as they were classified in 2017.
SECTORS = {
    "Consumer Staples": ("KO", "PEP", "PG", "WMT"),
    "Energy": ("COP", "CVX", "SLB", "XOM"),
    "Financials": ("BAC", "GS", "JPM", "WFC"),
    "Health Care": ("JNJ", "MRK", "PFE", "UNH"),
    "Information Technology": ("AAPL", "CSCO", "INTC", "MSFT"),
}
MEMBERS = tuple(symbol for symbols in SECTORS.values() for symbol in symbols)


@dataclass(frozen=True)
class Input:
    """One dataset of a study. `options` are those of `bench.inspect`."""

    name: str
    live: str
    start: str | None
    end: str
    options: Mapping[str, Any] = field(default_factory=dict)
    spacing_days: int = 1  # the days between two rows, ignoring weekends


@dataclass(frozen=True)
class Study:
    name: str
    inputs: tuple[Input, ...]

    def module(self) -> Any:
        """The module with the study's `measure(data, effort)` and `describe(results)`."""
        return import_module(f"bench_replicate.studies.{self.name.replace('-', '_')}")


@dataclass(frozen=True)
class Effort:
    quick: bool = False
    jobs: int | None = None

    def steps(self, full: int) -> int:
        """The number of gradient steps to train a network for. --quick takes very few."""
        return 1 + full // 200 if self.quick else full


STUDIES = (
    Study("sp500-arima-lstm", (Input("GSPC", "yahoo:^GSPC", "2018-05-07", "2023-05-05"),)),
    Study(
        "sp500-arima-rnn",
        (
            Input("GSPC", "yahoo:^GSPC", "1995-01-01", "2018-03-31"),
            Input("GDP", "fred:GDP", "1994-10-01", "2018-03-31", spacing_days=92),
        ),
    ),
    Study(
        "stocks-cnn",
        (
            *(Input(s, f"yahoo:{s}", None, "2018-04-27") for s in ("AAPL", "MSFT", "JPM")),
            Input(
                "panel",
                f"yahoo:{','.join(MEMBERS)}",
                "2010-01-01",
                "2016-12-31",
                {"series": MEMBERS},
            ),
        ),
    ),
    Study(
        "tesla-sarima-lstm",
        # The raw close: later splits have made today's adjusted one a fifteenth of the study's.
        (Input("TSLA", "yahoo:TSLA", "2010-06-29", "2020-02-03", {"target": "close"}),),
    ),
    Study(
        "ensembles",
        (
            *(Input(s, f"yahoo:^{s}", "2009-01-01", "2018-12-31") for s in ("GSPC", "IXIC")),
            *(Input(s, f"fred:{s}", "2009-01-01", "2018-12-31") for s in ("DEXUSEU", "DEXJPUS")),
        ),
    ),
)
NAMES = ", ".join(study.name for study in STUDIES)


def chosen(name: str) -> list[Study]:
    if found := [study for study in STUDIES if name in (study.name, "all")]:
        return found
    raise bench.InputError(f"There is no study called {name!r}. Choose from: {NAMES}, all.")
