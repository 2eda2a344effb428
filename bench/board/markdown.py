"""Lays a board out as GitHub's markdown. Names from files and plugins stay text."""

import re

from bench.board.description import Board, Column, describe
from bench.runs.run import Run

# An underscore inside a word starts no emphasis, so `rel_rmse` can stay readable in the source.
# `:/`, `www.` and `@` would become links.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


def escape(text: str) -> str:
    escaped = _SPECIAL.sub(lambda found: "\\" + found[0], text)
    return re.sub(r"^(\d*)([-+.)])(?!\d)", r"\1\\\2", escaped)  # would start a list


def summary(run: Run) -> str:
    """The verdict, the main table and what was tested."""
    return "\n\n".join(_summary(describe(run)))


def page(run: Run, figure: str | None) -> str:
    board = describe(run)
    parts = [f"# {escape(board.title)}", *_summary(board)]
    if figure:
        parts += [
            "## Over time",
            "Each line adds up naive's squared error minus a model's, as a share of naive's total. "
            "It rises while the model is winning.",
            f"![Cumulative advantage over naive]({figure})",
        ]
    if board.further:
        parts += ["## Further metrics", _table(board.further)]
    if board.glossary:
        parts += ["## Definitions", _labelled(board.glossary)]
    versions = ", ".join(f"{name} {number}" for name, number in run.record.versions.items())
    parts += [
        "## Reproduce",
        "From this folder:",
        "```sh\nbench run --study study.toml\n```",
        escape(f"Made with {versions}. Data fingerprint {run.record.data.fingerprint[:16]}."),
    ]
    return "\n\n".join(parts) + "\n"


def _summary(board: Board) -> list[str]:
    parts = [f"**{escape(board.verdict)}**", _table(board.main), _labelled(board.facts)]
    if board.problems:
        parts += ["## Not ranked", _labelled(board.problems)]
    if board.notes:
        parts += ["## Notes", "\n".join(f"- {escape(note)}" for note in board.notes)]
    return parts


def _labelled(items: list[tuple[str, str]]) -> str:
    return "\n".join(f"- **{escape(label)}:** {escape(text)}" for label, text in items)


def _table(columns: list[Column]) -> str:
    titles = [escape(column.title) for column in columns]
    rule = ["--:" if column.numeric else ":--" for column in columns]
    rows = zip(*([escape(cell) for cell in column.cells] for column in columns), strict=True)
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *rows))
