"""`bench replicate`. Nothing here imports pandas until there is work to do."""

from pathlib import Path
from typing import Annotated

import typer

from bench_replicate.catalogue import NAMES, Effort, chosen


def replicate_command(
    study: Annotated[str, typer.Argument(help=f"{NAMES}, or all.", show_default=False)],
    dataset: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]PATH",
            help="A file, or a folder of files named after their symbols; repeat for several. "
            "Default: the study's live sources.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Folder for the report, or with 'all' for the five reports' folders. "
            "Default: results/replications/STUDY.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="Worker processes. Default: all cores."),
    ] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Check the setup quickly, with barely trained networks.")
    ] = False,
) -> None:
    """Rerun a published study as published, and without its look-ahead."""
    from bench_replicate import folder, inputs
    from bench_replicate.boards import ModelFailed
    from bench_replicate.replication import replicate

    studies = chosen(study)
    # A --quick trial must not overwrite a full report.
    parent = out or Path("results", "runs/quick-replications" if quick else "replications")
    folders = [out if out and study != "all" else parent / each.name for each in studies]
    for place in folders:
        folder.require_writable(place)
    sources = inputs.locate(studies, dataset or [])
    loaded = [inputs.load_all(each, sources) for each in studies]

    failed = False
    for each, data, place in zip(studies, loaded, folders, strict=True):
        typer.echo(f"Replicating {each.name}. This takes a few minutes.", err=True)
        try:
            report = replicate(each, data, sources, Effort(quick, jobs))
        except ModelFailed as error:
            typer.echo(f"Error: no report was written for {each.name}, as {error}", err=True)
            failed = True
            continue
        file = folder.save(report.page, place)
        report.summary.print()
        typer.echo(f"\nReport: {file}\n")
    raise typer.Exit(int(failed))
