"""The hooks that a plugin may implement."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

from bench.core.specs.commands import CommandSpec
from bench.core.specs.datasets import DatasetSpec, Layout, SourceSpec
from bench.core.specs.metrics import MetricSpec
from bench.core.specs.models import ModelSpec
from bench.core.specs.tasks import TaskSpec

if TYPE_CHECKING:
    import pandas as pd

GROUP = "bench"

hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@hookspec
def bench_models() -> Iterable[ModelSpec] | None:
    """The plugin's models."""


@hookspec
def bench_datasets() -> Iterable[DatasetSpec | SourceSpec] | None:
    """The plugin's datasets, and the prefixes it claims."""


@hookspec
def bench_metrics() -> Iterable[MetricSpec] | None:
    """The plugin's metrics."""


@hookspec
def bench_tasks() -> Iterable[TaskSpec] | None:
    """The plugin's tasks."""


@hookspec
def bench_commands() -> Iterable[CommandSpec] | None:
    """The plugin's commands."""


@hookspec(firstresult=True)
def bench_read_columns(
    table: Path | pd.DataFrame, layout: Layout, dates: tuple[str, ...], texts: tuple[str, ...]
) -> pd.DataFrame | None:
    """A table that is no dataset, such as forecasts or groups, with its headers as written.

    Columns whose `column_name` is in `dates` come as dates, or as numbers if they count rows; those
    in `texts` as text; the others as floats if they hold numbers.
    """


@hookspec(firstresult=True)
def bench_read(table: Path | pd.DataFrame, layout: Layout) -> pd.DataFrame | None:
    """A user's table in the form that `DatasetSpec.load` gives, or `None` to leave it to others."""
