"""Gets the DataFrame that a name stands for from the plugin that can load it."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bench.core.contract import Kind
from bench.core.errors import InputError, one_line, suggestion
from bench.core.settings.data import split_covariate
from bench.core.specs.datasets import Layout, SourceSpec
from bench.data.snapshots import newest_tag, read_snapshot, save_snapshot, split_tag
from bench.registry.plugins import Registry

_ATTRS = ("kind", "notes", "reading", "exchange", "markets", "revised")


@dataclass(frozen=True, eq=False)
class Fetched:
    """A plugin's DataFrame, not yet checked, with the `attrs` that DatasetSpec describes."""

    name: str
    frame: pd.DataFrame
    pinned: str  # the name that gives these rows again from any directory; empty for a DataFrame
    snapshots: tuple[str, ...] = ()
    kind: Kind | None = None
    notes: Sequence[str] = ()
    reading: Mapping[str, str] = field(default_factory=dict)
    exchange: str | None = None
    markets: Sequence[str] = ()
    revised: bool = False


def fetch(dataset: Any, layout: Layout, registry: Registry, refresh: bool) -> Fetched:
    """Takes a DataFrame or a name. Registered names and prefixes come before paths."""
    read = partial(registry.hook.bench_read, layout=layout)
    if isinstance(dataset, pd.DataFrame):
        return replace(call_plugin("data", partial(read, table=dataset)), pinned="")
    if not dataset:
        raise InputError("Name a dataset with --dataset: a file, or one of `bench list datasets`.")
    if dataset in registry.datasets:
        spec = registry.datasets[dataset]
        return call_plugin(dataset, spec.load, spec.kind)
    if source := source_of(dataset, registry):
        fetched = _from_source(source, dataset, refresh)
        return replace(fetched, revised=fetched.revised or source.revised)
    if not is_dataset(dataset, registry):
        hint = suggestion(dataset, (spec.name for spec in registry.datasets))
        message = f"{dataset!r} is neither a file nor a dataset.{hint} See `bench list datasets`."
        raise InputError(" ".join([message, *registry.problems()]))
    path = absolute(dataset)
    name = path.name if path.is_dir() else path.name.removesuffix(".gz").rsplit(".", 1)[0]
    return replace(call_plugin(name or path.name, partial(read, table=path)), pinned=str(path))


def fetch_with_options(
    text: str, own: Collection[str], registry: Registry, refresh: bool
) -> tuple[Fetched, dict[str, str]]:
    """Fetches `GDP.csv lag=4m`. `column` and the `own` options are left for the caller to apply."""
    dataset, words = split_covariate(text)
    options = {k.replace("-", "_"): v for k, _, v in (word.partition("=") for word in words)}
    layout = {key: value for key, value in options.items() if key not in (*own, "column")}
    if stray := layout.keys() - Layout.__dataclass_fields__.keys():
        raise InputError(f"{stray.pop()}= has no meaning here.")
    if layout.get("decimal", ".") not in (".", ","):
        raise InputError("decimal= takes a point or a comma.")
    fetched = fetch(dataset, Layout(target=options.get("column"), **layout), registry, refresh)
    return replace(fetched, pinned=" ".join([fetched.pinned, *words])), options


def source_of(dataset: str, registry: Registry) -> SourceSpec | None:
    prefix, colon, _ = dataset.partition(":")
    return registry.sources[prefix] if colon and prefix in registry.sources else None


def is_dataset(dataset: str, registry: Registry) -> bool:
    is_registered = dataset in registry.datasets or source_of(dataset, registry) is not None
    # Unlike Path's methods, these do not raise for a path that no file could have.
    return is_registered or os.path.exists(os.path.expanduser(dataset))  # noqa: PTH110, PTH111


def absolute(path: str) -> Path:
    """A symbolic link is not followed, because its own name is the name of the series."""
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
    fetched = Fetched(name, frame, name, **{k: v for k, v in frame.attrs.items() if k in _ATTRS})
    return replace(fetched, kind=kind or fetched.kind)


def _from_source(source: SourceSpec, dataset: str, refresh: bool) -> Fetched:
    """A live source is called only to refresh, or if it has no snapshot yet."""
    symbol = dataset.partition(":")[2]
    if not source.live:
        return call_plugin(dataset, partial(source.load, symbol), source.kind)
    symbol, start = split_tag(symbol.strip())
    name = f"{source.name}:{symbol}"
    if refresh or not (tag := newest_tag(name, start)):
        fetched = call_plugin(name, partial(source.load, symbol), source.kind)
        if fetched.frame.empty:
            raise InputError(f"{name}: the source gave no rows. Try again later.")
        if not (tag := save_snapshot(name, fetched.frame)):
            return fetched
    # A new download is read back too, so that the first run sees exactly what a rerun will.
    fetched = call_plugin(name, partial(read_snapshot, name, tag), source.kind)
    return replace(fetched, pinned=f"{name}@{tag}", snapshots=(f"{name}@{tag}",))
