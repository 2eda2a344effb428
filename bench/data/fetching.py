"""Gets the DataFrame that a name stands for from the plugin that can load it."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from bench.core.columns import column_name
from bench.core.contract import Kind
from bench.core.errors import CacheWarning, InputError, one_line, suggestion
from bench.core.specs.datasets import Layout, SourceSpec
from bench.data.snapshots import Snapshots, split_tag
from bench.registry.plugins import Registry


@dataclass(frozen=True, eq=False)
class Fetched:
    """A plugin's DataFrame, unchecked, and what the plugin says of it."""

    name: str
    frame: pd.DataFrame
    kind: Kind | None
    notes: tuple[str, ...]
    reading: dict[str, str]
    exchange: str | None
    markets: tuple[str, ...]  # columns that are quoted elsewhere, and so may close later
    revised: bool  # whether it holds statistics, which may be averaged, published late or revised
    pinned: str | None = None  # the name that gives these rows again, from any directory
    snapshots: tuple[str, ...] = ()


def fetch(dataset: str, layout: Layout, registry: Registry, refresh: bool) -> Fetched:
    """Registered names and prefixes come before paths."""
    if dataset in registry.datasets:
        spec = registry.datasets[dataset]
        return replace(call_plugin(dataset, spec.load, spec.kind), pinned=dataset)
    if source := source_of(dataset, registry):
        symbol = dataset.partition(":")[2]
        if source.live:
            fetched = _live(source, symbol, refresh)
        else:
            fetched = call_plugin(dataset, partial(source.load, symbol), source.kind)
        revised = fetched.revised or source.revised
        return replace(fetched, pinned=fetched.pinned or dataset, revised=revised)
    if not is_dataset(dataset, registry):
        hint = suggestion(dataset, (spec.name for spec in registry.datasets))
        problems = "".join(f" {problem}" for problem in registry.problems())
        raise InputError(
            f"{dataset!r} is neither a file nor a dataset.{hint} "
            f"See `bench list datasets`.{problems}"
        )
    path = absolute(dataset)
    name = path.name if path.is_dir() else path.name.removesuffix(".gz").rsplit(".", 1)[0]
    read = partial(registry.hook.bench_read, table=path, layout=layout)
    return replace(call_plugin(name or path.name, read), pinned=str(path))


def fetch_frame(frame: pd.DataFrame, layout: Layout, registry: Registry) -> Fetched:
    return call_plugin("data", partial(registry.hook.bench_read, table=frame, layout=layout))


def source_of(dataset: str, registry: Registry) -> SourceSpec | None:
    prefix, colon, _ = dataset.partition(":")
    return registry.sources[prefix] if colon and prefix in registry.sources else None


def is_dataset(dataset: str, registry: Registry) -> bool:
    is_registered = dataset in registry.datasets or source_of(dataset, registry) is not None
    # Unlike Path's, these do not raise for a path that no file could have.
    return is_registered or os.path.exists(os.path.expanduser(dataset))  # noqa: PTH110, PTH111


def absolute(path: str) -> Path:
    """A link keeps its own name, which names the series."""
    file = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111
    return file.resolve() if file.name == ".." else file.parent.resolve() / file.name


def call_plugin(name: str, load: Callable[[], object], kind: Kind | None = None) -> Fetched:
    try:
        frame = load()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"The dataset {name} failed to load. {one_line(error)}") from error
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"No plugin gave a DataFrame for {name}. See `bench list plugins`.")
    said = frame.attrs
    return Fetched(
        name=name,
        frame=frame,
        kind=kind or said.get("kind"),
        notes=tuple(said.get("notes", ())),
        reading=dict(said.get("reading", {})),
        exchange=said.get("exchange"),
        markets=tuple(map(column_name, said.get("markets", ()))),
        revised=bool(said.get("revised")),
    )


def _live(source: SourceSpec, symbol: str, refresh: bool) -> Fetched:
    """The pinned snapshot, else the newest. With none, or to refresh, the source is called."""
    symbol, start = split_tag(symbol.strip())
    name = f"{source.name}:{symbol}"
    snapshots = Snapshots(name)
    try:
        tag = None if refresh else snapshots.pinned(start) if start else snapshots.newest()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if tag is None:
        fetched = call_plugin(name, partial(source.load, symbol), source.kind)
        if fetched.frame.empty:
            raise InputError(f"{name}: the source gave no rows. Try again later.")
        try:
            tag = snapshots.keep(fetched.frame)
        except OSError as error:
            message = f"No snapshot of {name} could be kept, so a rerun downloads it again"
            warnings.warn(f"{message}: {one_line(error)}", CacheWarning, stacklevel=2)
            return replace(fetched, pinned=name)
    # A new download is read back too, so that the first run sees just what a rerun will.
    fetched = call_plugin(name, partial(snapshots.read, tag), source.kind)
    return replace(fetched, pinned=f"{name}@{tag}", snapshots=(f"{name}@{tag}",))
