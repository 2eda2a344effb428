"""Shows each model's progress on standard error while a run is under way."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn
from rich.table import Column
from rich.text import Text

from bench.backtest.plan import Plan
from bench.backtest.results import ModelResult
from bench.backtest.schedule import Watcher
from bench.pages.terminal import STYLES
from bench.wording import counted, printable


@contextmanager
def watch_progress(dataset: str, plan: Plan, shown: bool) -> Iterator[Watcher]:
    """Live bars in a terminal; elsewhere a line for each model as it ends."""
    if not shown:
        yield lambda results, under_way: None
        return
    console = Console(stderr=True, force_jupyter=False)  # live bars would need ipywidgets there
    spans = plan.spans
    heading = (
        f"{dataset}: {counted(plan.origins, 'origin')}, {counted(len(spans), 'fit')} per model"
    )
    console.print(Text(printable(heading), "dim"))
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
        yield _Bars(bars, sum(len(span.ends) for span in spans))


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
