"""Lays a page out for the terminal. All text is passed as `Text`, so none is read as markup."""

from collections.abc import Iterable, Iterator
from io import StringIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from bench.core.wording import listed
from bench.reports.cells import formatted
from bench.reports.parts import Code, Column, Heading, Items, Paragraph, Part, Table

MAX_WIDTH = 120
_NAME_WIDTH = 34
STYLES = {
    "better": "bold green",
    "worse": "red",
    "ok": "green",
    "skipped": "yellow",
    "failed": "bold red",
    "timeout": "bold red",
    "leak": "bold red",
    "Warning": "bold yellow",
}


def print_parts(parts: Iterable[Part], console: Console | None = None) -> None:
    console = console or Console()
    width = min(console.width, MAX_WIDTH)
    shown = (renderable for part in parts for renderable in _renderables(part, width))
    for place, renderable in enumerate(shown):
        if place:
            console.line()
        console.print(renderable, width=width)


def plain_text(parts: Iterable[Part]) -> str:
    buffer = StringIO()
    print_parts(parts, Console(file=buffer, width=100, force_jupyter=False, color_system=None))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _renderables(part: Part, width: int) -> Iterator[RenderableType]:
    match part:
        case Heading(text, level):
            yield Text(text, "bold cyan" if level < 3 else "cyan")
        case Paragraph(pieces, strong):
            yield Text("".join(map(str, pieces)), "bold" if strong else "")
        case Code(text):
            yield Text(text)
        case Items(items):
            grid = Grid.grid(padding=(0, 2 if items[0][0] else 1))
            grid.add_column(overflow="fold", max_width=_NAME_WIDTH)
            grid.add_column(overflow="fold")
            for label, text in items:
                grid.add_row(Text(label or "-", STYLES.get(label, "dim")), Text(text))
            yield grid
        case Table(whole=True):
            yield from (_grid(part, columns) for columns in _even_slices(part, width))
        case Table():
            shown, *rest = _slices(part, width)
            yield _grid(part, shown)
            if dropped := [column.title for each in rest for column in each[part.keys :]]:
                yield Text(f"No room here for {listed(dropped)}.", "dim")


def _width(column: Column) -> int:
    widest = max(cell_len(str(cell)) for cell in (column.title, *formatted(column)))
    return 2 + (widest if column.numbers else min(widest, _NAME_WIDTH))


def _slices(table: Table, width: int) -> Iterator[list[Column]]:
    """As many tables as it takes to show every number whole, since a cut one is a wrong one."""
    keys = list(table.columns[: table.keys])
    room = width + 2 - sum(map(_width, keys))
    kept, used = list(keys), 0
    for column in table.columns[table.keys :]:
        if used and used + _width(column) > room:
            yield kept
            kept, used = list(keys), 0
        kept.append(column)
        used += _width(column)
    yield kept


def _even_slices(table: Table, width: int) -> list[list[Column]]:
    """The narrowest cut into as few tables, so that no last column is left to stand alone."""
    slices = list(_slices(table, width))
    while width and len(slices) > 1:
        width -= 1
        if len(narrower := list(_slices(table, width))) > len(slices):
            break
        slices = narrower
    return slices


def _grid(table: Table, columns: list[Column]) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for column in columns:
        is_prose = column is table.columns[-1]
        grid.add_column(
            Text(column.title),
            justify="right" if column.aligns_right else "left",
            no_wrap=bool(column.numbers),
            overflow="fold",
            max_width=None if column.numbers or is_prose else _NAME_WIDTH,
        )
    for number, row in enumerate(zip(*map(formatted, columns), strict=True)):
        cells = (Text(cell, STYLES.get(cell, "")) for cell in map(str, row))
        grid.add_row(*cells, style="bold" if number in table.strong_rows else None)
    return grid
