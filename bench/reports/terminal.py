"""Renders a page for the terminal. All text is passed as `Text`, so none is read as markup."""

from collections.abc import Iterable, Iterator
from io import StringIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from bench.core.wording import listed
from bench.reports.parts import Heading, Items, Paragraph, Part, ShellCommands, Table

MAX_WIDTH = 120
_TEXT_WIDTH = 34  # longer text wraps, except in a table's last column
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
        case ShellCommands(text):
            yield Text(text)
        case Items(items):
            grid = Grid.grid(padding=(0, 2 if items[0][0] else 1))
            grid.add_column(overflow="fold", max_width=_TEXT_WIDTH)
            grid.add_column(overflow="fold")
            for label, text in items:
                grid.add_row(Text(label or "-", STYLES.get(label, "dim")), Text(text))
            yield grid
        case Table():
            yield from _fitted(part, width)


def _fitted(table: Table, width: int) -> Iterator[RenderableType]:
    """Splits a wide table into several, because a truncated number is a wrong number."""
    widths = []
    for column in table.columns:
        widest = max(cell_len(str(cell)) for cell in (column.title, *column.cells))
        widths.append(2 + (widest if column.numbers else min(widest, _TEXT_WIDTH)))
    groups = _split(widths, table.keys, width)
    if table.whole:
        # The narrowest split into as many tables is the most even: no last column stands alone.
        splits = (_split(widths, table.keys, room) for room in range(width + 1))
        even = next(split for split in splits if len(split) == len(groups))
        yield from (_grid(table, group) for group in even)
    else:
        yield _grid(table, groups[0])
        if hidden := [column.title for column in table.columns[len(groups[0]) :]]:
            yield Text(f"The terminal is too narrow to show {listed(hidden)}.", "dim")


def _split(widths: list[int], keys: int, room: int) -> list[list[int]]:
    """The positions of the columns in each table. Every table starts with the key columns."""
    positions = list(range(len(widths)))
    groups = [positions[: keys + 1]]
    for position in positions[keys + 1 :]:
        if sum(widths[each] for each in [*groups[-1], position]) - 2 > room:
            groups.append(positions[:keys])
        groups[-1].append(position)
    return groups


def _grid(table: Table, positions: list[int]) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    columns = [table.columns[position] for position in positions]
    for column in columns:
        grid.add_column(
            Text(column.title),
            justify="right" if column.aligns_right else "left",
            no_wrap=bool(column.numbers),
            overflow="fold",
            max_width=None if column.numbers or column is table.columns[-1] else _TEXT_WIDTH,
        )
    for number, row in enumerate(zip(*(column.cells for column in columns), strict=True)):
        cells = (Text(cell, STYLES.get(cell, "")) for cell in map(str, row))
        grid.add_row(*cells, style="bold" if number in table.strong_rows else None)
    return grid
