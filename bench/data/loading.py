"""Finds the plugin that can load what the user named."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bench.contract import Kind
from bench.data.checks import build_dataset
from bench.data.dataset import Dataset
from bench.errors import InputError, one_line, suggestion
from bench.registry import Registry
from bench.settings import Settings, make_settings
from bench.specs.datasets import Layout


def dataset_from(
    dataset: str | os.PathLike[str] | pd.DataFrame | pd.Series | None,
    options: Mapping[str, Any],
    registry: Registry,
    refresh: bool = False,
) -> Dataset:
    """What a Python caller passed as a dataset, loaded with the options of `bench run`."""
    name, frame = name_or_frame(dataset)
    return load_dataset(make_settings(options, {"dataset": name}), frame, registry, refresh)


def name_or_frame(dataset: Any) -> tuple[str | None, pd.DataFrame | None]:
    """A caller's dataset as the setting that names it, or else as a table."""
    if isinstance(dataset, pd.Series):
        dataset = dataset.to_frame("y" if dataset.name is None else dataset.name)
    if isinstance(dataset, pd.DataFrame):
        return None, dataset
    return os.fspath(dataset) if isinstance(dataset, os.PathLike) else dataset, None


def load_dataset(
    settings: Settings, frame: pd.DataFrame | None, registry: Registry, refresh: bool = False
) -> Dataset:
    """The dataset that the settings name, or the caller's `frame` if there is one."""
    try:
        name, load, kind = _locate(settings, frame, registry)
    except (OSError, RuntimeError) as error:  # a path that no file could have
        raise InputError(f"Cannot look for the dataset. {one_line(error)}") from None
    try:
        loaded = load()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"The dataset {name} failed to load. {one_line(error)}") from error
    if not isinstance(loaded, pd.DataFrame):
        raise InputError(f"No plugin gave a DataFrame for {name}. See `bench list plugins`.")
    return build_dataset(name, loaded, kind, settings)


def dataset_file(dataset: str, registry: Registry) -> Path | None:
    """The path that `dataset` stands for. Registered names and prefixes come before paths."""
    prefix, colon, _ = dataset.partition(":")
    if dataset in registry.datasets or (colon and prefix in registry.sources):
        return None
    return Path(dataset).expanduser()


def _locate(
    settings: Settings, frame: pd.DataFrame | None, registry: Registry
) -> tuple[str, Callable[[], object], Kind | None]:
    layout = Layout(**settings.model_dump(include=set(Layout.__dataclass_fields__)))
    read = partial(registry.hook.bench_read, layout=layout)
    if frame is not None:
        return "data", partial(read, table=frame), None
    name = settings.dataset
    if not name:
        raise InputError("Name a dataset with --dataset: a file, or one of `bench list datasets`.")
    if name in registry.datasets:
        spec = registry.datasets[name]
        return name, spec.load, spec.kind
    path = dataset_file(name, registry)
    if path is None:
        prefix, _, symbol = name.partition(":")
        source = registry.sources[prefix]
        return name, partial(source.load, symbol), source.kind
    if not path.exists():
        hint = suggestion(name, (spec.name for spec in registry.datasets))
        problems = "".join(f" {problem}" for problem in registry.problems())
        raise InputError(
            f"{name!r} is neither a file nor a dataset.{hint} See `bench list datasets`.{problems}"
        )
    return (
        path.name.removesuffix(".gz").rsplit(".", 1)[0] or path.name,
        partial(read, table=path),
        None,
    )
