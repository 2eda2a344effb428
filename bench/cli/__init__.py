"""The `bench` command. Nothing here imports pandas or a model library until it has work to do."""

import inspect
import io
import signal
import sys
import warnings

import typer
from rich.markup import escape

from bench.cli.parsing import Subcommand
from bench.cli.subcommands import app
from bench.core.errors import InputError, PluginWarning, one_line
from bench.core.specs.commands import CommandSpec
from bench.core.wording import printable
from bench.registry.plugins import Registry
from bench.workers.interrupts import ENDINGS


def main() -> None:
    """Exits with 0 if all went well, 1 if a model failed, 2 on bad input and 130 on Ctrl-C."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {printable(str(message))}\n"
    for ending in ENDINGS:  # exiting through Python stops the workers too
        if signal.getsignal(ending) is not signal.SIG_IGN:  # a signal that nohup ignores stays so
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A character that the terminal cannot encode must not stop a board from printing.
        sys.stdout.reconfigure(errors="replace")
    try:
        for spec in Registry().commands:
            if problem := _add_plugin_command(spec):
                message = f"A plugin's command {spec.name!r} is left out: {problem}"
                warnings.warn(message, PluginWarning, stacklevel=1)
        app(prog_name="bench")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:  # while the plugins load; after that, typer handles it
        sys.exit(130)


def _add_plugin_command(spec: CommandSpec) -> str | None:
    """Adds the command to the app, or returns the reason why it cannot be added."""
    if any(command.name == spec.name for command in app.registered_commands):
        return "bench has a command of that name"
    # typer builds all commands before it runs any, so one bad signature would break the rest.
    trial = typer.Typer(add_completion=False)
    try:
        summary = spec.summary or inspect.getdoc(spec.function) or ""
        trial.command(spec.name, cls=Subcommand, help=escape(summary))(spec.function)
        typer.main.get_command(trial)
    except Exception as error:
        return one_line(error)
    app.registered_commands += trial.registered_commands
    return None
