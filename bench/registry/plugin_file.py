"""A plugin that is a single file given with `--plugin`, and not an installed package."""

import hashlib
import importlib.util
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Self

from bench.core.errors import InputError


@dataclass(frozen=True)
class PluginFile:
    """It keeps the source as first read, so that an edit during a run does not reach workers."""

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
