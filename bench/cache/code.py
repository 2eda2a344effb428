"""A digest of all the code that a model's forecasts depend on. When in doubt there is none."""

import ast
import hashlib
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import cloudpickle

from bench.hookspecs import GROUP
from bench.models.member import Member
from bench.plugin_file import PluginFile
from bench.registry import Registry

_LARGE_FILE = 20_000_000  # such as weights; known by size and time, not read
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# What each package held when this process first looked. It may still be running that code.
_first_seen: dict[tuple[Path, ...], bytes] = {}


@dataclass(frozen=True, eq=False)
class Code:
    modules: tuple[str, ...]
    scripts: tuple[PluginFile, ...]
    sources: Mapping[str, bytes]  # a digest for each package in reach that is no library
    variables: tuple[str, ...]  # of the environment, which those may read
    digest: str | None  # of it all, with the libraries; None if the model must not be cached


@dataclass(frozen=True)
class _Package:
    digest: bytes = b""  # none for a library, or a module that is missing
    imports: frozenset[str] = frozenset()
    variables: frozenset[str] = frozenset()
    is_certain: bool = True


class CodeReader:
    """Reads each file once in a run."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._installation = Installation()
        self.code_of = cache(self._code_of)

    def is_current(self) -> bool:
        """Whether no file has changed since it was read, as a worker may have imported it since."""
        return all(stamp(file) == seen for file, seen in self._installation.stamps.items())

    def _code_of(self, member: Member) -> Code:
        modules, factories, is_certain = {"bench"}, [], True
        scripts: dict[PluginFile, None] = {}
        for spec in (relative.spec for relative in member.family()):
            plugin = self._registry.plugin_of(spec)
            # A class in a notebook has neither a module nor a file.
            is_certain &= bool(spec.cached and plugin and (plugin.module or plugin.file))
            named = [plugin and plugin.module, spec.factory, *spec.requires]
            modules |= {_top(name) for name in named if isinstance(name, str)}
            scripts |= {plugin.file: None} if plugin and plugin.file else {}
            factories += [spec.factory] if plugin and plugin.module else []
        code = self._installation.code(tuple(sorted(modules)), tuple(scripts))
        try:
            # A lambda or a partial goes to the workers as it was imported, perhaps before an edit.
            sent = b"".join(map(cloudpickle.dumps, factories))
        except Exception:  # the model fails later, with the reason
            return replace(code, digest=None)
        digest = code.digest and hashlib.sha256(code.digest.encode() + sent).hexdigest()
        return replace(code, digest=digest if is_certain else None)


class Installation:
    """Libraries count by their lists of files, and everything else by its source."""

    def __init__(self) -> None:
        self.stamps: dict[Path, tuple[int, ...] | None] = {}
        self._package = cache(self._read_or_doubt)

    def code(self, modules: tuple[str, ...], scripts: tuple[PluginFile, ...]) -> Code:
        loose = [_scanned([script.source]) for script in scripts]
        found: dict[str, _Package] = {}
        waiting = set(modules).union(*(each.imports for each in loose))
        while waiting:
            name = waiting.pop()
            found[name] = self._package(name)
            waiting |= found[name].imports - found.keys()
        packages = [*loose, *found.values()]
        sources = {name: found[name].digest for name in sorted(found) if found[name].digest}
        variables = tuple(sorted({name for each in packages for name in each.variables}))
        digest = hashlib.sha256(repr((self._libraries[0], sources, scripts)).encode()).hexdigest()
        is_certain = all(each.is_certain for each in packages)
        return Code(modules, scripts, sources, variables, digest if is_certain else None)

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
            return _Package(is_certain=False)

    def _read_package(self, name: str) -> _Package:
        _, library_folders, plugins = self._libraries
        roots = roots_of(name)
        if roots and _is_shadowed(name):
            return _Package(is_certain=False)
        homes = {root.parent.resolve() for root in roots}
        if not roots or (name not in plugins and homes <= library_folders):
            return _Package()
        if name in sys.stdlib_module_names and roots[0].is_relative_to(STANDARD_LIBRARY):
            return _Package()
        digest, python = hashlib.sha256(), []
        for root in roots:
            for file in _files(root):
                seen = self.stamps[file] = stamp(file)
                is_large = seen and seen[0] > _LARGE_FILE
                content = repr(seen).encode() if is_large else file.read_bytes()
                digest.update(repr((str(file.relative_to(root)), len(content))).encode() + content)
                if file.suffix == ".py" and name != "bench":
                    python.append(content)
        package = replace(_scanned(python), digest=digest.digest())
        is_as_imported = _first_seen.setdefault(roots, package.digest) == package.digest
        return package if is_as_imported else replace(package, is_certain=False)


def roots_of(name: str) -> tuple[Path, ...]:
    """The folders of a package, or the file of a module; none if it is built in or missing."""
    if name == "__main__":
        raise ImportError("another module in every process")
    spec = find_spec(name)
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


def stamp(file: Path | str) -> tuple[int, ...] | None:
    """Changes with the file, even if an edit keeps its size and restores its time."""
    try:
        status = Path(file).stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _top(module: str) -> str:
    return module.replace(":", ".").partition(".")[0]


def _scanned(sources: Iterable[bytes]) -> _Package:
    """What they import anywhere, by a statement or by name, and what may name a variable."""
    imports: set[str | None] = set()
    variables = set()
    for source in sources:
        try:
            nodes = ast.walk(ast.parse(source))
        except (SyntaxError, ValueError):  # a template, say, which nobody can import
            continue
        reads_environment = re.search(rb"\b(environ|getenv)\b", source)
        for node in nodes:
            match node:
                case ast.Import():
                    imports |= {alias.name for alias in node.names}
                case ast.ImportFrom(module=str(module), level=0):
                    imports.add(module)
                case ast.Call(func=ast.Name(id=called) | ast.Attribute(attr=called)):
                    if called in ("import_module", "__import__"):
                        imports.add(_literal_module(node.args))
                case ast.Constant(value=str(text)) if reads_environment and text.isidentifier():
                    variables.add(text)
    names = frozenset(_top(name) for name in imports if name) - {""}
    return _Package(b"", names, frozenset(variables), is_certain=None not in imports)


def _literal_module(arguments: list[ast.expr]) -> str | None:
    match arguments:
        case [ast.Constant(value=str(name)), *_]:
            return name
        case [ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]), *_] if "." in start:
            return start
    return None
