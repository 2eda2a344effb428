"""What a page is made of. All text is plain; only the renderers know any markup."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
    title: str
    cells: tuple[str | Link, ...]
    numeric: bool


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
