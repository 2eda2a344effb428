"""A digest of a model's call and of all the code that it runs. If in doubt, nothing is cached.

The call is identified by its pickle, from which a worker builds the model. So no field can be
forgotten, and no `repr` has to be trusted.
"""

import hashlib
import io
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import cloudpickle

from bench.core.specs.models import ModelSpec
from bench.registry.member import Member
from bench.registry.plugins import Registry
from bench.workers.cache.installation import Installation, scan, top_level


@dataclass(frozen=True, eq=False)
class ModelCode:
    digest: bytes
    sources: dict[str, bytes]  # a digest of each package that it may import, other than libraries
    doubt: str  # why the model's blocks must not be cached, if there is a reason


def code_of(registry: Registry, installation: Installation, member: Member) -> ModelCode:
    call = _CallPickler(member)
    named = {"bench", *call.modules}
    for spec in call.specs:
        named |= {name for name in (spec.factory, *spec.requires) if isinstance(name, str)}
        if plugin := registry.plugin_of(spec):
            named.add(plugin.file.module if plugin.file else plugin.module or "")
    files = [file for file in registry.files if file.module in named]
    loose = [scan(file.path.name, [file.source]) for file in files]
    modules = set(map(top_level, named)) - {"", *(file.module for file in files)}
    packages = installation.reachable(modules.union(*(each.imports for each in loose)))
    sources = {name: packages[name].digest for name in sorted(packages) if packages[name].digest}
    digest = hashlib.sha256(repr((installation.libraries[0], sources, files)).encode())
    digest.update(call.file.getbuffer())
    doubts = [call.doubt]
    doubts += [
        f"the ModelSpec of {spec.name} does not say cached=True. Add that if its forecasts depend "
        "on no file, service or variable outside its own code"
        for spec in call.specs
        if not spec.cached
    ]
    doubts += sorted(package.doubt for package in (*loose, *packages.values()))
    return ModelCode(digest.digest(), sources, next(filter(None, doubts), ""))


class _CallPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles a call, and records the specs in it and the modules that it refers to by name."""

    def __init__(self, member: Member) -> None:
        self.file, self.doubt = io.BytesIO(), ""
        self.specs: list[ModelSpec] = []
        self.modules: set[str] = set()
        super().__init__(self.file)
        try:
            self.dump(member)
        except Exception:  # the model fails later, with the reason
            self.doubt = "it cannot be pickled"

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)  # NotImplemented if it is pickled by name
        if isinstance(value, ModelSpec):
            self.specs.append(value)
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value) and (module := getattr(value, "__module__", None)):
            if module == "__main__" or module not in sys.modules:
                self.doubt = "it is defined in a script or a notebook; move it to a plugin file"
            elif isinstance(value, type) and module != "builtins" and reduced is not NotImplemented:
                # Such a class is pickled with a random id, so no later run would find its fits.
                self.doubt = f"the class {value.__name__} is not at the top level of a module"
            else:
                self.modules.add(module)
        return reduced
