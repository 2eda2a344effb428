"""What a page is made of. All text is plain; only the renderers know any markup."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Link:
    """Text that leads to a path relative to the page, or to a web address."""

    text: str
    target: str

    def __str__(self) -> str:
        return self.text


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
    """A list. An item's label may be empty."""

    items: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Column:
    """Unformatted values: numbers, text, links, intervals, marked numbers, and None for a blank."""

    title: str
    values: tuple[Any, ...]
    format: str | None = None  # such as ".1%"; None chooses the decimals from the numbers

    @property
    def numbers(self) -> list[Any]:
        """Every number in the column, including those of intervals and marked cells."""
        fields = (
            vars(v).values() if isinstance(v, Interval | Marked) else [v] for v in self.values
        )
        return [value for cell in fields for value in cell if _is_number(value)]

    @property
    def aligns_right(self) -> bool:
        return any(map(_is_number, self.values))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    keys: int = 1  # the leading columns that name a row, repeated if the table must be cut in two
    strong_rows: tuple[int, ...] = ()
    whole: bool = True  # False lets a narrow terminal leave out the last columns


@dataclass(frozen=True)
class Chart:
    """Drawn only when the page is saved."""

    name: str
    caption: str
    draw: Callable[[Figure], object]
    height: float  # inches, of a width of 9

    @property
    def path(self) -> str:
        return f"figures/{self.name}.png"


@dataclass(frozen=True)
class Code:
    text: str


Part = Heading | Paragraph | Items | Table | Chart | Code
