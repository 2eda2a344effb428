"""Builds options from `Settings`, so that the command line and study files always agree."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from bench.cli.parsing import stray_word_error
from bench.core.settings import Settings

_Function = Callable[..., None]


def flag(name: str, meaning: str, section: str | None = None) -> Any:
    return typer.Option(name, help=meaning, rich_help_panel=section)


def option(name: str, metavar: str, meaning: str, section: str | None = None) -> Any:
    return typer.Option(
        name, metavar=metavar, help=meaning, rich_help_panel=section, show_default=False
    )


def argument(metavar: str, meaning: str) -> Any:
    return typer.Argument(metavar=metavar, help=meaning)


# Arguments of the Python API that are not settings, since a study file cannot hold them.
_API_OPTIONS: dict[str, Any] = {
    "study": Annotated[
        Path | None, option("--study", "FILE", "A TOML file of settings. Options override it.")
    ],
    "refresh": Annotated[bool, flag("--refresh", "Download a live dataset again.", "Data")],
    "no_cache": Annotated[bool, flag("--no-cache", "Neither read nor write the cache.", "Work")],
    "verbose": Annotated[bool, flag("--verbose", "Show what models and libraries print.", "Work")],
}
_DATASET_ARGUMENT = Annotated[str | None, argument("DATASET", "The same as --dataset.")]


def with_options(
    *wanted: str, without: str = "", **defaults: object
) -> Callable[[_Function], _Function]:
    """Adds options by name or by section of the help. The command gets them as `**options`.

    It gets only those that the user gave, and always `dataset` if it takes one. If it has no
    argument of its own, the dataset may also be given as an argument. `defaults` names further
    settings, with the default that the help shows where it differs from that of `bench run`.
    """
    added = {}
    for name, field in Settings.model_fields.items():
        layout: Any = field.json_schema_extra
        if name != without and {name, layout["section"]} & {*wanted, *defaults}:
            added[name] = _setting_option(name, defaults.get(name), **layout)
    added |= {name: _API_OPTIONS[name] for name in wanted if name in _API_OPTIONS}

    def decorate(command: _Function) -> _Function:
        @functools.wraps(command)
        def called(data: str | None = None, **values: Any) -> None:
            if data is not None:
                if values["dataset"] is not None:
                    raise stray_word_error(data)
                values["dataset"] = data
            unset = {name for name in added if values[name] in (None, False, [])} - {"dataset"}
            command(**{name: value for name, value in values.items() if name not in unset})

        keyword = inspect.Parameter.KEYWORD_ONLY
        *own, _ = inspect.signature(command).parameters.values()
        types = dict(added)
        if "dataset" in added and all(parameter.kind is keyword for parameter in own):
            types["data"] = _DATASET_ARGUMENT
        new = [inspect.Parameter(n, keyword, default=None, annotation=types[n]) for n in types]
        parameters = sorted([*new, *own], key=lambda parameter: parameter.kind)
        called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return called

    return decorate


def _setting_option(name: str, default: Any, section: str, metavar: str) -> Any:
    """The option's value stays text, which `Settings` validates."""
    field = Settings.model_fields[name]
    meaning = str(field.description)
    if default is None:
        default = field.default[0] if name == "models" else field.default
    if default not in (None, ()):
        shown = f"{default:g}" if isinstance(default, float) else default
        meaning = f"{meaning.partition(' Default:')[0]} Default: {shown}."
    spelling = "--plugin" if name == "plugins" else f"--{name.replace('_', '-')}"
    info = option(spelling, metavar, meaning, section)
    repeats = "tuple" in str(field.annotation)  # an option of several values may be repeated
    return Annotated[list[str] | None if repeats else str | None, info]
