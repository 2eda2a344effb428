"""A table before its columns have meanings, and after."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import bench
from bench_files.clocks import OFFSET, one_clock

Column: TypeAlias = pa.ChunkedArray
Mask: TypeAlias = NDArray[np.bool_]
TEXT = pa.string()
PADDING = ' \t"\u00a0\u200b\ufeff'


class NoTableError(bench.InputError):
    """There are no dated rows at all, so a folder or a workbook can do without this part."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns of text, numbers or dates. An empty cell is null."""

    columns: list[Column]
    headers: list[str]
    places: NDArray[np.int64]  # the number under which the user finds each row
    unit: str  # "line" or "row"
    reading: dict[str, str]
    tickers: list[str] | None = None  # a second row of headers, with each column's series
    notes: tuple[str, ...] = ()
    separator: str | None = None
    is_wide: bool = False  # each column is a series, and one of them is the target
    titles: dict[int, str] = field(default_factory=dict)  # the lines of text between rows of data

    def where(self, row: int | np.integer[Any]) -> str:
        return f"{self.unit} {self.places[row]:,}"

    def rows(self, keep: Mask) -> Self:
        if keep.all():
            return self
        mask = pa.array(keep)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, places=self.places[keep])


Sheets: TypeAlias = dict[str, Callable[[], Cells]]  # a file that is no workbook has one


@dataclass(frozen=True, eq=False)
class Table:
    """`ds`, numeric columns, and `unique_id`, `group` and `OFFSET` if there are any."""

    frame: pd.DataFrame
    reading: dict[str, str]
    notes: list[str] = field(default_factory=list)
    markets: tuple[str, ...] = ()  # the columns that are other series than the target
    revised: bool = False

    def finished(self) -> pd.DataFrame:
        """As the harness takes it. Vendors write no split as 0, as 1 or as nothing."""
        if not (times := one_clock(self.frame)).equals(self.frame["ds"]):
            self.frame["ds"] = times
            self.reading["dates"] += ", converted to UTC"
        if OFFSET in self.frame:
            del self.frame[OFFSET]
        if "split" in self.frame:
            self.frame["split"] = self.frame["split"].replace(0, 1).fillna(1)
        if "dividend" in self.frame and self.frame.columns.isin(bench.DEFAULT_TARGETS).any():
            self.frame["dividend"] = self.frame["dividend"].fillna(0)
        self.frame.attrs = {key: value for key, value in vars(self).items() if key != "frame"}
        return self.frame


def is_text(column: Column) -> bool:
    return bool(column.type == TEXT)


def filled(column: Column) -> Mask:
    return column.is_valid().to_numpy(zero_copy_only=False)


def matches(column: Column, pattern: str) -> Mask:
    """Which cells of text are `pattern` from end to end."""
    found = pc.match_substring_regex(column, f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def trimmed(column: Column) -> Column:
    texts = pc.utf8_trim(column, PADDING)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def categories(column: Column) -> pd.Categorical:
    """Each distinct cell once, as text. A panel repeats its dates and names thousands of times."""
    encoded = column.dictionary_encode().combine_chunks()
    names = encoded.dictionary.cast(TEXT).to_numpy(zero_copy_only=False)
    return pd.Categorical.from_codes(encoded.indices.fill_null(-1).to_numpy(), names)


def listing(names: Iterable[str], most: int = 8) -> str:
    every = [name[:40] for name in names]
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def counted(count: int | np.integer[Any], noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
