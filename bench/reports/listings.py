"""The pages of `bench list`: what is installed, and each model's parameters."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

from bench.core.errors import InputError, one_line
from bench.core.specs.models import ModelSpec, Preset
from bench.core.wording import listed
from bench.registry.member import Member
from bench.registry.model_selection import is_in_all
from bench.registry.parameters import NO_DEFAULT, Parameter, describe
from bench.registry.plugins import Registry
from bench.reports.page import Page

Listing = Literal["models", "datasets", "metrics", "tasks", "plugins"]
_FILE = "A CSV, Excel or Parquet file of dates and values, or a folder of them."
_POOL = "On a panel, one fit for 'all' series, for each 'group' or for each 'series'."


def listing_page(topic: Listing, registry: Registry) -> Page:
    page = Page(f"Installed {topic}")
    columns = {title: cells for title, *cells in zip(*_rows(topic, registry), strict=True)}
    page.table(columns, keys=len(columns))
    if topic == "models":
        page.text("`bench list models NAME` explains a model's parameters.")
    return page


def _rows(topic: Listing, registry: Registry) -> Iterator[tuple[Any, ...]]:
    """The column titles, and then a row for each item."""
    match topic:
        case "models":
            yield "model", "in all", "summary", "parameters"
            for model in sorted(registry.models, key=lambda spec: spec.name):
                text = summary(model)
                if missing := Member(model).missing_libraries():
                    text += f" It needs {listed(missing)}, which is not installed."
                yield model.name, is_in_all(model), text, _arguments(model)
        case "datasets":
            yield "dataset", "plugin", "summary"
            for dataset in registry.datasets:
                yield dataset.name, registry.datasets.plugin_of(dataset.name), dataset.summary
            for source in registry.sources:
                yield f"{source.name}:...", registry.sources.plugin_of(source.name), source.summary
            yield "FILE", "", _FILE
        case "metrics":
            yield "metric", "plugin", "better", "summary"
            for metric in registry.metrics:
                better = "higher" if metric.higher_is_better else "lower"
                yield metric.name, registry.metrics.plugin_of(metric.name), better, metric.summary
        case "tasks":
            yield "task", "plugin", "summary"
            for task in registry.tasks:
                yield task.name, registry.tasks.plugin_of(task.name), task.summary
        case "plugins":
            yield "plugin", "from", "status", "offers"
            for plugin in registry.plugins:
                names = ", ".join(dict.fromkeys(spec.name for spec in plugin.offers))
                state = ("broken", "") if plugin.error else ("ok", names or "a table reader")
                yield plugin.name, plugin.distribution or "--plugin", *state


def summary(spec: ModelSpec) -> str:
    """The spec's summary, or else the first line of its factory's docstring."""
    doc = spec.factory.__doc__ if callable(spec.factory) else None
    return spec.summary or (doc or "").strip().partition("\n")[0]


def model_page(spec: ModelSpec) -> Page:
    """One model in full. For a `"module:Class"` this imports the module."""
    page = Page(spec.name)
    if text := summary(spec):
        page.text(text)
    preset = spec.factory.call if isinstance(spec.factory, Preset) else ""
    facts = {"Preset of": preset, "Source": spec.source, "Traits": _traits(spec)}
    page.items((label, fact) for label, fact in facts.items() if fact)
    if not preset and (parameters := _parameters(spec)):
        columns = {
            "parameter": [p.name for p in parameters],
            "default": ["required" if p.is_required else _default(p) for p in parameters],
            "meaning": [p.doc for p in parameters],
        }
        page.table(columns)
    return page


def reference_page(specs: Sequence[ModelSpec]) -> Page:
    page = Page("Model reference")
    page.text("This page is the output of:")
    page.code("bench list models --format markdown")
    links = [Page.Link(spec.name, f"#{spec.name.lower()}") for spec in specs]
    page.table({"model": links, "in all": map(is_in_all, specs), "summary": map(summary, specs)})
    for spec in specs:
        page.include(model_page(spec))
    return page


def _arguments(spec: ModelSpec) -> str:
    """A preset's call, or the parameters and their defaults if reading them needs no import."""
    if isinstance(spec.factory, Preset):
        return spec.factory.call
    return ", ".join(f"{p.name}={_default(p)}".removesuffix("=") for p in describe(spec.factory))


def _default(parameter: Parameter) -> str:
    return "" if parameter.default is NO_DEFAULT else repr(parameter.default).replace(", ", ",")


def _parameters(spec: ModelSpec) -> list[Parameter]:
    member = Member(spec)
    try:
        parameters = describe(member.factory())
    except Exception as error:
        raise InputError(f"{spec.name} cannot be loaded: {one_line(error)}") from error
    return [*parameters, Parameter("pool", member.pool, _POOL)] if member.can_pool else parameters


def _traits(spec: ModelSpec) -> str:
    traits = {
        "depends on the seed": spec.random,
        "takes sample weights": spec.takes_weights,
        "is pretrained": spec.pretrained_until,
    }
    held = [trait for trait, holds in traits.items() if holds]
    return f"It {listed(held)}." if held else ""
