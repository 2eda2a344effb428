"""Shows the work of a run: what `--dry-run` would fit, and each model's progress under way."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn
from rich.table import Column
from rich.text import Text

from bench.backtest.adapter import ModelAdapter
from bench.backtest.results import ModelResult
from bench.core.wording import counted, listed, printable
from bench.data.dataset import Dataset
from bench.reports.page import Page
from bench.reports.terminal import STYLES
from bench.workers.schedule import Watcher
from bench.workers.work import Work

_FREQUENT_REFIT = 10
_SLOW_S = 30
_WORTH_KEEPING_S = 5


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


@contextmanager
def watch_progress(
    dataset: Dataset, work: Work, shown: bool, is_first: bool = True
) -> Iterator[Watcher]:
    """On standard error: live bars in a terminal, and elsewhere a line as each model finishes."""
    if not shown:
        yield lambda waiting, running: None
        return
    console = Console(stderr=True, force_jupyter=False)  # live bars would need ipywidgets there
    reading = dataset.reading if is_first else ""
    for line in filter(None, (reading, _heading(dataset.name, work), _advice(work))):
        console.print(Text(printable(line), "dim"), soft_wrap=True)
    try:
        with _bars(console, work) if console.is_interactive else _lines(console, work) as watcher:
            yield watcher
    except KeyboardInterrupt:
        resumes = any(map(work.is_kept, work.results))
        console.print("Stopped. The same command resumes the run." if resumes else "Stopped.")
        raise
    for line in _not_kept(work):
        console.print(Text(printable(line), "yellow"), soft_wrap=True)


@contextmanager
def _lines(console: Console, work: Work) -> Iterator[Watcher]:
    finished: set[ModelResult] = set()

    def watch(waiting: Collection[ModelResult], running: Mapping[ModelResult, int]) -> None:
        for result in work.results:
            if not (result in finished or result in waiting or result in running):
                finished.add(result)
                count = f"[{len(finished)}/{len(work.results)}] {printable(result.title)}: "
                console.print(Text(count) + _state(result))

    yield watch


@contextmanager
def _bars(console: Console, work: Work) -> Iterator[Watcher]:
    name = Column(max_width=34, no_wrap=True)
    columns = (
        TextColumn("{task.description}", markup=False, table_column=name),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TextColumn("{task.fields[state]}"),
    )
    bars = Progress(*columns, console=console, transient=True, refresh_per_second=4)
    origins = sum(len(span.ends) for span in work.plan.spans)
    all_fit = len(work.results) <= console.height - 3
    rows = {
        result: bars.add_task(printable(result.title), total=origins, visible=all_fit, state="")
        for result in work.results
    }

    def watch(waiting: Collection[ModelResult], running: Mapping[ModelResult, int]) -> None:
        for result, row in rows.items():
            idle = "[dim]waiting" if result in waiting else _state(result).markup
            bars.update(
                row,
                completed=result.origins_done + running.get(result, 0),
                state="running" if result in running else idle,
                visible=all_fit or result in running,
            )

    with bars:
        yield watch


def _heading(name: str, work: Work) -> str:
    fits = counted(sum(len(result.waiting) for result in work.results), "fit")
    cached = sum(result.cached for result in work.results)
    reused = f", and {cached:,} in the cache" if cached else ""
    return f"{name}: {counted(work.plan.origins, 'origin')}, {fits} to do{reused}"


def _advice(work: Work) -> str:
    if work.settings.update or (work.plan.refit or math.inf) > _FREQUENT_REFIT:
        return ""
    slow = [
        result.label
        for result in work.results
        if (member := result.entry.member)
        and ModelAdapter(member.spec.factory).can_update  # asks the class, as none is built here
        and member.cost * len(result.waiting) > _SLOW_S
    ]
    if not slow:
        return ""
    return (
        f"Refitting {listed(slow)} this often is slow. --update {work.plan.refit} in place of "
        f"--refit {work.plan.refit} starts from the last parameters, which is many times faster."
    )


def _not_kept(work: Work) -> Iterator[str]:
    seconds: dict[tuple[str, str], float] = defaultdict(float)  # summed over a model's seeds
    for result in work.results:
        seconds[result.label, work.why_not_kept(result)] += result.seconds
    for (label, reason), spent in seconds.items():
        if reason and spent >= _WORTH_KEEPING_S:
            yield f"{label} took {spent:,.0f} s, and its fits are not kept in the cache: {reason}."


def _state(result: ModelResult) -> Text:
    return Text.assemble((result.status, STYLES[result.status]), f" {result.seconds:.1f} s")
