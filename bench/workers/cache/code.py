"""A digest of a model's call and of all the code that it runs. In doubt, no fit is kept."""

import ast
import hashlib
import platform
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from bench.core.hookspecs import GROUP
from bench.registry.member import Member
from bench.registry.plugin_file import PluginFile
from bench.registry.plugins import Registry
from bench.workers.cache.call import call_of

_LARGE_FILE = 20_000_000  # such as weights; known by size and time, not read
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# What each package held when this process first looked. It may still be running that code.
_first_seen: dict[tuple[Path, ...], bytes] = {}


@dataclass(frozen=True, eq=False)
class Code:
    modules: tuple[str, ...]
    scripts: tuple[PluginFile, ...]
    sources: Mapping[str, bytes]  # a digest for each package in reach that is no library
    digest: bytes  # of it all, with the libraries
    doubt: str  # why the model's blocks must not be kept, if so


@dataclass(frozen=True)
class _Package:
    digest: bytes = b""  # none for a library
    imports: frozenset[str] = frozenset()
    doubt: str = ""


class CodeReader:
    """Reads each file once in a run."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._installation = Installation()
        self.code_of = cache(self._code_of)

    def is_current(self) -> bool:
        """Whether no file has changed since it was read, as a worker may have imported it since."""
        return all(_stamp(file) == seen for file, seen in self._installation.stamps.items())

    def _code_of(self, member: Member) -> Code:
        call = call_of(member)
        plugins = [plugin for plugin in map(self._registry.plugin_of, call.specs) if plugin]
        named = {"bench", *call.modules}
        named |= {plugin.file.module if plugin.file else plugin.module or "" for plugin in plugins}
        for spec in call.specs:
            named |= {name for name in (spec.factory, *spec.requires) if isinstance(name, str)}
        scripts = tuple(file for file in self._registry.files if file.module in named)
        modules = set(map(_top, named)) - {"", *(file.module for file in scripts)}
        code = self._installation.code(tuple(sorted(modules)), scripts)
        unmarked = (
            f"the ModelSpec of {spec.name} does not say cached=True, which is right if its "
            "forecasts depend on no file, service or variable outside its own code"
            for spec in call.specs
            if not spec.cached
        )
        doubt = call.doubt or next(unmarked, code.doubt)
        return replace(code, digest=code.digest + call.digest, doubt=doubt)


class Installation:
    """Libraries count by their lists of files, and everything else by its source."""

    def __init__(self) -> None:
        self.stamps: dict[Path, tuple[int, ...] | None] = {}
        self._package = cache(self._read_or_doubt)

    def code(self, modules: tuple[str, ...], scripts: tuple[PluginFile, ...]) -> Code:
        loose = [_scanned(script.path.name, [script.source]) for script in scripts]
        found: dict[str, _Package] = {}
        waiting = set(modules).union(*(each.imports for each in loose))
        while waiting:
            name = waiting.pop()
            found[name] = self._package(name)
            waiting |= found[name].imports - found.keys()
        sources = {name: found[name].digest for name in sorted(found) if found[name].digest}
        digest = hashlib.sha256(repr((self._libraries[0], sources, scripts)).encode()).digest()
        doubt = max(package.doubt for package in (*loose, *found.values()))
        return Code(modules, scripts, sources, digest, doubt)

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

    def _read_or_doubt(self, name: str) -> _Package:
        try:
            return self._read_package(name)
        except (OSError, ImportError, ValueError):
            return _Package(doubt=f"it imports {name}, whose source cannot be found or read")

    def _read_package(self, name: str) -> _Package:
        _, library_folders, plugins = self._libraries
        roots = _roots_of(name)
        if roots and _is_shadowed(name):
            return _Package(doubt=f"the name {name} now leads to another file; restart Python")
        homes = {root.parent.resolve() for root in roots}
        if not roots or (name not in plugins and homes <= library_folders):
            return _Package()
        if name in sys.stdlib_module_names and roots[0].is_relative_to(_STANDARD_LIBRARY):
            return _Package()
        digest, python = hashlib.sha256(), []
        for root in roots:
            for file in _files(root):
                seen = self.stamps[file] = _stamp(file)
                is_large = seen and seen[0] > _LARGE_FILE
                content = repr(seen).encode() if is_large else file.read_bytes()
                path = file.relative_to(root).as_posix()
                digest.update(repr((path, len(content))).encode() + content)
                if file.suffix == ".py" and name != "bench":
                    python.append(content)
        package = replace(_scanned(name, python), digest=digest.digest())
        if _first_seen.setdefault(roots, package.digest) != package.digest:
            return replace(package, doubt=f"{name} has changed since it was read; restart Python")
        return package


def _roots_of(name: str) -> tuple[Path, ...]:
    """The folders of a package, or the file of a module; none if it is built into Python."""
    if name == "__main__":
        raise ImportError("another module in every process")
    spec = find_spec(name)
    if spec is None and name not in sys.stdlib_module_names:
        raise ImportError("a model may yet find it, by changing sys.path")
    if spec is None or spec.origin in ("built-in", "frozen"):
        return ()
    return tuple(Path(root) for root in spec.submodule_search_locations or [spec.origin or ""])


def _is_shadowed(name: str) -> bool:
    """Whether a new worker would find another file than this process has imported."""
    fresh, ours = PathFinder.find_spec(name), find_spec(name)
    if not (fresh and fresh.origin and ours and ours.origin):
        return False
    return Path(fresh.origin).resolve() != Path(ours.origin).resolve()


def _files(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    for child in sorted(root.iterdir()):
        if child.name != "__pycache__" and not child.name.startswith("."):
            yield from _files(child)


def _stamp(file: Path) -> tuple[int, ...] | None:
    """Changes with the file, even if an edit keeps its size and restores its time."""
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _top(module: str) -> str:
    return module.replace(":", ".").partition(".")[0]


def _scanned(owner: str, sources: Iterable[bytes]) -> _Package:
    """What they import anywhere, by a statement or by name."""
    imports: set[str | None] = set()
    for source in sources:
        try:
            nodes = ast.walk(ast.parse(source))
        except (SyntaxError, ValueError):  # a template, say, which nobody can import
            continue
        for node in nodes:
            match node:
                case ast.Import():
                    imports |= {alias.name for alias in node.names}
                case ast.ImportFrom(module=str(module), level=0):
                    imports.add(module)
                case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)):
                    if called in ("import_module", "__import__"):
                        imports.add(_literal_module(node.args))
    names = frozenset(_top(name) for name in imports if name) - {""}
    doubt = f"{owner} imports a module by a computed name" if None in imports else ""
    return _Package(b"", names, doubt)


def _literal_module(arguments: list[ast.expr]) -> str | None:
    match arguments:
        case [ast.Constant(value=str(name)), *_]:
            return name
        case [ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]), *_] if "." in start:
            return start
    return None
