"""Identifies the installed code: libraries by their lists of files, all else by its source."""

import ast
import hashlib
import platform
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.metadata import distributions, packages_distributions
from importlib.util import find_spec
from pathlib import Path

from bench.core.hookspecs import GROUP

_LARGE_FILE = 20_000_000  # a larger file, such as weights, is identified by its size and time
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# Each package's digest when this process first read it. The process may still be running that code.
_first_seen: dict[tuple[Path, ...], bytes] = {}


@dataclass(frozen=True)
class Package:
    digest: bytes = b""  # of its source; empty for a library
    imports: frozenset[str] = frozenset()
    doubt: str = ""  # why the digest may not cover all the code that it runs


class Installation:
    """Reads each package once."""

    def __init__(self) -> None:
        self._stamps: dict[Path, tuple[int, ...] | None] = {}
        self.package = cache(self._read)

    def reachable(self, names: set[str]) -> dict[str, Package]:
        """These packages, and all that they import directly or indirectly."""
        found: dict[str, Package] = {}
        while waiting := names - found.keys():
            found |= {name: self.package(name) for name in waiting}
            names = names.union(*(found[name].imports for name in waiting))
        return found

    def is_unchanged(self) -> bool:
        """False if a file has changed since it was read, as a worker may run the new version."""
        return all(_stamp(file) == seen for file, seen in self._stamps.items())

    @cached_property
    def libraries(self) -> tuple[str, set[Path], set[str]]:
        """Their digest, their folders, and the packages in those folders that belong to plugins.

        Plugins are left out of the digest, so that installing one does not empty the cache.
        """
        records, folders, plugins = set(), set(), {"bench"}
        for library in distributions():
            listing = library.read_text("RECORD")
            if listing is not None:
                folders.add(Path(str(library.locate_file(""))).resolve())
            if library.entry_points.select(group=GROUP):
                plugins |= {top_level(file.parts[0]) for file in library.files or ()}
            else:
                records.add(hashlib.sha256((listing or library.version).encode()).hexdigest())
        everything = repr((sys.version, platform.machine(), sorted(records)))
        return hashlib.sha256(everything.encode()).hexdigest(), folders, plugins

    def _read(self, name: str) -> Package:
        _, library_folders, plugins = self.libraries
        try:
            roots = _roots_of(name)
            if roots and _is_shadowed(name):
                return Package(doubt=f"the name {name} now leads to another file; restart Python")
            homes = {root.parent.resolve() for root in roots}
            if not roots or (name not in plugins and homes <= library_folders):
                return Package()
            if name in sys.stdlib_module_names and roots[0].is_relative_to(_STANDARD_LIBRARY):
                return Package()
            return self._read_source(name, roots)
        except (OSError, ImportError, ValueError):
            return Package(doubt=f"it imports {name}, whose source cannot be found or read")

    def _read_source(self, name: str, roots: tuple[Path, ...]) -> Package:
        digest, python = hashlib.sha256(), []
        for root in roots:
            for file in _files(root):
                seen = self._stamps[file] = _stamp(file)
                is_large = seen and seen[0] > _LARGE_FILE
                content = repr(seen).encode() if is_large else file.read_bytes()
                path = file.relative_to(root).as_posix()
                digest.update(repr((path, len(content))).encode() + content)
                if file.suffix == ".py" and name != "bench":
                    python.append(content)
        package = replace(scan(name, python), digest=digest.digest())
        if _first_seen.setdefault(roots, package.digest) != package.digest:
            return replace(package, doubt=f"{name} has changed since it was read; restart Python")
        return package


def library_versions() -> dict[str, str]:
    """Of two libraries with one name, the first on the path is the one that is imported."""
    found = [library.metadata for library in distributions()]
    return {each["Name"].lower(): each["Version"] for each in reversed(found) if each["Name"]}


# A worker lives for one run, and so may remember these.
_own_installation, _own_versions = cache(Installation), cache(library_versions)
_owners = cache(packages_distributions)


def differences(sources: Mapping[str, bytes], versions: Mapping[str, str]) -> list[str]:
    """In a worker: how its packages, and the libraries it has imported, differ from those given."""
    edited = (name for name in sources if _own_installation().package(name).digest != sources[name])
    found, own = [f"other source of {name}" for name in edited], _own_versions()
    if other := {name for name in own.keys() & versions.keys() if own[name] != versions[name]}:
        imported = (module for module in list(sys.modules) if not module.startswith("_"))
        in_use = {name.lower() for module in imported for name in _owners().get(module, ())}
        found += [f"{name} {own[name]} in place of {versions[name]}" for name in other & in_use]
    return sorted(found)


def _roots_of(name: str) -> tuple[Path, ...]:
    """The folders of a package, or the file of a module; none if it is built into Python."""
    if name == "__main__":
        raise ImportError("this is a different module in every process")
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


def top_level(module: str) -> str:
    return module.replace(":", ".").partition(".")[0]


def scan(owner: str, sources: Iterable[bytes]) -> Package:
    """Finds what the sources import anywhere, by a statement or through `import_module`."""
    imports: set[str | None] = set()
    for source in sources:
        try:
            nodes = ast.walk(ast.parse(source))
        except (SyntaxError, ValueError):  # such as a template, which cannot be imported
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
    names = frozenset(top_level(name) for name in imports if name) - {""}
    doubt = f"{owner} imports a module by a computed name" if None in imports else ""
    return Package(b"", names, doubt)


def _literal_module(arguments: list[ast.expr]) -> str | None:
    match arguments:
        case [ast.Constant(value=str(name)), *_]:
            return name
        case [ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]), *_] if "." in start:
            return start
    return None
