"""Study files: a run's settings in TOML. Paths in them are relative to the file."""

import os
import re
import tomllib
from collections.abc import Callable
from datetime import datetime, time
from pathlib import Path
from typing import Any

import tomli_w

from bench.errors import InputError
from bench.settings import Settings
from bench.settings.data import split_covariate

_HEADER = "# Rerun with: bench run --study study.toml\n"
_NO_DATASET = "# The data was a DataFrame: add --dataset, or pass it to bench.run again.\n"


def read_study(file: Path) -> dict[str, Any]:
    """The file's settings, not yet validated."""
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The study {file} is not UTF-8 text, which TOML must be.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The study {file} is not valid TOML: {error}.") from None
    folder = file.resolve().parent
    plugins = values.get("plugins", [])
    plugins = plugins if isinstance(plugins, list) else [plugins]
    values["plugins"] = [_absolute(str(plugin), folder) for plugin in plugins]
    if isinstance(values.get("groups"), str):
        values["groups"] = _absolute(values["groups"], folder)

    def located(dataset: str) -> str:
        # Only a path has a slash or a dot, but for a symbol after a prefix, as in `yahoo:BRK.B`.
        return _absolute(dataset, folder) if re.match(r"[^:]*[./]", dataset) else dataset

    return _with_datasets(values, located)


def _with_datasets(values: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Changes the dataset's name and each covariate's. What is no text is left to be refused."""

    def covariate(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        dataset, options = split_covariate(text)
        return " ".join([change(dataset), *options])

    if isinstance(values.get("dataset"), str):
        values["dataset"] = change(values["dataset"])
    if given := values.get("covariates"):
        values["covariates"] = list(
            map(covariate, given if isinstance(given, list | tuple) else [given])
        )
    return values


def _absolute(path: str, folder: Path) -> str:
    return path if path.startswith("~") else os.path.normpath(folder / path)


def study_text(settings: Settings, folder: Path) -> str:
    """The study as it is to stand in `folder`. The files in `settings` have absolute paths."""
    values = settings.model_dump(exclude_none=True, exclude={"jobs", "scheduler"})
    for name, value in values.items():
        if isinstance(value, datetime) and value.time() == time():
            values[name] = value.date()
    values["plugins"] = [_relative(plugin, folder) for plugin in settings.plugins]

    def portable(name: str) -> str:
        return _relative(Path(name), folder) if Path(name).is_absolute() else name

    if settings.groups:
        values["groups"] = portable(settings.groups)
    values = _with_datasets(values, portable)
    header = _HEADER if settings.dataset else _HEADER + _NO_DATASET
    return header + tomli_w.dumps(
        {name: value for name, value in values.items() if value not in ([], ())}
    )


def _relative(path: Path, folder: Path) -> str:
    relative = os.path.relpath(path, folder)
    return relative if relative.startswith("../") else f"./{relative}"
