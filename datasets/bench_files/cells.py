"""A table as raw cells and as parsed columns, and the helpers that work on its cells."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

import bench
from bench_files.clocks import OFFSET, common_clock

Column: TypeAlias = pa.ChunkedArray
Mask: TypeAlias = NDArray[np.bool_]
TEXT = pa.string()
PADDING = ' \t"\u00a0\u200b\ufeff'


class NoTableError(bench.InputError):
    """A file or sheet has no rows with dates, so its folder or workbook may skip it."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Columns of text, numbers or dates. An empty cell is null."""

    columns: list[Column]
    headers: list[str]
    row_numbers: NDArray[np.int64]  # each row's number in the user's file
    unit: str  # "line" or "row"
    reading: dict[str, str]
    tickers: list[str] | None = None  # a second row of headers, with each column's series
    notes: tuple[str, ...] = ()
    separator: str | None = None
    is_wide: bool = False  # each column is a series, and one of them is the target
    titles: dict[int, str] = field(default_factory=dict)  # the lines of text between rows of data

    def where(self, row: int | np.integer[Any]) -> str:
        return f"{self.unit} {self.row_numbers[row]:,}"

    def rows(self, keep: Mask) -> Self:
        if keep.all():
            return self
        mask = pa.array(keep)
        columns = [column.filter(mask) for column in self.columns]
        return replace(self, columns=columns, row_numbers=self.row_numbers[keep])


Sheets: TypeAlias = dict[str, Callable[[], Cells]]  # any other file counts as one sheet


@dataclass(frozen=True, eq=False)
class Parsed:
    """A parsed table: `ds`, numeric columns, and optionally `unique_id`, `group` and `OFFSET`."""

    frame: pd.DataFrame
    reading: dict[str, str]
    notes: list[str] = field(default_factory=list)
    markets: tuple[str, ...] = ()  # the columns that hold a different series from the target
    revised: bool = False

    def finished(self) -> pd.DataFrame:
        """The frame as bench expects it. Vendors write "no split" as 0, as 1 or as a blank."""
        if not (times := common_clock(self.frame)).equals(self.frame["ds"]):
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
    """Which text cells match the whole of `pattern`."""
    found = pc.match_substring_regex(column, f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def trimmed(column: Column) -> Column:
    texts = pc.utf8_trim(column, PADDING)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def categories(column: Column) -> pd.Categorical:
    """Stores each distinct cell once, as a panel repeats its dates and names thousands of times."""
    encoded = column.dictionary_encode().combine_chunks()
    names = encoded.dictionary.cast(TEXT).to_numpy(zero_copy_only=False)
    return pd.Categorical.from_codes(encoded.indices.fill_null(-1).to_numpy(), names)


def listing(names: Iterable[str], most: int = 8) -> str:
    every = [name[:40] for name in names]
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more


def unknown(option: str, value: str, noun: str, known: Iterable[str]) -> bench.InputError:
    return bench.InputError(f"{option} {value!r} is not one of its {noun}: {listing(known, 30)}.")


def counted(count: int | np.integer[Any], noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
