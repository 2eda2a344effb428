"""Lays a board out for the terminal. All text is passed as `Text`, so none is read as markup."""

from io import StringIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.board.description import Column, describe
from bench.runs.run import Run
from bench.wording import listed

MAX_WIDTH = 100
_MODEL_WIDTH = 34
STYLES = {
    "better": "bold green",
    "worse": "red",
    "baseline": "bold",
    "ok": "green",
    "skipped": "yellow",
    "failed": "bold red",
    "timeout": "bold red",
    "leak": "bold red",
}


def print_board(run: Run, console: Console) -> None:
    board, width = describe(run), min(console.width, MAX_WIDTH)
    columns, dropped = _fitting(board.main, width)
    lines = [(topic, text, "dim") for topic, text in board.facts]
    lines += [(status, detail, STYLES.get(status, "")) for status, detail in board.problems]
    lines += [("Note", note, "dim") for note in board.notes]
    if dropped:
        lines.append(("Note", f"No room here for {listed(dropped)}; see the scores.", "dim"))
    footer = Table.grid(padding=(0, 2))
    footer.add_column(no_wrap=True)
    footer.add_column(overflow="fold")
    for topic, text, style in lines:
        footer.add_row(Text(topic, style), Text(text))
    heading = Text.assemble((f"{board.title}: ", "bold cyan"), (board.verdict, "bold"))
    for part in (heading, _table(columns), footer):
        console.print(part, width=width)
        if part is not footer:
            console.line()


def plain_text(run: Run) -> str:
    buffer = StringIO()
    print_board(run, Console(file=buffer, width=MAX_WIDTH, force_jupyter=False, color_system=None))
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def _width(column: Column) -> int:
    widest = max(map(cell_len, [column.title, *column.cells]))
    return min(widest, _MODEL_WIDTH) if column.title == "model" else widest


def _fitting(columns: list[Column], width: int) -> tuple[list[Column], list[str]]:
    """Drops columns from the right until the rest fit, since a cut number is a wrong number."""
    kept, dropped = list(columns), []
    while len(kept) > 4 and sum(_width(column) + 2 for column in kept) - 2 > width:
        if (column := kept.pop()).metric:
            dropped.append(column.title)
    return kept, dropped[::-1]


def _table(columns: list[Column]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for column in columns:
        is_model = column.title == "model"
        table.add_column(
            Text(column.title),
            justify="right" if column.numeric else "left",
            no_wrap=not is_model,
            overflow="fold",
            max_width=_MODEL_WIDTH if is_model else None,
        )
    for rank, model, verdict, *numbers in zip(*(column.cells for column in columns), strict=True):
        cells = [
            Text(rank),
            Text(model),
            Text(verdict, STYLES.get(verdict, "")),
            *map(Text, numbers),
        ]
        table.add_row(*cells, style="bold" if verdict == "baseline" else None)
    return table
