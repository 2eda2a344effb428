"""The parts of a page as data, and how a table's values read as text in every renderer."""

import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from bench.core.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Link:
    """Text that leads to a path relative to the page, or to a web address."""

    text: str
    target: str

    def __str__(self) -> str:
        return printable(self.text)


@dataclass(frozen=True)
class Interval:
    """A table cell that reads "0.990 to 1.006", or is blank if an end is NaN."""

    low: float
    high: float


@dataclass(frozen=True)
class Marked:
    """A table cell with a sign after its number, such as "0.9812 ▲"."""

    value: float
    mark: str


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    pieces: tuple[str | Link, ...]
    strong: bool = False


@dataclass(frozen=True)
class Items:
    items: tuple[tuple[str, str], ...]  # a label, which may be empty, and a text


@dataclass(frozen=True)
class Column:
    """Unformatted values: numbers, text, links, intervals, marked numbers, and None for a blank."""

    title: str
    values: tuple[Any, ...]
    format: str | None = None  # such as ".1%"; None chooses the decimals from the numbers

    @cached_property
    def cells(self) -> list[str | Link]:
        """The values as plain text, which the renderer still has to escape."""
        spec = self.format or _default_format(self.numbers)
        return [_cell(value, spec) for value in self.values]

    @cached_property
    def numbers(self) -> list[Any]:
        """Every number in the column, including those of intervals and marked cells."""
        cells = (vars(v).values() if isinstance(v, Interval | Marked) else [v] for v in self.values)
        return [value for cell in cells for value in cell if _is_number(value)]

    @property
    def aligns_right(self) -> bool:
        return any(map(_is_number, self.values))


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    keys: int = 1  # how many leading columns name a row; they are repeated if the table is split
    strong_rows: tuple[int, ...] = ()
    whole: bool = True  # False lets a narrow terminal leave out the last columns


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    draw: Callable[["Figure"], object]  # called only when the page is saved
    height: float  # in inches; the width is 9

    @property
    def path(self) -> str:
        return f"figures/{self.name}.png"


@dataclass(frozen=True)
class ShellCommands:
    text: str


Part = Heading | Paragraph | Items | Table | Chart | ShellCommands


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _default_format(numbers: list[Any]) -> str:
    """The same decimals for the whole column, which show its median to about five digits."""
    if all(isinstance(number, Integral) for number in numbers):
        return ","
    sizes = [abs(number) for number in numbers if 0 < abs(number) < math.inf]
    magnitude = math.floor(math.log10(statistics.median(sizes or [1])))
    decimals = 4 if -2 <= magnitude <= 0 else max(0, 3 - magnitude)
    return ".3e" if decimals > 8 else f",.{decimals}f"


def _cell(value: Any, spec: str) -> str | Link:
    match value:
        case None:
            return ""
        case Link():
            return value
        case Interval(low, high):
            is_undefined = math.isnan(low) or math.isnan(high)
            return "" if is_undefined else f"{_cell(low, spec)} to {_cell(high, spec)}"
        case Marked(number, mark):
            return f"{_cell(number, spec)} {printable(mark)}".strip()
        case bool():
            return "yes" if value else "no"
        case Real() if math.isnan(value):
            return "n/a"
        case Real():
            text = format(value, ".3e" if abs(float(value)) >= 1e9 else spec)
            return text[1:] if re.fullmatch(r"-[0.]+%?", text) else text  # no negative zero
    return printable(str(value))
