"""A report, described once and then printed, or saved as markdown with its figures."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.errors import InputError
from bench.core.wording import printable
from bench.reports.markdown import to_markdown
from bench.reports.parts import (
    Chart,
    Code,
    Column,
    Heading,
    Interval,
    Items,
    Link,
    Marked,
    Paragraph,
    Part,
    Table,
)

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from rich.console import Console


class Page:
    """Each method adds a part. All text stays text, so names from files and plugins are safe."""

    Link = Link
    Interval = Interval
    Marked = Marked

    def __init__(self, title: str) -> None:
        self.title = printable(title)
        self.parts: list[Part] = []

    def heading(self, text: str, level: int = 2) -> None:
        self.parts.append(Heading(printable(text), level))

    def text(self, *pieces: Any, strong: bool = False) -> None:
        """A paragraph of texts and `Page.Link`s."""
        shown = (piece if isinstance(piece, Link) else printable(str(piece)) for piece in pieces)
        self.parts.append(Paragraph(tuple(shown), strong))

    def items(self, items: Iterable[str | tuple[str, str]]) -> None:
        """A list of sentences, or of labels with their texts. An empty one adds nothing."""
        pairs = [("", item) if isinstance(item, str) else item for item in items]
        if pairs:
            self.parts.append(Items(tuple((printable(a), printable(b)) for a, b in pairs)))

    def table(
        self,
        columns: Mapping[str, Iterable[Any]] | pd.DataFrame,
        formats: Mapping[str, str] | None = None,
        *,
        keys: int = 1,
        strong_rows: Iterable[int] = (),
        whole: bool = True,
    ) -> None:
        """Adds a table of unformatted values, with `formats` such as `.1%` by column title.

        A cell is a number, text, a `Page.Link`, a `Page.Interval` or a `Page.Marked`.
        `None` and `pd.NA` are blank, and NaN is "n/a".
        """
        na = getattr(sys.modules.get("pandas"), "NA", None)  # `bench list` must not import pandas
        made = []
        for title, values in columns.items():
            cells = tuple(None if value is na else value for value in values)
            made.append(Column(printable(str(title)), cells, (formats or {}).get(title)))
        self.parts.append(Table(tuple(made), keys, tuple(strong_rows), whole))

    def figure(
        self, name: str, caption: str, draw: Callable[[Figure], object], height: float = 4.2
    ) -> None:
        """On saving, `draw` gets an empty matplotlib figure, 9 inches wide, in the house style."""
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60] or "figure"
        if any(chart.name == slug for chart in self.charts):
            slug += f"-{len(self.charts)}"
        self.parts.append(Chart(slug, printable(caption), draw, height))

    def code(self, text: str) -> None:
        """Shell commands."""
        self.parts.append(Code("\n".join(map(printable, text.splitlines()))))

    def include(self, other: Page) -> None:
        """Another page's parts, under its title as a heading."""
        self.heading(other.title)
        for part in other.parts:
            if isinstance(part, Chart):
                self.figure(part.name, part.caption, part.draw, part.height)
            elif isinstance(part, Heading):
                self.heading(part.text, part.level + 1)
            else:
                self.parts.append(part)

    @property
    def charts(self) -> list[Chart]:
        return [part for part in self.parts if isinstance(part, Chart)]

    def markdown(self, figures: bool = True) -> str:
        return to_markdown([Heading(self.title, 1), *self.parts] if figures else self._words())

    def _words(self) -> list[Part]:
        """The title and all but the figures, and but the headings that then stand over nothing."""
        kept: list[Part] = []
        for part in reversed(self.parts):
            below = kept[-1] if kept else Heading("", 1)
            ends_section = isinstance(below, Heading) and below.level <= getattr(part, "level", 0)
            if not (isinstance(part, Chart) or ends_section):
                kept.append(part)
        return [Heading(self.title, 1), *reversed(kept)]

    def print(self, console: Console | None = None) -> None:
        """Shows all but the figures."""
        from bench.reports.terminal import print_parts

        print_parts(self._words(), console)

    def save(self, file: str | Path) -> Path:
        """Writes the markdown, and the figures into `figures/` beside it."""
        from bench.reports.charts import save_chart

        file = Path(file).expanduser()
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            for chart in self.charts:
                save_chart(chart, file.parent / chart.path)
            file.write_text(self.markdown(), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {file}: {error.strerror}.") from error
        return file

    def __repr__(self) -> str:
        from bench.reports.terminal import plain_text

        return plain_text(self._words())

    def _repr_markdown_(self) -> str:
        return self.markdown(figures=False)
