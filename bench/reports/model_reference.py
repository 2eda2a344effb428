"""What is said of the installed models, in the terminal and on the reference page."""

from collections.abc import Sequence

from bench.core.errors import InputError, one_line
from bench.core.specs.models import ModelSpec, Preset
from bench.core.wording import listed
from bench.registry.member import Member
from bench.registry.parameters import REQUIRED, Parameter, describe
from bench.registry.selection import is_in_all
from bench.reports.page import Page

_POOL = "On a panel, one fit for 'all' series, for each 'group' or for each 'series'."


def summary(spec: ModelSpec) -> str:
    doc = spec.factory.__doc__ if callable(spec.factory) else None
    return spec.summary or (doc or "").strip().partition("\n")[0]


def outline(spec: ModelSpec) -> str:
    """A preset's call, or the parameters with their defaults if that needs no import."""
    if isinstance(spec.factory, Preset):
        return spec.factory.call
    parameters = describe(spec.factory) if callable(spec.factory) else []
    return ", ".join(f"{p.label}={_default(p)}".removesuffix("=") for p in parameters)


def model_page(spec: ModelSpec) -> Page:
    """One model in full. For a `"module:Class"` this imports the module."""
    page = Page(spec.name)
    if text := summary(spec):
        page.text(text)
    is_preset = isinstance(spec.factory, Preset)
    facts = {"Preset of": outline(spec) * is_preset, "Source": spec.source, "Traits": _traits(spec)}
    page.items((label, fact) for label, fact in facts.items() if fact)
    if parameters := [] if is_preset else _parameters(spec):
        page.table(
            {
                "parameter": [p.label for p in parameters],
                "default": [_default(p) or "required" * (not p.stars) for p in parameters],
                "meaning": [p.doc for p in parameters],
            }
        )
    return page


def reference_page(specs: Sequence[ModelSpec]) -> Page:
    page = Page("Model reference")
    page.text("This page is the output of:")
    page.code("bench list models --format markdown")
    page.table(
        {
            "model": [Page.Link(spec.name, f"#{spec.name.lower()}") for spec in specs],
            "in all": [is_in_all(spec) for spec in specs],
            "summary": [summary(spec) for spec in specs],
        }
    )
    for spec in specs:
        page.include(model_page(spec))
    return page


def _default(parameter: Parameter) -> str:
    return "" if parameter.default is REQUIRED else repr(parameter.default).replace(", ", ",")


def _parameters(spec: ModelSpec) -> list[Parameter]:
    member = Member(spec)
    try:
        parameters = describe(member.factory())
    except Exception as error:
        raise InputError(f"{spec.name} cannot be loaded: {one_line(error)}") from error
    return parameters + [Parameter("pool", member.pool, _POOL)] * member.can_pool


def _traits(spec: ModelSpec) -> str:
    traits = {
        "depends on the seed": spec.random,
        "takes sample weights": spec.takes_weights,
        "is pretrained": spec.pretrained_until,
    }
    held = [trait for trait, holds in traits.items() if holds]
    return f"It {listed(held)}." if held else ""
