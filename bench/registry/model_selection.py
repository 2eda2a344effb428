"""Model selection: which models a run holds, and under which labels."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from typing import Any

from bench.core.errors import InputError
from bench.core.specs.models import ModelSpec, Preset
from bench.registry.calls import read_call, split_calls
from bench.registry.member import Member, Pool
from bench.registry.parameters import describe
from bench.registry.plugins import Catalogue, Registry, open_registry


@dataclass(frozen=True)
class Entry:
    """A row of the board. Without a `member`, `absence` says why the model cannot run."""

    label: str
    member: Member | None
    absence: str = ""

    @property
    def pool(self) -> Pool:
        return self.member.pool if self.member else "series"

    @property
    def is_random(self) -> bool:
        return bool(self.member and any(each.spec.random for each in self.member.family()))


def collect_models(models: Any) -> tuple[list[str], list[ModelSpec]]:
    """Turns `bench.run`'s `models` into calls, with a spec for each class or object among them."""
    if isinstance(models, Mapping):
        models = [_spec_for(label, model) for label, model in models.items()]
    calls: list[str] = []
    specs: list[ModelSpec] = []
    for model in models if isinstance(models, list | tuple) else [models]:
        if isinstance(model, str):
            calls += split_calls(model)
        else:
            if not isinstance(model, ModelSpec):
                model = _spec_for(_unused_label(model, calls), model)
            specs.append(model)
            calls.append(model.name)
    if not calls:
        raise InputError("Name at least one model, or all.")
    return calls, specs


def select_models(calls: Iterable[str], models: Catalogue[ModelSpec]) -> list[Entry]:
    """One entry per distinct call, with `all` expanded."""
    entries: dict[str, Entry] = {}
    for call in calls:
        for entry in _all(models) if call == "all" else [Entry(call, _runnable(call, models))]:
            entries.setdefault(entry.label, entry)
    return list(entries.values())


def select_one(model: Any, plugins: Any, needed_by: str) -> tuple[str, Member, Registry]:
    """One model's label and factory, and the registry. `needed_by` names the caller in errors."""
    calls, specs = collect_models(model)
    if len(calls) != 1 or calls == ["all"]:
        raise InputError(f"{needed_by} takes one model, not {', '.join(calls)!r}.")
    registry = open_registry(plugins, specs)
    return calls[0], _runnable(calls[0], registry.models), registry


def member(call: str, *, plugins: Any = ()) -> Member:
    """A factory of the model that `call` would select in `--models`, for use outside a run.

    No look-ahead check applies, so the caller must keep future data from the model.

    Args:
        plugins: Loose `.py` files, modules with hooks, or bare specs.
    """
    return select_one(call, plugins, "bench.member")[1]


def baseline_call(text: str | None) -> list[str]:
    """The model that `--baseline` adds to the run, if it names one."""
    if text and (split_calls(text) != [text] or text == "all"):
        raise InputError(f"--baseline takes one model, not {text!r}.")
    return [text] if text else []


def is_in_all(spec: ModelSpec) -> bool:
    return spec.in_all and not any(parameter.is_required for parameter in describe(spec.factory))


def _runnable(call: str, models: Catalogue[ModelSpec]) -> Member:
    found = read_call(call, models)
    if missing := found.missing_libraries():
        raise InputError(f"{call} needs {' and '.join(missing)}, which is not installed.")
    return found


def _all(models: Catalogue[ModelSpec]) -> list[Entry]:
    """Nobody asked for these by name, so one that cannot run is skipped and not an error."""
    entries = [Entry(name, None, clash) for name, clash in models.clashes().items()]
    for spec in filter(is_in_all, models):
        try:
            entries.append(Entry(spec.name, _runnable(spec.name, models)))
        except InputError as error:
            entries.append(Entry(spec.name, None, str(error)))
    return entries


def _spec_for(label: str, model: Any) -> ModelSpec:
    """A spec for the caller's call, class or object. It may be random, so `--seeds` repeats it."""
    if isinstance(model, str):
        factory: Any = Preset(model)
    elif isinstance(model, type) or (callable(model) and not hasattr(model, "fit")):
        factory = model
    elif hasattr(model, "fit") and hasattr(model, "predict"):
        factory = lambda: deepcopy(model)  # noqa: E731
    else:
        raise InputError(
            f"{reprlib.repr(model)} is not a model. Give a name, a call, a ModelSpec, "
            "or a class or object with `fit` and `predict`."
        )
    return ModelSpec(label, factory, random=True, pooled=hasattr(model, "fit_panel"))


def _unused_label(model: Any, taken: list[str]) -> str:
    name = re.sub(r"\W", "_", getattr(model, "__name__", type(model).__name__))
    labels = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(label for label in labels if label not in taken)
