"""Options made from `Settings`, so that a command and a study file cannot drift apart."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from bench.cli.parsing import stray
from bench.core.settings import Settings

Command = Callable[..., None]
_DATASET = inspect.Parameter(
    "data",
    inspect.Parameter.POSITIONAL_OR_KEYWORD,
    default=None,
    annotation=Annotated[
        str | None, typer.Argument(metavar="DATASET", help="The same as --dataset.")
    ],
)


def with_settings(
    *wanted: str, without: tuple[str, ...] = (), defaults: Mapping[str, Any] | None = None
) -> Callable[[Command], Command]:
    """Gives a command the options of these sections or names. `**settings` gets those given.

    `defaults` are for the help of a command whose defaults differ from a run's. A command with no
    argument of its own takes the dataset as one.
    """

    def decorate(command: Command) -> Command:
        names = [
            name
            for name in Settings.model_fields
            if {name, _extra(name)["section"]} & set(wanted) and name not in without
        ]

        @functools.wraps(command)
        def called(data: str | None = None, **values: Any) -> None:
            if data is not None:
                if values["dataset"] is not None:
                    raise stray(data)
                values["dataset"] = data
            unset = [name for name in names if values[name] in (None, [])]
            command(**{name: value for name, value in values.items() if name not in unset})

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = list(inspect.signature(command).parameters.values())[:-1]
        added = [
            inspect.Parameter(
                n, keyword, default=None, annotation=_option(n, (defaults or {}).get(n))
            )
            for n in names
        ]
        if "dataset" in names and all(parameter.kind is keyword for parameter in own):
            own.append(_DATASET)
        parameters = sorted([*added, *own], key=lambda parameter: parameter.kind)
        called.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return called

    return decorate


def flag(name: str, meaning: str, section: str | None = None) -> Any:
    return typer.Option(name, help=meaning, rich_help_panel=section)


StudyOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Read the settings from a TOML file; options override it."),
]
RefreshOption = Annotated[bool, flag("--refresh", "Download a live dataset again.", "Data")]
NoCacheOption = Annotated[bool, flag("--no-cache", "Fit every block afresh.", "Work")]
VerboseOption = Annotated[bool, flag("--verbose", "Show what models and libraries print.", "Work")]


def _extra(name: str) -> dict[str, Any]:
    return cast(dict[str, Any], Settings.model_fields[name].json_schema_extra)


def _option(name: str, own_default: Any) -> Any:
    """Values stay text, for `Settings` to validate."""
    field, extra = Settings.model_fields[name], _extra(name)
    default = field.default[0] if name == "models" else field.default
    meaning = str(field.description)
    if own_default is not None:
        meaning, default = meaning.partition(" Default:")[0], own_default
    if isinstance(default, float):
        default = f"{default:g}"
    option = typer.Option(
        "--plugin" if name == "plugins" else f"--{name.replace('_', '-')}",
        help=f"{meaning}{'' if default in (None, ()) else f' Default: {default}.'}",
        metavar=extra["metavar"],
        rich_help_panel=extra["section"],
        show_default=False,
    )
    repeats = extra["repeats"]
    return Annotated[list[str] | None if repeats else str | None, option]
