"""A report, described once and then printed, or saved as markdown with its figures."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.wording import printable
from bench.reports import parts
from bench.reports.markdown import to_markdown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from rich.console import Console


class Page:
    """Each method adds a part. All text stays text, so names from files and plugins are safe."""

    Link = parts.Link
    Interval = parts.Interval
    Marked = parts.Marked

    def __init__(self, title: str) -> None:
        self.title = printable(title)
        self.parts: list[parts.Part] = []

    def heading(self, text: str, level: int = 2) -> None:
        self.parts.append(parts.Heading(printable(text), level))

    def text(self, *pieces: Any, strong: bool = False) -> None:
        """Adds a paragraph of texts and `Page.Link`s."""
        shown = (each if isinstance(each, parts.Link) else printable(str(each)) for each in pieces)
        self.parts.append(parts.Paragraph(tuple(shown), strong))

    def items(self, items: Iterable[str | tuple[str, str]]) -> None:
        """Adds a list of sentences, or of (label, text) pairs. An empty list adds nothing."""
        pairs = [("", item) if isinstance(item, str) else item for item in items]
        if pairs:
            self.parts.append(parts.Items(tuple((printable(a), printable(b)) for a, b in pairs)))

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
            made.append(parts.Column(printable(str(title)), cells, (formats or {}).get(title)))
        self.parts.append(parts.Table(tuple(made), keys, tuple(strong_rows), whole))

    def figure(
        self, name: str, caption: str, draw: Callable[[Figure], object], height: float = 4.2
    ) -> None:
        """Adds a figure. On saving, `draw` gets an empty matplotlib figure, 9 inches wide."""
        slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:60] or "figure"
        if any(chart.name == slug for chart in self.charts):
            slug += f"-{len(self.charts)}"
        self.parts.append(parts.Chart(slug, printable(caption), draw, height))

    def code(self, text: str) -> None:
        """Adds a block of shell commands."""
        self.parts.append(parts.ShellCommands("\n".join(map(printable, text.splitlines()))))

    def include(self, other: Page) -> None:
        """Adds another page as a section, with its title as the heading."""
        self.heading(other.title)
        for part in other.parts:
            if isinstance(part, parts.Chart):
                self.figure(part.name, part.caption, part.draw, part.height)
            elif isinstance(part, parts.Heading):
                self.heading(part.text, part.level + 1)
            else:
                self.parts.append(part)

    @property
    def charts(self) -> list[parts.Chart]:
        return [part for part in self.parts if isinstance(part, parts.Chart)]

    def markdown(self, figures: bool = True) -> str:
        shown = [parts.Heading(self.title, 1), *self.parts] if figures else self._without_figures()
        return "\n\n".join(map(to_markdown, shown)) + "\n"

    def _without_figures(self) -> list[parts.Part]:
        """The title and the parts, less the figures and the headings of sections left empty."""
        kept: list[parts.Part] = []
        for part in reversed(self.parts):
            below = kept[-1] if kept else parts.Heading("", 1)
            is_empty = isinstance(below, parts.Heading) and below.level <= getattr(part, "level", 0)
            if not (isinstance(part, parts.Chart) or is_empty):
                kept.append(part)
        return [parts.Heading(self.title, 1), *reversed(kept)]

    def print(self, console: Console | None = None) -> None:
        """Prints everything except the figures."""
        from bench.reports.terminal import print_parts

        print_parts(self._without_figures(), console)

    def save(self, file: str | Path) -> Path:
        """Writes the markdown, and the figures into `figures/` beside it."""
        from bench.core.folders import reported
        from bench.reports.charts import save_chart

        file = Path(file).expanduser()
        with reported(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            for chart in self.charts:
                save_chart(chart, file.parent / chart.path)
            file.write_text(self.markdown(), encoding="utf-8")
        return file

    def __repr__(self) -> str:
        from bench.reports.terminal import plain_text

        return plain_text(self._without_figures())

    def _repr_markdown_(self) -> str:
        return self.markdown(figures=False)
