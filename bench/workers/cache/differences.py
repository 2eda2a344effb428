"""Whether another machine runs a model with the code and the libraries of this one."""

import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions, packages_distributions

from bench.workers.cache.code import Code, Installation

# A worker lives for one run, and so may remember these.
_installation = cache(Installation)
_owners = cache(packages_distributions)


def library_versions() -> dict[str, str]:
    """Of two with one name, the first on the path is the one that is imported."""
    found = [library.metadata for library in distributions()]
    return {each["Name"].lower(): each["Version"] for each in reversed(found) if each["Name"]}


_own_versions = cache(library_versions)


def differences(code: Code, versions: Mapping[str, str]) -> list[str]:
    """In a worker: the packages with other source, and the libraries in use of another version."""
    sources = _installation().code(code.modules, code.scripts).sources
    found = [
        f"other source of {name}"
        for name, digest in code.sources.items()
        if sources.get(name) != digest
    ]
    own = _own_versions()
    if other := {name for name in own.keys() & versions.keys() if own[name] != versions[name]}:
        imported = (module for module in list(sys.modules) if not module.startswith("_"))
        in_use = {name.lower() for module in imported for name in _owners().get(module, ())}
        found += [f"{name} {own[name]} in place of {versions[name]}" for name in other & in_use]
    return sorted(found)
