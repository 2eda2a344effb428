"""`bench cache`."""

from enum import StrEnum
from typing import Annotated

import typer

from bench.cli.options import flag
from bench.core.errors import InputError
from bench.core.wording import counted
from bench.reports.page import Page


class Action(StrEnum):
    show = "show"
    clear = "clear"


def cache_command(
    action: Annotated[Action, typer.Argument(help="What to do.")] = Action.show,
    clear: Annotated[bool, flag("--clear", "The same as `bench cache clear`.")] = False,
) -> None:
    """Show the cache of finished blocks, or clear it. Snapshots of live data are kept."""
    from bench.workers.cache.store import Store

    store = Store()
    if clear or action is Action.clear:
        try:
            store.clear()
        except OSError as error:
            raise InputError(f"Cannot remove {store.file}: {error.strerror}.") from None
    blocks, size = store.usage()
    folder = store.file.parent
    snapshots = [file.stat().st_size for file in folder.glob("snapshots/**/*") if file.is_file()]
    page = Page("Cache")
    page.items(
        [
            ("Folder", str(folder)),
            ("Blocks", f"{blocks:,}, in {size / 1e6:,.1f} of {store.limit_bytes / 1e6:,.0f} MB"),
            ("Snapshots", f"{counted(len(snapshots), 'file')}, {sum(snapshots) / 1e6:,.1f} MB"),
        ]
    )
    page.print()
