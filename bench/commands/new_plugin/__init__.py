"""`bench new-plugin`: writes an installable package with a working example."""

import keyword
import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Literal

from bench.core.errors import InputError
from bench.core.folders import FolderKind
from bench.registry.plugins import Registry

PluginKind = Literal["model", "dataset", "metric", "task"]

_PLUGIN = FolderKind("new plugin", lambda folder: (), "Move it away, or choose another name.")
_TRIALS = {
    "model": "--dataset sp500 --models $name",
    "dataset": "--dataset $name --models drift",
    "metric": "--dataset sp500 --models drift --rank-by $name",
    "task": "--dataset sp500 --models window_mean --task $name",
}


def new_plugin(folder_name: str, kind: PluginKind) -> list[str]:
    """Writes the package into the working directory, and returns the commands that try it."""
    name = folder_name.replace("-", "_")
    # With a prefix, a plugin called `prophet` can import the library of that name.
    package = f"bench_{name}"
    _require_free(folder_name, name, package, kind)
    words = {
        "name": name,
        "kind": kind,
        "package": package,
        "distribution": package.replace("_", "-"),
        "Name": name.title().replace("_", "") + "Model",
    }
    trial = f"bench run {Template(_TRIALS[kind]).substitute(words)}"
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{package}/__init__.py": f"{kind}.py",
        f"tests/test_{name}.py": f"test_{kind}.py",
    }

    def fill(new: Path, final: Path) -> None:
        for path, template in templates.items():
            text = (files(__name__) / "templates" / f"{template}.txt").read_text("utf-8")
            (new / path).parent.mkdir(exist_ok=True)
            (new / path).write_text(Template(text).substitute(words, trial=trial), "utf-8")

    if Path(folder_name).is_symlink():
        raise InputError(f"{folder_name} is a link. {_PLUGIN.remedy}")
    _PLUGIN.require_writable(Path(folder_name))
    _PLUGIN.write(Path(folder_name), fill)
    audit = [f"bench audit {name}"] if kind == "model" else []
    return [f"pip install --editable ./{folder_name}", *audit, trial]


def _require_free(given: str, name: str, package: str, kind: PluginKind) -> None:
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,38}[a-z0-9])?", name):
        raise InputError(
            f"{given[:60]!r} cannot name a plugin. Use up to 40 lower-case letters, digits and "
            "underscores, starting with a letter, as in my_model."
        )
    if keyword.iskeyword(name) or name in _reserved(kind):
        raise InputError(f"{name!r} has a meaning of its own. Choose another name.")
    catalogue = getattr(Registry(), f"{kind}s")
    if name in catalogue:
        raise InputError(
            f"The plugin {catalogue.plugin_of(name)} has a {kind} called {name!r} already. "
            "Choose another name."
        )
    if find_spec(package):
        raise InputError(f"A package called {package} is installed already. Choose another name.")


def _reserved(kind: PluginKind) -> list[str]:
    if kind == "metric":
        from bench.scoring.scores import RESERVED_COLUMNS

        return RESERVED_COLUMNS
    return ["all"]
