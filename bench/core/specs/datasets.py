"""The specs with which a plugin registers data, and the user's options for reading a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, get_args

from bench.core.contract import Kind
from bench.core.specs.rules import one_of, require

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class DatasetSpec:
    """A dataset: `load()` gives `ds`, `y`, and optionally `unique_id`, `group` and covariates.

    Market columns (`close`, `adj_close`, ...) may stand in for `y`. The frame's `attrs` may hold
    `notes` for the board, `kind`, `exchange` (an exchange_calendars code), `revised` (as in
    `SourceSpec`), and `markets`, the columns that are quoted elsewhere and so may close later.
    """

    name: str
    load: Callable[[], pd.DataFrame]
    _: KW_ONLY
    summary: str = ""
    kind: Kind | None = None

    def __post_init__(self) -> None:
        require(self, kind=one_of(self.kind, (*get_args(Kind), None)))


@dataclass(frozen=True)
class SourceSpec:
    """A data source with a prefix: `--dataset name:SYMBOL` calls `load("SYMBOL")`.

    The data of a `live` source is saved as a snapshot, and loaded again only on `--refresh`. A
    `revised` source gives statistics, which may be averaged, published late or revised.
    """

    name: str
    load: Callable[[str], pd.DataFrame]
    _: KW_ONLY
    summary: str = ""
    kind: Kind | None = None
    live: bool = False
    revised: bool = False

    def __post_init__(self) -> None:
        require(self, kind=one_of(self.kind, (*get_args(Kind), None)))


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The user's options for reading a table. `None` leaves the choice to the reader plugin."""

    target: str | None = None
    date_column: str | None = None
    series_column: str | None = None
    date_format: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    encoding: str | None = None
