"""The `bench` command. Nothing here imports pandas or a model library until it has work to do."""

import io
import signal
import sys
import warnings
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, Any

import typer

from bench.cli.audit import audit_command
from bench.cli.cache import cache_command
from bench.cli.diagnose import diagnose_command
from bench.cli.forecast import forecast_command
from bench.cli.inspect import inspect_command
from bench.cli.listing import list_command
from bench.cli.new_plugin import new_plugin_command
from bench.cli.parsing import Command, Group
from bench.cli.plugin_commands import add_plugin_commands
from bench.cli.publish import publish_command
from bench.cli.report import report_command
from bench.cli.run import run_command
from bench.cli.score import score_command
from bench.core.errors import InputError
from bench.core.wording import printable
from bench.workers.interrupts import ENDINGS

app = typer.Typer(
    cls=Group,
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "run": run_command,
    "list": list_command,
    "inspect": inspect_command,
    "diagnose": diagnose_command,
    "forecast": forecast_command,
    "score": score_command,
    "report": report_command,
    "publish": publish_command,
    "new-plugin": new_plugin_command,
    "audit": audit_command,
    "cache": cache_command,
}
for _name, _command in _COMMANDS.items():
    app.command(_name, cls=Command)(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"bench {version('market-bench')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, help="Show the version and exit."),
    ] = False,
) -> None:
    """Does this model forecast this market better than a random walk, on data it has not seen?

    Start with: bench run --models all --dataset sp500
    """


def _format_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"Warning: {printable(str(message))}\n"


def main() -> None:
    """Exits with 0 if all went well, 1 if a model failed, 2 on bad input and 130 on Ctrl-C."""
    warnings.formatwarning = _format_warning
    for ending in ENDINGS:  # so that the workers are stopped on the way out
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as nohup leaves it
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the locale lacks must not cost a board.
        sys.stdout.reconfigure(errors="replace")
    try:
        add_plugin_commands(app)
        app(prog_name="bench")
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:  # while the plugins load; later, typer does this
        sys.exit(130)
