"""The built-in commands. Each declares its options, calls the Python API and prints."""

import atexit
import gc
import json
import sys
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import bench
from bench.cli import output
from bench.cli.options import argument, flag, option, with_options
from bench.cli.parsing import MainCommand, Subcommand
from bench.commands.new_plugin import PluginKind, new_plugin
from bench.core.errors import InputError
from bench.core.wording import counted, printable
from bench.registry.plugins import Registry
from bench.reports.listings import Listing, listing_page, model_page, reference_page

_BACKTEST_OPTIONS = "Models", "Data", "Backtest", "Work", "refresh", "no_cache", "verbose", "study"
ListFormat = Literal["text", "markdown"]
_FORMATS = "summary, full, markdown or json. Default: summary."
FormatOption = Annotated[output.BoardFormat, option("--format", "FORM", _FORMATS, "Board")]
OutOption = Annotated[
    Path | None,
    option("--out", "DIR", "The folder to save in. Default: a new one in results/runs."),
]

app = typer.Typer(
    cls=MainCommand,
    add_completion=False,
    context_settings={"help_option_names": ["--help", "-h"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
)
subcommand = partial(app.command, cls=Subcommand)


@app.callback(invoke_without_command=True)
def _main(
    show_version: Annotated[bool, flag("--version", "Show the version and exit.")] = False,
) -> None:
    """Does this model forecast this market better than a random walk, on data it has not seen?

    Start with: bench run --models all --dataset sp500
    """
    if show_version:
        print(f"bench {version('market-bench')}")
        raise typer.Exit


@subcommand("run")
@with_options(*_BACKTEST_OPTIONS, "Board")
def _run(
    *,
    out: OutOption = None,
    form: FormatOption = "summary",
    dry_run: Annotated[bool, flag("--dry-run", "Show what would be fitted.", "Work")] = False,
    **options: Any,
) -> None:
    """Backtest models on a dataset, and test them against the task's baseline."""
    # Garbage collection while the libraries load, and at the exit, takes over half a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from bench.commands.study import each_run, preview_study
    from bench.reports.progress import preview_page
    from bench.runs.study_files import read_study

    verbose = options.pop("verbose", False)
    has_many_datasets = "study" in options and "datasets" in read_study(options["study"])
    if dry_run:
        preview = preview_study if has_many_datasets else partial(bench.run, dry_run=True, out=out)
        preview_page(preview(**options)).print()
    elif has_many_datasets:
        folder = out or output.default_folder(options["study"].stem)
        output.finish_runs(each_run(out=folder, progress=True, verbose=verbose, **options), form)
    else:
        output.require_run_folder(out)
        output.finish_runs([(bench.run(progress=True, verbose=verbose, **options), out)], form)


@subcommand("list")
@with_options("plugins")
def _list(
    topic: Annotated[Listing, argument("TOPIC", "What to list.")] = "models",
    name: Annotated[str | None, argument("NAME", "A model whose parameters to explain.")] = None,
    form: Annotated[
        ListFormat, option("--format", "FORM", "text or markdown. Default: text.")
    ] = "text",
    **options: Any,
) -> None:
    """Show what is installed, and what failed to load and why."""
    if name and topic != "models":
        raise InputError(f"Only a model can be named, as in `bench list models {name}`.")
    registry = Registry(options.get("plugins", ()))
    if name:
        page = model_page(registry.models[name])
    elif (topic, form) == ("models", "markdown"):
        page = reference_page(list(registry.models))
    else:
        page = listing_page(topic, registry)
    if form == "markdown":
        output.print_markdown(page.markdown())
    else:
        page.print()
    for problem in registry.problems():
        typer.secho(printable(problem), fg="red", err=form == "markdown")


@subcommand("inspect")
@with_options("Data", "plugins", "refresh")
def _inspect(
    *, as_json: Annotated[bool, flag("--json", "Print JSON.")] = False, **options: Any
) -> None:
    """Show how a dataset is read, and any data issues that could distort a backtest."""
    inspection = bench.inspect(**options)
    if as_json:
        print(json.dumps(inspection.to_dict(), indent=2))
    else:
        inspection.page().print()


@subcommand("diagnose")
@with_options("Data", "plugins", "season", "seed", "device", "timeout", "refresh", "verbose")
def _diagnose(
    *,
    model: Annotated[
        str | None, option("--model", "CALL", "Also fit this model, and test its residuals.")
    ] = None,
    as_json: Annotated[bool, flag("--json", "Print JSON, and save only with --out.")] = False,
    out: OutOption = None,
    **options: Any,
) -> None:
    """Test a series for trend, autocorrelation and seasonality, and see how a model fits it."""
    from bench.commands.diagnose import DIAGNOSIS

    if out:
        DIAGNOSIS.require_writable(out)
    found = bench.diagnose(model=model, **options)
    show = partial(print, json.dumps(found.to_dict(), indent=2)) if as_json else found.page.print
    if as_json and not out:
        show()
    else:
        file = output.print_then_save(show, found.save, out, f"diagnosis-{found.series}")
        typer.echo(f"\nPage with figures: {file}", err=as_json)
    if "verbose" in options:
        print(found.trace, end="", file=sys.stderr)
    raise typer.Exit(0 if found.ok else 1)


@subcommand("forecast")
@with_options(*_BACKTEST_OPTIONS, "baseline", without="known", models="the task's baseline")
def _forecast(*, out: OutOption = None, **options: Any) -> None:
    """Forecast past the end of the data, with prediction intervals and each model's verdict."""
    from bench.commands.forecast.outlook import FOLDER, PAGE, TABLE

    FOLDER.require_writable(out or output.default_folder())
    outlook = bench.forecast(progress=True, **options)
    name = f"forecast-{outlook.backtest.record.data.name}"
    folder = output.print_then_save(outlook.page().print, outlook.save, out, name).folder
    assert folder
    print(f"\nTable: {folder / TABLE}\nPage with the chart: {folder / PAGE}")
    raise typer.Exit(0 if outlook.ok else 1)


@subcommand("score")
@with_options(
    "Data", "Board", "plugins", "task", "season", horizon="the steps that all origins have"
)
def _score(
    file: Annotated[Path, argument("FILE", "A table of forecasts.")],
    out: OutOption = None,
    form: FormatOption = "summary",
    **options: Any,
) -> None:
    """Score external forecasts, in bench's layout or from Nixtla's cross_validation."""
    output.require_run_folder(out)
    output.finish_runs([(bench.score(file, **options), out)], form)


@subcommand("report")
@with_options("Board", "plugins")
def _report(
    folder: Annotated[Path, argument("RUN", "A run's folder.")],
    out: Annotated[Path | None, option("--out", "DIR", "Save the result as a new run.")] = None,
    form: FormatOption = "summary",
    **options: Any,
) -> None:
    """Rebuild a saved run's board without fitting anything.

    With no option, the run's leaderboard.md is rewritten. Otherwise the run is left unchanged.
    """
    from bench.commands.saved_run import rewrite_board

    run = bench.report(folder, **options) if options else bench.load(folder)
    if out:
        output.require_run_folder(out)
        output.finish_runs([(replace(run, folder=None), out)], form)
    output.print_board(run, form)
    if not options and form == "summary":
        rewrite_board(run, folder)
    output.print_board_path(run, form)
    raise typer.Exit(0 if run.ok else 1)


@subcommand("publish")
def _publish(
    runs: Annotated[list[Path] | None, argument("RUN", "The folders of saved runs.")] = None,
    name: Annotated[
        str | None, option("--name", "NAME", "The board's name. Default: dataset and horizon.")
    ] = None,
    results: Annotated[
        Path, option("--results", "DIR", "The folder of published boards. Default: results.")
    ] = Path("results"),
    replace: Annotated[bool, flag("--replace", "Discard an earlier board of that name.")] = False,
    check: Annotated[
        bool, flag("--check", "Write nothing; exit with 1 if a page does not match its scores.")
    ] = False,
) -> None:
    """Copy the boards of runs to results/, without their prices, and rebuild the index.

    With no run, the published pages and the index are rebuilt from their scores.
    """
    if not check:
        for page in bench.publish(*runs or (), name=name, results=results, replace=replace):
            print(f"Board: {page}")
        print(f"Index: {results / 'README.md'}")
    elif runs or name or replace:
        raise InputError(
            "--check covers all published boards. It takes no run, --name or --replace."
        )
    elif problems := bench.check_published(results):
        print(*map(printable, problems), sep="\n")
        print("`bench publish` rebuilds the pages and the index from the scores.")
        raise typer.Exit(1)
    else:
        print(f"Every page under {results} matches its scores.")


@subcommand("new-plugin")
def _new_plugin(
    name: Annotated[str, argument("NAME", "The name of the folder, and of the example in it.")],
    kind: Annotated[
        PluginKind, option("--kind", "KIND", "model, dataset, metric or task. Default: model.")
    ] = "model",
) -> None:
    """Start a plugin in ./NAME: a package with a working example, a test and a README."""
    commands = new_plugin(name, kind)
    print(f"Wrote ./{name}. Install it and try it:\n", *commands, sep="\n    ")


@subcommand("audit")
@with_options("Data", "plugins", "task", "season", "seed", horizon=3, origins=40)
def _audit(
    model: Annotated[str, argument("MODEL", "A model's name, or a call such as 'ar(p=2)'.")],
    **options: Any,
) -> None:
    """Check one model for look-ahead and other mistakes, and exit with 1 if any is found."""
    audit = bench.audit(model, **options)
    audit.page.print()
    raise typer.Exit(0 if audit.ok else 1)


@subcommand("cache")
def _cache(
    action: Annotated[Literal["show", "clear"], argument("ACTION", "What to do.")] = "show",
) -> None:
    """Show the cache of finished blocks, or clear it. Snapshots of live data are kept."""
    from bench.workers.cache.store import Store

    store = Store()
    if action == "clear":
        try:
            store.clear()
        except OSError as error:
            raise InputError(f"Cannot remove {store.file}: {error.strerror}.") from None
    blocks, size = store.usage()
    folder = store.file.parent
    snapshots = [file.stat().st_size for file in folder.glob("snapshots/**/*") if file.is_file()]
    facts = {
        "Folder": str(folder),
        "Blocks": f"{blocks:,}, in {size / 1e6:,.1f} of {store.limit_bytes / 1e6:,.0f} MB",
        "Snapshots": f"{counted(len(snapshots), 'file')}, {sum(snapshots) / 1e6:,.1f} MB",
    }
    page = bench.Page("Cache")
    page.items(facts.items())
    page.print()
