"""`bench audit`."""

from typing import Annotated, Any

import typer

import bench
from bench.cli.options import with_settings


@with_settings(
    "Data",
    "plugins",
    "horizon",
    "origins",
    "season",
    "seed",
    defaults={"horizon": 3, "origins": 40},
)
def audit_command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A name or a call.")],
    **settings: Any,
) -> None:
    """Check one model for look-ahead and other mistakes. Exits with 1 on a finding."""
    audit = bench.audit(model, **settings)
    audit.page.print()
    raise typer.Exit(0 if audit.ok else 1)
