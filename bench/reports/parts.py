"""The parts of a page, as data. Only the renderers format numbers and write markup."""

from collections.abc import Callable
from dataclasses import dataclass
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
