"""The commands that plugins add. One that cannot be built is left out, and spoils no other."""

import inspect
import warnings

import typer
from rich.markup import escape

from bench.cli.parsing import Command
from bench.core.errors import PluginWarning, one_line
from bench.core.specs.commands import CommandSpec
from bench.registry.plugins import Registry


def add_plugin_commands(app: typer.Typer) -> None:
    own = {command.name for command in app.registered_commands}
    for spec in Registry().commands:
        if fault := "bench has a command of that name" if spec.name in own else _fault(spec):
            message = f"A plugin's command {spec.name!r} is left out: {fault}"
            warnings.warn(message, PluginWarning, stacklevel=2)
        else:
            _add(spec, app)


def _add(spec: CommandSpec, app: typer.Typer) -> None:
    summary = spec.summary or inspect.getdoc(spec.function) or ""
    app.command(spec.name, cls=Command, help=escape(summary))(spec.function)


def _fault(spec: CommandSpec) -> str | None:
    """typer builds every command before it runs any, so each is tried alone first."""
    trial = typer.Typer(add_completion=False)
    try:
        _add(spec, trial)
        typer.main.get_command(trial)
    except Exception as error:
        return one_line(error)
    return None
