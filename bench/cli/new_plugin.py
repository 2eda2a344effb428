"""`bench new-plugin`."""

from typing import Annotated

import typer

from bench.commands.new_plugin import PluginKind, new_plugin


def new_plugin_command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Of the folder, and of the example in it.")
    ],
    kind: Annotated[
        PluginKind, typer.Option("--kind", metavar="KIND", help="model, dataset or metric.")
    ] = "model",
) -> None:
    """Start a plugin in ./NAME: a package with a working example, a test and a README."""
    commands = new_plugin(name, kind)
    print(f"Wrote ./{name}. Install it and try it:\n", *commands, sep="\n    ")
