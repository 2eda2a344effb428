"""What a model reads besides its data and its code: files, and environment variables.

A block is cached with their state, and is reused only while they are in that state.
"""

import hashlib
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from bench.cache.code import STANDARD_LIBRARY, Code, roots_of, stamp

_VARIABLES = ""  # stands among the files' names for the environment
_LOOSE = "loose files"  # stands among the packages' names for all --plugin files
_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/share", "/usr/lib", STANDARD_LIBRARY.parent)
_IN_LIBRARY = re.compile(r"/(site-packages|dist-packages|\.cache/matplotlib)/")
_COMPILED = re.compile(r"__pycache__/([^/]+)\.[^./]+\.pyc$")


def are_unchanged(inputs: Mapping[str, str], code: Code) -> bool:
    return all(
        state == (_environment(code) if name == _VARIABLES else repr(stamp(name)))
        for name, state in inputs.items()
    )


def _environment(code: Code) -> str:
    values = [os.environ.get(name) for name in code.variables]
    return hashlib.sha256(repr(values).encode()).hexdigest()  # as a value may be a secret


class Reads:
    """Hears of the files that a worker opens through Python.

    They count for the packages then at work, and from then on, as a module may keep what it read.
    """

    def __init__(self) -> None:
        self._states: dict[str, dict[str, str]] = defaultdict(dict)  # by package, then by file
        self._written: set[str] = set()
        self._readers: Iterable[str] = ()
        self._covered: tuple[str, ...] = ()
        self._hears_imports = False
        sys.addaudithook(self._hear)

    @contextmanager
    def listening(self, code: Code | None) -> Iterator[None]:
        """For a model's code, or without one for loose files, whose imports `Code` follows."""
        roots = [root for name in code.sources for root in roots_of(name)] if code else []
        self._covered = tuple(f"{root}/" for root in (*_SYSTEM, *roots))
        self._readers, self._hears_imports = _readers(code) if code else [_LOOSE], bool(code)
        try:
            yield
        finally:
            self._readers = ()

    def inputs_of(self, code: Code) -> dict[str, str]:
        """What a model writes itself, such as a log, is no input."""
        states = {
            file: state for name in _readers(code) for file, state in self._states[name].items()
        }
        inputs = {file: state for file, state in states.items() if file not in self._written}
        return inputs | ({_VARIABLES: _environment(code)} if code.variables else {})

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self._readers or isinstance(arguments[0], int):
            return
        file = os.fsdecode(arguments[0])
        if arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self._written.add(file)
            return
        if file.endswith((".py", ".pyc")) and not self._hears_imports:
            return
        file = _COMPILED.sub(r"\1.py", file)
        is_covered = f"{file}/".startswith(self._covered) or _IN_LIBRARY.search(file)
        if file and not is_covered:
            for reader in self._readers:
                self._states[reader].setdefault(file, repr(stamp(file)))


def _readers(code: Code) -> list[str]:
    return [*(code.sources.keys() - {"bench"}), *[_LOOSE] * bool(code.scripts)]
