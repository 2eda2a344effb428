"""Renders a page as GitHub's markdown. Names from files and plugins stay text."""

import re
from urllib.parse import quote

from bench.reports.parts import Chart, Heading, Items, Link, Paragraph, Part, ShellCommands, Table

# An underscore inside a word starts no emphasis, so `adj_close` stays readable in the source.
# `:/`, `www.` and `@` would become links.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")

# A command in a list item stays a code span. That is safe outside a table, where `|` ends a cell.
_COMMAND = re.compile(r"(?<!`)(`bench [^`]+`)(?!`)")


def escape(text: str) -> str:
    escaped = _SPECIAL.sub(lambda found: "\\" + found[0], text)
    return re.sub(r"^(\d*)([-+.)])(?!\d)", r"\1\\\2", escaped)  # would start a list


def to_markdown(part: Part) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * level} {escape(text)}"
        case Paragraph(pieces, strong):
            text = "".join(map(_piece, pieces)).strip()
            return _strong(text) if strong else text
        case Items(items):
            return "\n".join(_item(label, text) for label, text in items)
        case Table():
            return _table(part)
        case Chart():
            return f"![{escape(part.name)}]({part.path})\n\n{escape(part.caption)}"
        case ShellCommands(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}sh\n{text}\n{fence}"


def _item(label: str, text: str) -> str:
    pieces = _COMMAND.split(text.strip())
    sentence = "".join(piece if place % 2 else escape(piece) for place, piece in enumerate(pieces))
    return f"- **{escape(label)}:** {sentence}" if label else f"- {sentence}"


def _piece(piece: str | Link) -> str:
    if isinstance(piece, Link):
        return f"[{escape(str(piece))}]({quote(piece.target, safe='/:#')})"
    return escape(piece)


def _table(table: Table) -> str:
    rows = [
        [escape(column.title) for column in table.columns],
        ["--:" if column.aligns_right else ":--" for column in table.columns],
    ]
    for number, cells in enumerate(zip(*(column.cells for column in table.columns), strict=True)):
        row = [_piece(cell) for cell in cells]
        if number in table.strong_rows:
            row[: table.keys] = map(_strong, row[: table.keys])
        rows.append(row)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _strong(text: str) -> str:
    return f"**{text.strip()}**" if text.strip() else text
