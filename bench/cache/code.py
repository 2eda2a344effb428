"""A digest of all the code that a model's forecasts depend on. When in doubt there is none."""

import ast
import hashlib
import platform
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from bench.hookspecs import GROUP
from bench.models.member import Member
from bench.registry import Registry

_LARGE_FILE = 20_000_000  # such as weights; known by size and time, not read
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# What each package held when this process first looked. It may still be running that code.
_first_seen: dict[tuple[Path, ...], bytes] = {}


class _Doubt(Exception):
    """The code cannot be pinned down."""


@dataclass(frozen=True)
class Code:
    modules: tuple[str, ...]
    scripts: tuple[bytes, ...]  # the source of loose plugin files
    digest: str

    @lru_cache(maxsize=256)  # noqa: B019
    def is_here(self) -> bool:
        """Whether this machine has the very same code."""
        return _Installation().digest(self.modules, self.scripts) == self.digest


class CodeReader:
    """Reads each file once in a run."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._installation = _Installation()
        self.code_of = cache(self._code_of)

    def is_current(self) -> bool:
        """Whether no file has changed since it was read, as a worker may have imported it since."""
        return all(_stamp(file) == stamp for file, stamp in self._installation.stamps.items())

    def _code_of(self, member: Member) -> Code | None:
        modules, scripts = {"bench"}, set()
        for spec in (relative.spec for relative in member.family()):
            plugin = self._registry.plugin_of(spec)
            if not spec.cached or not plugin or not (plugin.module or plugin.file):
                return None  # such as a class in a notebook
            named = [plugin.module, spec.factory, *spec.requires]
            modules |= {_top(name) for name in named if isinstance(name, str)}
            scripts |= {plugin.file.source} if plugin.file else set()
        parts = tuple(sorted(modules)), tuple(sorted(scripts))
        digest = self._installation.digest(*parts)
        return Code(*parts, digest) if digest else None


class _Installation:
    """Libraries count by their lists of files, and everything else by its source."""

    def __init__(self) -> None:
        self.stamps: dict[Path, tuple[int, int] | None] = {}
        self._package = cache(self._read_package)

    def digest(self, modules: Iterable[str], scripts: Iterable[bytes]) -> str | None:
        try:
            found: dict[str, bytes] = {}
            waiting = {*modules, *(name for script in scripts for name in _imports(script))}
            while waiting:
                name = waiting.pop()
                found[name], imported = self._package(name)
                waiting |= imported - found.keys()
            parts = self._libraries[0], sorted(found.items()), list(scripts)
        except (_Doubt, OSError, ImportError, ValueError):
            return None
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @cached_property
    def _libraries(self) -> tuple[str, set[Path], set[str]]:
        """Their digest, their folders, and the packages there that belong to plugins.

        Plugins are left out of the digest, so that installing one costs no other its cache.
        """
        records, folders, plugins = set(), set(), {"bench"}
        for library in distributions():
            listing = library.read_text("RECORD")
            if listing is not None:
                folders.add(Path(str(library.locate_file(""))).resolve())
            if library.entry_points.select(group=GROUP):
                plugins |= {_top(file.parts[0]) for file in library.files or ()}
            else:
                records.add(hashlib.sha256((listing or library.version).encode()).hexdigest())
        everything = repr((sys.version, platform.machine(), sorted(records)))
        return hashlib.sha256(everything.encode()).hexdigest(), folders, plugins

    def _read_package(self, name: str) -> tuple[bytes, set[str]]:
        """Its digest and what it imports; nothing for a library or a module that is missing."""
        _, library_folders, plugins = self._libraries
        spec = find_spec(name)
        if spec is None or spec.origin in ("built-in", "frozen"):
            return b"", set()
        roots = tuple(Path(root) for root in spec.submodule_search_locations or [spec.origin or ""])
        homes = {root.parent.resolve() for root in roots}
        if name not in plugins and homes <= library_folders:
            return b"", set()
        if name in sys.stdlib_module_names and roots[0].is_relative_to(_STANDARD_LIBRARY):
            return b"", set()
        digest, imported = hashlib.sha256(), set()
        for root in roots:
            for file in _files(root):
                stamp = self.stamps[file] = _stamp(file)
                is_large = stamp and stamp[0] > _LARGE_FILE
                content = repr(stamp).encode() if is_large else file.read_bytes()
                digest.update(repr((str(file.relative_to(root)), len(content))).encode() + content)
                if file.suffix == ".py" and name != "bench":
                    imported |= _imports(content)
        if _first_seen.setdefault(roots, digest.digest()) != digest.digest():
            raise _Doubt
        return digest.digest(), imported


def _files(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    for child in sorted(root.iterdir()):
        if child.name != "__pycache__" and not child.name.startswith("."):
            yield from _files(child)


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _top(module: str) -> str:
    return module.replace(":", ".").partition(".")[0]


def _imports(source: bytes) -> set[str]:
    """The top-level names that it imports anywhere, by a statement or by a literal name."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # a template, say, which nobody can import
        return set()
    names = set()
    for node in nodes:
        match node:
            case ast.Import():
                names |= {alias.name for alias in node.names}
            case ast.ImportFrom(module=str(module), level=0):
                names.add(module)
            case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called), args=arguments):
                if called in ("import_module", "__import__"):
                    names.add(_literal_module(arguments))
    return {_top(name) for name in names} - {""}


def _literal_module(arguments: list[ast.expr]) -> str:
    match arguments:
        case [ast.Constant(value=str(name)), *_]:
            return name
        case [ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]), *_] if "." in start:
            return start
    raise _Doubt
