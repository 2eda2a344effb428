"""Shows each model's progress on standard error while a run is under way."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column
from rich.text import Text

from bench.backtest.results import ModelResult
from bench.core.wording import counted, listed, printable
from bench.data.dataset import Dataset
from bench.reports.terminal import STYLES
from bench.workers.schedule import Watcher
from bench.workers.work import Work

_FREQUENT_REFIT = 10
_SLOW_S = 30
_WORTH_KEEPING_S = 5


@contextmanager
def watch_progress(
    dataset: Dataset, work: Work, shown: bool, is_first: bool = True
) -> Iterator[Watcher]:
    """Live bars in a terminal; elsewhere a line for each model as it ends."""
    if not shown:
        yield lambda results, under_way: None
        return
    console = Console(stderr=True, force_jupyter=False)  # live bars would need ipywidgets there
    reading = dataset.reading if is_first else ""
    for line in filter(None, (reading, _heading(dataset.name, work), _advice(work))):
        console.print(Text(printable(line), "dim"), soft_wrap=True)
    try:
        with _watcher(console, work) as watcher:
            yield watcher
    except KeyboardInterrupt:
        resumes = any(map(work.is_kept, work.results))
        console.print("Stopped." + " The same command goes on from the finished fits." * resumes)
        raise
    for line in _not_kept(work):
        console.print(Text(printable(line), "yellow"), soft_wrap=True)


@contextmanager
def _watcher(console: Console, work: Work) -> Iterator[Watcher]:
    if not console.is_interactive:
        yield _Lines(console)
        return
    columns = (
        TextColumn(
            "{task.description}", markup=False, table_column=Column(max_width=34, no_wrap=True)
        ),
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TextColumn("{task.fields[state]}"),
    )
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bars:
        yield _Bars(bars, sum(len(span.ends) for span in work.plan.spans))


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
        and hasattr(member.spec.factory, "update")
        and member.cost * len(result.waiting) > _SLOW_S
    ]
    if not slow:
        return ""
    return (
        f"This many fits of {listed(slow)} are slow. --update {work.plan.refit} in place of "
        f"--refit {work.plan.refit} re-estimates from the last parameters, many times faster."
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


class _Lines:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._told: set[str] = set()

    def __call__(self, results: Sequence[ModelResult], under_way: dict[ModelResult, int]) -> None:
        for result in results:
            if not result.bundles_left and result.title not in self._told:
                self._told.add(result.title)
                count = f"[{len(self._told)}/{len(results)}] {printable(result.title)}: "
                self._console.print(Text(count) + _state(result))


class _Bars:
    def __init__(self, bars: Progress, origins: int) -> None:
        self._bars = bars
        self._origins = origins
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, results: Sequence[ModelResult], under_way: dict[ModelResult, int]) -> None:
        crowded = len(results) > self._bars.console.height - 3
        for result in results:
            label = result.title
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(
                    printable(label), total=self._origins, state=""
                )
            state = "running" if result in under_way else "[dim]waiting"
            self._bars.update(
                self._tasks[label],
                completed=result.origins_done + under_way.get(result, 0),
                state=state if result.bundles_left else _state(result).markup,
                visible=result in under_way or not crowded,
            )
