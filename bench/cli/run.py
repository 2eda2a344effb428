"""`bench run`. Its options are made from `Settings`, so the two cannot drift apart."""

import inspect
from pathlib import Path
from typing import Annotated, Any, cast

import typer
from rich.console import Console
from rich.text import Text

import bench
from bench.settings import Settings

RUNS = Path("results", "runs")


def setting_option(name: str) -> Any:
    """The annotation of a setting's option. Values stay text, for `Settings` to validate."""
    field = Settings.model_fields[name]
    extra = cast(dict[str, str], field.json_schema_extra)
    default = field.default[0] if name == "models" else field.default
    option = typer.Option(
        "--plugin" if name == "plugins" else f"--{name.replace('_', '-')}",
        help=f"{field.description}{'' if default in (None, ()) else f' Default: {default}.'}",
        metavar=extra["metavar"],
        rich_help_panel=extra["section"],
        show_default=False,
    )
    repeatable = name in ("models", "plugins", "metrics")
    return Annotated[list[str] | None if repeatable else str | None, option]


def show(run: "bench.Run") -> None:
    from bench.board.terminal import print_board

    console = Console()
    print_board(run, console)
    if run.folder:
        console.print(Text(f"\nBoard: {run.folder / 'leaderboard.md'}"), soft_wrap=True)


def run_command(
    *,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Read the settings from a TOML file; options override it."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder. Default: a new one in results/runs."),
    ] = None,
    no_cache: Annotated[
        bool,
        typer.Option(
            "--no-cache", help="Fit every block afresh, as every run does.", rich_help_panel="Work"
        ),
    ] = False,
    verbose: Annotated[
        bool,
        typer.Option(
            "--verbose", help="Show what models and libraries print.", rich_help_panel="Work"
        ),
    ] = False,
    **settings: Any,
) -> None:
    """Backtest models on a dataset and rank them against the random walk."""
    from bench.runs.folder import new_folder, require_writable

    if out is None:
        require_writable(new_folder(RUNS, ""))
    settings = {name: value for name, value in settings.items() if value not in (None, [])}
    run = bench.run(
        study=study, out=out, no_cache=no_cache, progress=True, verbose=verbose, **settings
    )
    show(run if out else run.save(new_folder(RUNS, run.record.data.name)))
    raise typer.Exit(0 if run.ok else 1)


_own = list(inspect.signature(run_command).parameters.values())[:-1]
_from_settings = [
    inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=setting_option(name)
    )
    for name in Settings.model_fields
]
run_command.__signature__ = inspect.Signature([*_from_settings, *_own])  # type: ignore[attr-defined]
