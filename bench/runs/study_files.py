"""Study files: a run's settings in TOML. Paths in them are relative to the file."""

import os
import re
import tomllib
from collections.abc import Callable
from datetime import datetime, time
from pathlib import Path
from typing import Any

import tomli_w

from bench.core.errors import InputError
from bench.core.settings import Settings, make_settings
from bench.core.settings.data import split_covariate
from bench.core.settings.fields import is_rate

Rename = Callable[[str], str]
_HEADER = "# Rerun with: bench run --study study.toml\n"
_NO_DATASET = "# The data was a DataFrame: add --dataset, or pass it to bench.run again.\n"


def read_study(file: Path) -> dict[str, Any]:
    """The file's settings, not yet validated. Any `datasets` becomes a list of settings."""
    try:
        values = tomllib.loads(file.expanduser().read_text(encoding="utf-8-sig"))
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read the study {file}: {reason}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The study {file} is not UTF-8 text, which TOML must be.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The study {file} is not valid TOML: {error}. "
            "Text goes in straight quotes, and in single ones if it holds a backslash."
        ) from None
    folder = file.expanduser().resolve().parent
    if isinstance(values.get("dataset"), list) and "datasets" not in values:
        values["datasets"] = values.pop("dataset")
    if "datasets" in values:
        entries = (e if isinstance(e, dict) else {"dataset": e} for e in _list(values["datasets"]))
        values["datasets"] = [_located(entry, folder) for entry in entries]
    return _located(values, folder)


def boards_of(file: Path, dataset: Any = None) -> list[dict[str, Any]]:
    """The validated settings of each of the study's boards.

    If `dataset` is given, only the boards on that dataset are kept. If the study has none on it,
    the result is one board with the study's shared settings.
    """
    shared = read_study(file)
    entries = shared.pop("datasets", None)
    common = _validated(f"In the study {file}", shared)
    if entries is None:
        return [common]
    if "dataset" in shared or not entries:
        raise InputError(f"In the study {file}: give one `dataset`, or else a list of `datasets`.")
    boards = []
    for number, entry in enumerate(entries, 1):
        place = f"In the study {file}, entry {number} of `datasets`"
        boards.append(_validated(place, shared, entry))
        if not entry.get("dataset"):
            raise InputError(f"{place}: `dataset` is missing.")
    if isinstance(dataset, str | os.PathLike):
        names = (os.fspath(dataset), _absolute(os.fspath(dataset), Path.cwd()))
        return [board for board in boards if board["dataset"] in names] or [common]
    return boards if dataset is None else [common]


def one_study(file: str | os.PathLike[str] | None, dataset: Any) -> dict[str, Any]:
    """The settings of a study's only board. A study with several boards is refused."""
    first, *others = boards_of(Path(file), dataset) if file else [{}]
    if others:
        raise InputError(
            f"The study {file} describes {len(others) + 1} boards. Choose one by its dataset, "
            "or run all with `bench run --study` or `bench.run_study`."
        )
    return first


def _validated(place: str, *layers: dict[str, Any]) -> dict[str, Any]:
    for name, value in (item for layer in layers for item in layer.items()):
        if isinstance(value, dict):
            raise InputError(f"{place}: remove the heading [{name}]; settings stand at the top.")
        if any(isinstance(item, bool) for item in _list(value)) and name in Settings.model_fields:
            raise InputError(f"{place}: {name} cannot be true or false.")
    try:
        return make_settings(*layers).model_dump(exclude_unset=True)
    except InputError as error:
        as_keys = re.sub(r"(?<!\S)--([a-z-]+)", lambda m: m[1].replace("-", "_"), str(error))
        raise InputError(f"{place}: {as_keys}") from None


def _list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _located(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    def file(name: str) -> str:
        return _absolute(name, folder)

    def dataset(name: str) -> str:
        # A slash or a dot marks a path, unless it follows a source prefix, as in `yahoo:BRK.B`.
        return file(name) if re.match(r"[^:]*[./\\]", name) else name

    if isinstance(values.get("models"), str):
        values["models"] = [values["models"]]
    return _renamed(values, dataset, file)


def _renamed(values: dict[str, Any], dataset: Rename, file: Rename) -> dict[str, Any]:
    """Renames each dataset and file. A value that is not text is left for validation to refuse."""

    def covariate(text: Any) -> Any:
        if not isinstance(text, str):
            return text
        name, options = split_covariate(text)
        return " ".join([dataset(name), *options])

    if isinstance(values.get("dataset"), str):
        values["dataset"] = dataset(values["dataset"])
    if isinstance(values.get("groups"), str):
        values["groups"] = file(values["groups"])
    if given := values.get("covariates"):
        values["covariates"] = list(map(covariate, _list(given)))
    if isinstance(rates := values.get("risk_free"), str) and not is_rate(rates):
        values["risk_free"] = covariate(rates)
    if isinstance(values.get("plugins"), str | list | tuple):
        values["plugins"] = [file(str(plugin)) for plugin in _list(values["plugins"])]
    return values


def _absolute(path: str, folder: Path) -> str:
    return path if path.startswith("~") else os.path.normpath(folder / path)


def study_text(settings: Settings, folder: Path, moved: Rename = str) -> str:
    """The TOML text of a study to be saved in `folder`.

    The files in `settings` have absolute paths. `moved` maps each to its new location.
    """

    def portable(name: str) -> str:
        """A relative path with forward slashes, so that the study runs on any system."""
        name = moved(name)
        path = Path(name)
        if not path.is_absolute():
            return name
        if path.anchor != folder.absolute().anchor:  # on Windows, no relative path leaves a drive
            return path.as_posix()
        relative = Path(os.path.relpath(path, folder)).as_posix()
        return relative if relative.startswith("../") else f"./{relative}"

    values = settings.model_dump(exclude_none=True, exclude={"jobs", "scheduler"})
    for name, value in values.items():
        if isinstance(value, datetime) and value.time() == time():
            values[name] = value.date()
    given = {name: value for name, value in values.items() if value not in ([], ())}
    header = _HEADER if settings.dataset else _HEADER + _NO_DATASET
    return header + tomli_w.dumps(_renamed(given, portable, portable))
