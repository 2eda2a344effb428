"""What `--dry-run` shows."""

import pandas as pd

from bench.core.wording import counted
from bench.reports.page import Page
from bench.workers.work import Work


def preview(work: Work) -> pd.DataFrame:
    """A row per model and seed. `kept` says whether the cache would keep its blocks."""
    return pd.DataFrame(
        {
            "model": result.title,
            "blocks": len(result.blocks),
            "cached": result.cached,
            "to_fit": len(result.waiting),
            "kept": work.is_kept(result),
            "skipped": result.problem.reason if result.problem else "",
        }
        for result in work.results
    )


def preview_page(table: pd.DataFrame) -> Page:
    page = Page("Dry run")
    fits, cached = (int(table[column].sum()) for column in ("to_fit", "cached"))
    page.text(f"{counted(fits, 'fit')} to do, and {cached:,} in the cache.", strong=True)
    page.table(table)
    page.text("A model may still be skipped, if it finds that it does not apply to the data.")
    return page
