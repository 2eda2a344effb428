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

from bench.errors import InputError, one_line
from bench.models.lineup import is_in_all
from bench.models.member import Member
from bench.models.parameters import REQUIRED, Parameter, describe
from bench.registry import Registry
from bench.specs.models import ModelSpec, Preset
from bench.wording import listed, printable

Row = tuple[str, ...]


class Topic(StrEnum):
    models = "models"
    datasets = "datasets"
    metrics = "metrics"
    plugins = "plugins"


def list_command(
    topic: Annotated[Topic, typer.Argument(help="What to list.")] = Topic.models,
    name: Annotated[str | None, typer.Argument(help="A model whose parameters to explain.")] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A loose plugin file.")
    ] = None,
) -> None:
    """Show what is installed, and what failed to load and why."""
    registry, console = Registry(plugin or ()), Console()
    if name and topic is not Topic.models:
        raise InputError(f"Only a model can be named, as in `bench list models {name}`.")
    if name:
        spec = registry.models[name]
        console.print(Text(printable(f"{spec.name}: {_summary(spec)}") + "\n"))
        rows = _parameters(spec)
    else:
        listings = {
            "models": _models,
            "datasets": _datasets,
            "metrics": _metrics,
            "plugins": _plugins,
        }
        rows = listings[topic](registry)
    console.print(_table(*rows), width=min(console.width, 100))
    if topic is Topic.models and not name:
        console.print(
            "\n`bench list models NAME` explains a model's parameters.",
            style="dim",
            highlight=False,
        )
    for problem in registry.problems():
        console.print(Text(printable(problem), "red"))


def _table(titles: Row, *rows: Row) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, title in enumerate(titles):
        table.add_column(title, no_wrap=not place, overflow="fold", style="" if place else "bold")
    for row in rows:
        table.add_row(*(Text("\n".join(map(printable, cell.split("\n")))) for cell in row))
    return table


def _summary(spec: ModelSpec) -> str:
    doc = spec.factory.__doc__ if callable(spec.factory) else None
    return spec.summary or (doc or "").strip().partition("\n")[0]


def _default(parameter: Parameter) -> str:
    return "" if parameter.default is REQUIRED else repr(parameter.default).replace(", ", ",")


def _models(registry: Registry) -> Iterator[Row]:
    yield "model", "plugin", "in all", "summary and parameters"
    for spec in registry.models:
        lines = [_summary(spec)]
        if isinstance(spec.factory, Preset):
            lines.append(spec.factory.call)
        elif callable(spec.factory):
            pairs = (f"{p.name}={_default(p)}".removesuffix("=") for p in describe(spec.factory))
            lines.append(", ".join(pairs))
        if missing := Member(spec).missing_libraries():
            lines.append(f"Needs {listed(missing)}, which is not installed.")
        plugin = registry.models.plugin_of(spec.name)
        yield spec.name, plugin, "yes" if is_in_all(spec) else "no", "\n".join(filter(None, lines))


def _parameters(spec: ModelSpec) -> Iterator[Row]:
    if isinstance(spec.factory, Preset):
        yield from [("preset of",), (spec.factory.call,)]
        return
    try:
        parameters = describe(Member(spec).factory())
    except Exception as error:
        raise InputError(f"{spec.name} cannot be loaded: {one_line(error)}") from error
    yield "parameter", "default", "meaning"
    for parameter in parameters:
        yield parameter.name, _default(parameter) or "required", parameter.doc


def _datasets(registry: Registry) -> Iterator[Row]:
    yield "dataset", "plugin", "summary"
    for spec in registry.datasets:
        yield spec.name, registry.datasets.plugin_of(spec.name), spec.summary
    for source in registry.sources:
        yield f"{source.name}:...", registry.sources.plugin_of(source.name), source.summary
    yield "FILE", "", "A CSV file with a date and a close column, or unique_id, ds and y."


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
