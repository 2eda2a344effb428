"""Finds plugins and catalogues what they offer. A broken plugin does not affect the others."""

import hashlib
import importlib.util
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, Self, TypeVar

import pluggy

from bench.core import hookspecs
from bench.core.errors import InputError, PluginWarning, one_line, suggestion
from bench.core.specs.commands import CommandSpec
from bench.core.specs.datasets import DatasetSpec, SourceSpec
from bench.core.specs.metrics import MetricSpec
from bench.core.specs.models import ModelSpec
from bench.core.specs.tasks import TaskSpec

Spec = TypeVar("Spec", ModelSpec, DatasetSpec, SourceSpec, MetricSpec, TaskSpec, CommandSpec)

_HOOKS: dict[str, tuple[type, ...]] = {
    "bench_models": (ModelSpec,),
    "bench_datasets": (DatasetSpec, SourceSpec),
    "bench_metrics": (MetricSpec,),
    "bench_tasks": (TaskSpec,),
    "bench_commands": (CommandSpec,),
}


@dataclass(frozen=True)
class PluginFile:
    """A `--plugin` file. Its source is read once, so an edit during a run reaches no worker."""

    path: Path
    source: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(path.expanduser().resolve(), path.expanduser().read_bytes())
        except (OSError, RuntimeError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"Cannot read the plugin file {path}: {reason}.") from None

    @property
    def module(self) -> str:
        """The module's name, which is the same in every process and hides no other module."""
        return "bench_plugin_" + hashlib.sha256(bytes(self.path) + self.source).hexdigest()[:16]

    def load(self) -> ModuleType:
        name = self.module
        if name not in sys.modules:
            if str(self.path.parent) not in sys.path:
                sys.path.append(str(self.path.parent))  # so that it can import its neighbours
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(self.path)
            module.__spec__ = importlib.util.spec_from_file_location(name, self.path)
            try:
                exec(compile(self.source, self.path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


@dataclass
class Plugin:
    """A plugin that was found, with the specs that it offers or the error that broke it."""

    name: str
    distribution: str | None = None
    module: str | None = None  # of an installed plugin
    file: PluginFile | None = None
    offers: list[Any] = field(default_factory=list)
    error: str | None = None

    @property
    def problem(self) -> str:
        sentence = f"Plugin {self.name} failed to load: {self.error}"
        return sentence if sentence.endswith((".", "?")) else f"{sentence}."


class Catalogue(Generic[Spec]):
    """The specs of one type, by name."""

    def __init__(self, noun: str, spec_type: type[Spec], plugins: list[Plugin]) -> None:
        self._noun = noun
        self._broken = [plugin for plugin in plugins if plugin.error]
        self._claims: dict[str, list[tuple[str, Spec]]] = {}
        for plugin in plugins:
            for spec in plugin.offers:
                if isinstance(spec, spec_type):
                    self._claims.setdefault(spec.name, []).append((plugin.name, spec))

    def __contains__(self, name: str) -> bool:
        return name in self._claims

    def __iter__(self) -> Iterator[Spec]:
        """The specs, without those whose name is claimed more than once."""
        return (claims[0][1] for claims in self._claims.values() if len(claims) == 1)

    def __getitem__(self, name: str) -> Spec:
        if name not in self._claims:
            broken = "".join(f" {plugin.problem}" for plugin in self._broken)
            raise InputError(
                f"There is no {self._noun} called {name!r}.{suggestion(name, self._claims)}"
                f" See `bench list {self._noun}s`.{broken}"
            )
        if len(self._claims[name]) > 1:
            raise InputError(self.clashes()[name])
        return self._claims[name][0][1]

    def plugin_of(self, name: str) -> str:
        return self._claims[name][0][0]

    def clashes(self) -> dict[str, str]:
        """A message for each name claimed twice. Picking one claim could score the wrong model."""
        return {
            name: f"The {self._noun} name {name!r} is claimed by "
            f"{' and '.join(plugin for plugin, _ in claims)}. Rename or remove one."
            for name, claims in self._claims.items()
            if len(claims) > 1
        }


class Registry:
    """The installed plugins, plus `extras`: loose files, modules or bare specs."""

    def __init__(self, extras: Iterable[object] = ()) -> None:
        self._manager = pluggy.PluginManager(hookspecs.GROUP)
        self._manager.add_hookspecs(hookspecs)
        self.hook = self._manager.hook
        self.plugins: list[Plugin] = []
        # pluggy's own loader would stop at the first entry point that raises.
        for point in sorted(entry_points(group=hookspecs.GROUP), key=lambda point: point.name):
            distribution = point.dist.name if point.dist else None
            self._add(Plugin(point.name, distribution, point.module), point.load)
        for extra in extras:
            self._add_extra(extra)
        self.models = Catalogue("model", ModelSpec, self.plugins)
        self.datasets = Catalogue("dataset", DatasetSpec, self.plugins)
        self.sources = Catalogue("dataset", SourceSpec, self.plugins)
        self.metrics = Catalogue("metric", MetricSpec, self.plugins)
        self.tasks = Catalogue("task", TaskSpec, self.plugins)
        self.commands = Catalogue("command", CommandSpec, self.plugins)

    @property
    def files(self) -> tuple[PluginFile, ...]:
        """The loose files that loaded, which workers must load too."""
        return tuple(plugin.file for plugin in self.plugins if plugin.file and not plugin.error)

    def plugin_of(self, spec: object) -> Plugin | None:
        return next((p for p in self.plugins if any(offer is spec for offer in p.offers)), None)

    def problems(self) -> list[str]:
        """A sentence for each broken plugin, and for each name that is claimed twice."""
        catalogues = (each for each in vars(self).values() if isinstance(each, Catalogue))
        clashes = [message for each in catalogues for message in each.clashes().values()]
        return [plugin.problem for plugin in self.plugins if plugin.error] + clashes

    def _add_extra(self, extra: object) -> None:
        if isinstance(extra, str | Path):
            file = PluginFile.read(Path(extra))
            if all(plugin.file != file for plugin in self.plugins):
                self._add(Plugin(file.path.name, file=file), file.load)
        elif isinstance(extra, ModelSpec | DatasetSpec | SourceSpec | MetricSpec | TaskSpec):
            self.plugins.append(Plugin("the caller", offers=[extra]))
        else:
            self._add(Plugin(getattr(extra, "__name__", type(extra).__name__)), lambda: extra)

    def _add(self, plugin: Plugin, load: Callable[[], object]) -> None:
        self.plugins.append(plugin)
        key = f"{len(self.plugins)}:{plugin.name}"
        try:
            loaded = load()
            if not self._manager.is_registered(loaded):
                self._manager.register(loaded, name=key)
                plugin.offers = self._offers(loaded)
        except (Exception, SystemExit) as error:
            plugin.error = _cause(error, plugin)
            if self._manager.has_plugin(key):
                self._manager.unregister(name=key)

    def _offers(self, loaded: object) -> list[Any]:
        callers = self._manager.get_hookcallers(loaded)
        if not callers:
            raise ValueError("it implements no hook; is @bench.hookimpl missing?")
        for caller in callers:
            own = (each for each in caller.get_hookimpls() if each.plugin is loaded)
            if not caller.has_spec() and not all(each.optionalhook for each in own):
                hooks = (name for name in vars(hookspecs) if name.startswith("bench_"))
                raise ValueError(f"unknown hook {caller.name!r}.{suggestion(caller.name, hooks)}")
        others = self._manager.get_plugins() - {loaded}
        offers = []
        for hook, types in _HOOKS.items():
            for specs in self._manager.subset_hook_caller(hook, others)():
                for spec in specs if isinstance(specs, Iterable) else [None]:
                    if not isinstance(spec, types):
                        raise TypeError(f"{hook} must return a list of {types[0].__name__}")
                    offers.append(spec)
        return offers


def _cause(error: BaseException, plugin: Plugin) -> str:
    """The error on one line, with the last place in the plugin's own code that led to it."""
    package = (plugin.module or "").partition(".")[0]
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "?").partition(".")[0] == package
        or (plugin.file and frame.f_code.co_filename == str(plugin.file.path))
    ]
    return one_line(error) + "".join(places[-1:])


def open_registry(*extras: Any) -> Registry:
    """A registry that warns of its problems. Each argument is an extra plugin or a list of them."""
    lists = (extra if isinstance(extra, list | tuple) else [extra] for extra in extras)
    registry = Registry(item for items in lists for item in items if item is not None)
    for plugin in registry.plugins:
        if plugin.file and plugin.error:  # the user named this file, so do not go on without it
            raise InputError(plugin.problem)
    for problem in registry.problems():
        warnings.warn(problem, PluginWarning, stacklevel=3)
    return registry
