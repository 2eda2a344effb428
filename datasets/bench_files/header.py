"""Finds the header, of one row or of several, among the first rows of a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

import bench
from bench_files.cells import NoTableError
from bench_files.dates import NUMBER, looks_like_date
from bench_files.vocabulary import (
    DATE_HEADERS,
    FIELDS,
    TICKER_LABELS,
    TICKERS_TOO,
    is_measure,
    is_symbol,
)

SAMPLE_ROWS = 200
_DATED_TITLES = 3
_UNREAD = "Unnamed: 0"

Row = list[str]


@dataclass(frozen=True)
class Header:
    first: int  # its rows, counted from 1; 0 if there is none
    last: int
    names: Row
    tickers: Row | None = None

    def place(self, unit: str) -> str:
        if not self.last:
            return f"none; assumed {', '.join(self.names).replace(_UNREAD, '-')}"
        span = f"s {self.first} to {self.last}" if self.last > self.first else f" {self.first}"
        return unit + span


def date_headers(layout: bench.Layout) -> set[str]:
    return {bench.column_name(layout.date_column)} if layout.date_column else set(DATE_HEADERS)


def width(row: Row) -> int:
    return sum(map(bool, row))


def is_data(row: Row) -> bool:
    return len(row) > 1 and any(map(looks_like_date, row))


def is_header(row: Row, sought: set[str]) -> bool:
    if width(row) < 2 or is_data(row):
        return False
    return any(bench.column_name(cell) in sought for cell in row if not cell[:1].isdigit())


def find_header(rows: list[Row], sought: set[str]) -> Header:
    """The first row with a `sought` name and data right under it; titles may stand above."""
    filled = [number for number, row in enumerate(rows) if width(row)]
    if not filled:
        raise NoTableError("it is empty.")
    if names := _bar_names([row for row in rows if width(row) > 1]):
        return Header(0, 0, names)
    data = [number for number in filled if is_data(rows[number])]
    if len(data) == 1 and sum(map(looks_like_date, rows[data[0]])) > 3:
        raise bench.InputError("its dates run across the top. Transpose it to one row per date.")
    words = [number for number in filled if number not in data]
    above_data = [above for above, below in pairwise(filled) if above in words and below in data]
    # A few dated rows above the header can be titles. More are data without a header.
    if len(data) > _DATED_TITLES:
        words = [number for number in words if number < data[_DATED_TITLES]]
    for last in (number for number in above_data if number in words):
        block = [number for number in filled if number <= last][-3:]
        if stacked := _stacked(rows, block, rows[filled[filled.index(last) + 1]]):
            return stacked
    named = [number for number in words if is_header(rows[number], sought)]
    # The dates may have no header. Under such a row, narrower ones describe the series.
    reach = {number: max(at for at, cell in enumerate(rows[number]) if cell) for number in words}
    least = max((reach[at] for at in words if width(rows[at]) > 1 and not rows[at][0]), default=1)
    others = [number for number in words if reach[number] >= least]
    if candidates := named or others:
        # Months and Unix times do not look like dates, but no title starts with such a number.
        above_numbers = [a for a, below in pairwise(filled) if re.fullmatch(NUMBER, rows[below][0])]
        above = above_data or above_numbers
        top = next((number for number in candidates if number in above), candidates[0])
        return Header(top + 1, top + 1, rows[top])
    raise (bench.InputError if data else NoTableError)(
        "no header was found. The first row must name the columns, as in 'date,close'."
    )


def _bar_names(rows: list[Row]) -> Row | None:
    """Trading platforms save bars without a header. High >= low confirms the column order."""
    if not rows or not (looks_like_date(rows[0][0]) or re.fullmatch(NUMBER, rows[0][0])):
        return None
    keys = ["date", "time"] if ":" in rows[0][1] else ["date"]
    try:
        bars = np.array([row[len(keys) : width(row)] for row in rows if width(row) > 4], float)
    except ValueError:
        return None
    if bars.shape[-1] not in (4, 5, 11):  # Binance adds six columns
        return None
    fields = ["open", "high", "low", "close", "volume", *[_UNREAD] * 6][: bars.shape[1]]
    opens, highs, lows, closes = bars.T[:4]
    is_bounded = (lows <= np.minimum(opens, closes)) & (np.maximum(opens, closes) <= highs)
    return keys + fields if is_bounded.all() and (lows < highs).any() else None


def ticker_level(levels: Sequence[Row], labels: Sequence[str]) -> int | None:
    """Which of two rows of headers names the series, if the other names fields such as Close."""
    labelled = [bench.column_name(label) in TICKER_LABELS for label in labels]
    if sum(labelled) == 1:
        return labelled.index(True)
    shares = []
    for level in levels:
        names = set(level) - {""}
        known = sum(bench.column_name(name) in FIELDS for name in names - TICKERS_TOO)
        shares.append(known / max(len(names), 1))
    return shares.index(min(shares)) if shares[0] != shares[1] and max(shares) > 0.2 else None


def _merged(left: str, cell: str) -> str:
    """A merged cell has its text only in the first of its columns."""
    return cell or left


def _is_described(rows: list[Row], keys: int) -> bool:
    """Whether the middle row only describes the fields below it: `Last Price` over `PX_LAST`."""
    names = [list(map(bench.column_name, row[keys:])) for row in rows[1:]]
    return any(map(is_symbol, rows[0][keys:])) and any(
        one == other and one in FIELDS for one, other in zip(*names, strict=True)
    )


def _stacked(rows: list[Row], block: list[int], data: Row) -> Header | None:
    """A row of tickers and a row of fields, in either order, as pandas writes two levels."""
    size = max(len(rows[number]) for number in block)
    cells = [rows[number] + [""] * (size - len(rows[number])) for number in block]
    keys = 1 + next(place for place, cell in enumerate(data) if looks_like_date(cell))
    # pandas names the dates in a row of their own, to which a user may have added another header.
    rest = cells[-1][keys:]
    has_index_row = not width(rest) or (bool(width(cells[-1][:keys])) and not any(rest[:2]))
    if len(block) < 2 + has_index_row:
        return None
    is_described = len(block) == 3 and not has_index_row and _is_described(cells, keys)
    if is_described:
        del cells[1]
    upper, lower = cells[-2 - has_index_row :][:2]
    if is_data(upper) or is_data(lower) or not width(upper[keys:]):
        return None
    levels = [list(accumulate(upper[keys:], _merged)), lower[keys:]]
    which = ticker_level(levels, [upper[0], lower[0]])
    if which is None:
        return None
    names, tickers = levels[1 - which], levels[which]
    pairs = [pair for pair in zip(names, tickers, strict=True) if all(pair)]
    distinct = {ticker for _, ticker in pairs}
    is_sure = has_index_row or bench.column_name((upper, lower)[which][0]) in TICKER_LABELS
    is_grid = len(distinct) > 1 and len({name for name, _ in pairs}) < len(pairs)
    is_lettered = is_symbol(tickers[0]) and not tickers[0].isdigit()
    is_one = len(distinct) == 1 and (is_sure or (which and is_lettered))
    # Otherwise one row is a title, holds units, or is data without a date.
    unlike = [name for name in distinct if is_measure(name) or re.fullmatch(r"\d+[.,]\d+", name)]
    if not (is_grid or is_one) or (not has_index_row and len(unlike) > len(distinct) / 5):
        return None
    key_names = [
        next((name for name in each if bench.column_name(name) in DATE_HEADERS), "")
        for each in zip(upper[:keys], lower[:keys], strict=True)
    ]
    names = (cells[-1][:keys] if has_index_row else key_names) + names
    if not is_grid and not is_sure:
        return Header(block[-2] + 1, block[-1] + 1, upper)
    return Header(
        block[-2 - has_index_row - is_described] + 1, block[-1] + 1, names, [""] * keys + tickers
    )
