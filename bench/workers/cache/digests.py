"""Digests of a model's call, its code and a block's data. If in doubt, nothing is cached.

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
import numpy as np

from bench.backtest.block import Block
from bench.backtest.plan import Span
from bench.core.contract import History
from bench.core.specs.models import ModelSpec
from bench.registry.member import Member
from bench.registry.plugins import Registry
from bench.workers.cache.installation import Installation, scan, top_level

_ARRAYS = ("y", "dates", "covariates", "ahead")  # a history's other fields are hashed as text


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


class DataDigests:
    """A series' next block usually adds rows to the last one's, so only the new rows are hashed."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon
        # By series: the first row and the number of rows last read, and a hash for each column.
        self._read: dict[History, tuple[int, int, list[Any]]] = {}

    def of(self, block: Block) -> bytes:
        """A digest of what the model is given in the block. Later rows do not affect it."""
        digest = hashlib.sha256(repr((block.name, block.pooled, block.cutoffs.tobytes())).encode())
        for span in block.spans:
            shown = block.rows_of(span, self._horizon)
            facts = {name: fact for name, fact in vars(shown).items() if name not in _ARRAYS}
            origins = (span.ends - span.start).tobytes(), shown.ahead.dates.values.tobytes()
            known = {name: values.tobytes() for name, values in shown.ahead.covariates.items()}
            past = [*shown.covariates], shown.dates.dtype, self._columns(span, shown)
            digest.update(repr((facts, origins, known, past)).encode())
        return digest.digest()

    def _columns(self, span: Span, shown: History) -> list[bytes]:
        columns = [shown.dates.asi8, shown.y, *shown.covariates.values()]
        start, rows, hashes = self._read.get(span.history, (None, 0, []))
        if start != span.start or rows > len(shown.y):
            rows, hashes = 0, [hashlib.sha256() for _ in columns]
        for running, column in zip(hashes, columns, strict=True):
            running.update(np.ascontiguousarray(column[rows:]).data)
        self._read[span.history] = span.start, len(shown.y), hashes
        return [running.digest() for running in hashes]
