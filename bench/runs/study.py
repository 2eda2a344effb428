"""Study files: a run's settings in TOML. Paths in them are relative to the file."""

import os
import re
import tomllib
from datetime import datetime, time
from pathlib import Path
from typing import Any

import tomli_w

from bench.errors import InputError
from bench.settings import Settings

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
    dataset = values.get("dataset")
    # Only a path has a slash or a dot, but for a symbol after a prefix, as in `yahoo:BRK.B`.
    if isinstance(dataset, str) and re.match(r"[^:]*[./]", dataset):
        values["dataset"] = _absolute(dataset, folder)
    return values


def _absolute(path: str, folder: Path) -> str:
    return path if path.startswith("~") else os.path.normpath(folder / path)


def study_text(settings: Settings, folder: Path) -> str:
    """The study as it is to stand in `folder`. A dataset that is a file has an absolute path."""
    values = settings.model_dump(exclude_none=True, exclude={"jobs"})
    for name, value in values.items():
        if isinstance(value, datetime) and value.time() == time():
            values[name] = value.date()
    values["plugins"] = [_relative(plugin, folder) for plugin in settings.plugins]
    if settings.dataset and Path(settings.dataset).is_absolute():
        values["dataset"] = _relative(Path(settings.dataset), folder)
    header = _HEADER if settings.dataset else _HEADER + _NO_DATASET
    return header + tomli_w.dumps({name: value for name, value in values.items() if value != []})


def _relative(path: Path, folder: Path) -> str:
    relative = os.path.relpath(path, folder)
    return relative if relative.startswith("../") else f"./{relative}"
