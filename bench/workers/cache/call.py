"""A model's call as the cache knows it: by the pickle from which a worker builds the model.

Calls that differ in anything that reaches a worker have different pickles. No field can be
forgotten, and no `repr` is trusted.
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


@dataclass(frozen=True)
class Call:
    digest: bytes
    specs: list[ModelSpec]  # its own, and those of its members wherever they are held
    modules: set[str]  # that it names, as their code is not in the pickle
    doubt: str  # why the digest cannot serve, if so


def call_of(member: Member) -> Call:
    pickled = io.BytesIO()
    pickler = _Pickler(pickled)
    try:
        pickler.dump(member)
    except Exception:  # the model fails later, with the reason
        pickler.doubt = "it cannot be pickled"
    digest = hashlib.sha256(pickled.getbuffer()).digest()
    return Call(digest, pickler.specs, pickler.modules, pickler.doubt)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes what it meets."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.specs: list[ModelSpec] = []
        self.modules: set[str] = set()
        self.doubt = ""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModelSpec):
            self.specs.append(value)
        elif isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif callable(value) and (module := getattr(value, "__module__", None)):
            if module == "__main__" or module not in sys.modules:
                self.doubt = "it is defined in a script or a notebook; move it to a plugin file"
            elif isinstance(value, type) and module != "builtins" and not _is_importable(value):
                # Such a class is pickled under a random name, so no later run would find its fits.
                self.doubt = f"the class {value.__name__} is not at the top level of a module"
            else:
                self.modules.add(module)
        return super().reducer_override(value)


def _is_importable(kind: type) -> bool:
    found: object = sys.modules[kind.__module__]
    for name in kind.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is kind
