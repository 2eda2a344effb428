"""Lays a page out as GitHub's markdown. Names from files and plugins stay text."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from bench.core.wording import printable
from bench.reports.cells import formatted
from bench.reports.parts import Chart, Code, Heading, Items, Link, Paragraph, Part, Table

# An underscore inside a word starts no emphasis, so `rel_rmse` can stay readable in the source.
# `:/`, `www.` and `@` would become links.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")

# Nothing inside a code span is markup, and a list's item has no cells that a bar could end.
_COMMAND = re.compile(r"(?<!`)(`bench [^`]+`)(?!`)")


def escape(text: str) -> str:
    escaped = _SPECIAL.sub(lambda found: "\\" + found[0], text)
    return re.sub(r"^(\d*)([-+.)])(?!\d)", r"\1\\\2", escaped)  # would start a list


def to_markdown(parts: Iterable[Part]) -> str:
    return "\n\n".join(map(_part, parts)) + "\n"


def _part(part: Part) -> str:
    match part:
        case Heading(text, level):
            return f"{'#' * level} {escape(text)}"
        case Paragraph(pieces, strong):
            return _strong("".join(map(_piece, pieces)).strip(), strong)
        case Items(items):
            labels = (f"**{escape(label)}:** " if label else "" for label, _ in items)
            lines = zip(labels, items, strict=True)
            return "\n".join(f"- {label}{_sentence(text.strip())}" for label, (_, text) in lines)
        case Table():
            return _table(part)
        case Chart():
            return f"![{escape(part.name)}]({part.path})\n\n{escape(part.caption)}"
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return f"{fence}sh\n{text}\n{fence}"


def _sentence(text: str) -> str:
    pieces = _COMMAND.split(text)
    return "".join(piece if place % 2 else escape(piece) for place, piece in enumerate(pieces))


def _piece(piece: str | Link) -> str:
    if isinstance(piece, Link):
        return f"[{escape(printable(piece.text))}]({quote(piece.target, safe='/:#')})"
    return escape(piece)


def _strong(text: str, strong: bool) -> str:
    return f"**{text.strip()}**" if strong and text.strip() else text


def _table(table: Table) -> str:
    titles = [escape(column.title) for column in table.columns]
    rule = ["--:" if column.aligns_right else ":--" for column in table.columns]
    rows = [
        [
            _strong(_piece(cell), number in table.strong_rows and place < table.keys)
            for place, cell in enumerate(row)
        ]
        for number, row in enumerate(zip(*map(formatted, table.columns), strict=True))
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *rows))
