"""Decides which models a run holds, and under which labels."""

import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from itertools import count
from typing import Any

from bench.core.contract import Model
from bench.core.errors import InputError
from bench.core.specs.models import ModelSpec, Preset
from bench.registry.calls import read_call, split_calls
from bench.registry.member import Member, Pool
from bench.registry.parameters import REQUIRED, describe
from bench.registry.plugins import Catalogue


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
        return bool(self.member and any(member.spec.random for member in self.member.family()))


def collect_models(models: Any) -> tuple[list[str], list[ModelSpec]]:
    """The calls in what `bench.run` was given, and specs for the caller's classes and objects."""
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


def baseline_call(text: str | None) -> list[str]:
    """The model that `--baseline` adds to the run, if it names one."""
    if text and (split_calls(text) != [text] or text == "all"):
        raise InputError(f"--baseline takes one model, not {text!r}.")
    return [text] if text else []


def select_models(calls: Iterable[str], models: Catalogue[ModelSpec]) -> list[Entry]:
    """One entry per distinct call, with `all` expanded."""
    entries: dict[str, Entry] = {}
    for call in calls:
        found = _everything(models) if call == "all" else [_entry(call, models)]
        for entry in found:
            entries.setdefault(entry.label, entry)
    return list(entries.values())


def is_in_all(spec: ModelSpec) -> bool:
    parameters = describe(spec.factory) if callable(spec.factory) else []
    return spec.in_all and not any(p.default is REQUIRED and not p.stars for p in parameters)


def _entry(call: str, models: Catalogue[ModelSpec]) -> Entry:
    member = read_call(call, models)
    if missing := member.missing_libraries():
        raise InputError(f"{call} needs {' and '.join(missing)}, which is not installed.")
    return Entry(call, member)


def _everything(models: Catalogue[ModelSpec]) -> list[Entry]:
    """Nobody asked for these by name, so one that cannot run is skipped and not an error."""
    entries = [Entry(name, None, clash) for name, clash in models.clashes().items()]
    for spec in filter(is_in_all, models):
        try:
            entries.append(_entry(spec.name, models))
        except InputError as error:
            entries.append(Entry(spec.name, None, str(error)))
    return entries


def _spec_for(label: str, model: Any) -> ModelSpec:
    """Nothing says whether the caller's model is random, so `--seeds` repeats it."""
    return ModelSpec(label, _factory_for(model), random=True, pooled=hasattr(model, "fit_panel"))


def _factory_for(model: Any) -> Callable[..., Model] | Preset:
    if isinstance(model, str):
        return Preset(model)
    if isinstance(model, type) or (callable(model) and not hasattr(model, "fit")):
        return model
    if hasattr(model, "fit") and hasattr(model, "predict"):
        return lambda: deepcopy(model)
    raise InputError(
        f"{reprlib.repr(model)} is no model. Give a name, a call, a ModelSpec, "
        "or a class or object with `fit` and `predict`."
    )


def _unused_label(model: Any, taken: list[str]) -> str:
    name = re.sub(r"\W", "_", getattr(model, "__name__", type(model).__name__))
    labels = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(label for label in labels if label not in taken)
