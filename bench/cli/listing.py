"""`bench list`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from bench.cli.output import print_markdown
from bench.core.errors import InputError
from bench.core.wording import listed, printable
from bench.registry.member import Member
from bench.registry.plugins import Registry
from bench.registry.selection import is_in_all
from bench.reports.model_reference import model_page, outline, reference_page, summary

Row = tuple[str | Text, ...]


class Topic(StrEnum):
    models = "models"
    datasets = "datasets"
    metrics = "metrics"
    plugins = "plugins"


class Format(StrEnum):
    text = "text"
    markdown = "markdown"


def list_command(
    topic: Annotated[
        Topic, typer.Argument(metavar="TOPIC", help="models, datasets, metrics or plugins.")
    ] = Topic.models,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="A model whose parameters to explain.")
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A loose plugin file.")
    ] = None,
    form: Annotated[
        Format,
        typer.Option(
            "--format", metavar="FORM", help="text, or markdown for the models' reference page."
        ),
    ] = Format.text,
) -> None:
    """Show what is installed, and what failed to load and why."""
    registry, as_markdown = Registry(plugin or ()), form is Format.markdown
    if name and topic is not Topic.models:
        raise InputError(f"Only a model can be named, as in `bench list models {name}`.")
    if as_markdown and topic is not Topic.models:
        raise InputError("Only models are listed as markdown. Leave out --format.")
    console = Console(stderr=as_markdown, highlight=False)
    if as_markdown:
        page = model_page(registry.models[name]) if name else reference_page([*registry.models])
        print_markdown(page.markdown())
    elif name:
        model_page(registry.models[name]).print()
    else:
        listings = {
            "models": _models,
            "datasets": _datasets,
            "metrics": _metrics,
            "plugins": _plugins,
        }
        console.print(_table(*listings[topic](registry)), width=min(console.width, 120))
        if topic is Topic.models:
            console.print("\n`bench list models NAME` explains a model's parameters.", style="dim")
    for problem in registry.problems():
        console.print(Text(printable(problem), "red"))


def _table(titles: Row, *rows: Row) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, title in enumerate(titles):
        table.add_column(title, no_wrap=not place, overflow="fold", style="" if place else "bold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    return table


def _models(registry: Registry) -> Iterator[Row]:
    yield "model", "in all", "summary and parameters"
    for spec in sorted(registry.models, key=lambda spec: spec.name):
        lines = [(summary(spec), ""), (outline(spec), "dim")]
        if missing := Member(spec).missing_libraries():
            lines.append((f"Needs {listed(missing)}, which is not installed.", "red"))
        cell = Text("\n").join(Text(printable(line), style) for line, style in lines if line)
        yield spec.name, "yes" if is_in_all(spec) else "no", cell


def _datasets(registry: Registry) -> Iterator[Row]:
    yield "dataset", "plugin", "summary"
    for spec in registry.datasets:
        yield spec.name, registry.datasets.plugin_of(spec.name), spec.summary
    for source in registry.sources:
        yield f"{source.name}:...", registry.sources.plugin_of(source.name), source.summary
    yield "FILE", "", "A CSV, Excel or Parquet file, or a folder of them, with dates and values."


def _metrics(registry: Registry) -> Iterator[Row]:
    yield "metric", "plugin", "better", "summary"
    for spec in registry.metrics:
        better = "higher" if spec.higher_is_better else "lower"
        yield spec.name, registry.metrics.plugin_of(spec.name), better, spec.summary


def _plugins(registry: Registry) -> Iterator[Row]:
    yield "plugin", "from", "status", "offers"
    for plugin in registry.plugins:
        offers = ", ".join(dict.fromkeys(spec.name for spec in plugin.offers)) or "a table reader"
        origin = plugin.distribution or "--plugin"
        yield plugin.name, origin, *(("broken", "") if plugin.error else ("ok", offers))
