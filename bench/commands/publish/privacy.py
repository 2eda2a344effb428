"""Removes from a run what is private to the publisher: paths, tracebacks and the machine."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bench.commands.saved_run import Run
from bench.core.errors import InputError
from bench.core.settings import Settings
from bench.core.wording import listed, printable
from bench.runs.run_data import Record
from bench.runs.study_files import study_text

_ROOT = r"(?:~[\w.-]*|[A-Za-z]:)?[/\\]"
# Each matches a path's folders but not its last name. Only a quoted path may hold spaces.
_QUOTED = re.compile(rf"(?<=['\"]){_ROOT}[^'\"]*[/\\](?=[^'\"]*['\"])")
_BARE = re.compile(rf"(?:(?<=file://)|(?<![\w.:/\\)\]%-])){_ROOT}(?:[^\s/\\'\"]+[/\\]+)+|~/")


def without_paths(text: str) -> str:
    """The text with each absolute path cut down to its last name."""
    for folder in (Path.cwd(), Path.home()):  # these may hold spaces, and end in the user's name
        if len(folder.parts) > 2:
            text = re.sub(rf"(?<![\w.]){re.escape(str(folder))}(?![\w.-])", "~", text)
    return _BARE.sub("", _QUOTED.sub("", text))


def public(run: Run) -> Run:
    """The forecasts stay, as the figures need them. `public_study` cleans the settings' files."""
    for noun, names in (("models", run.scores["model"]), ("series", run.origins["unique_id"])):
        if len(set(map(without_paths, names.unique()))) < names.nunique():
            raise InputError(
                f"Two {noun} differ only in the folder of a file, which is not published. "
                "Give the files different names."
            )
    tables = ("forecasts", "scores", "origins", "breakdowns", "losses", "choices")
    settings = _cleaned(run.settings.model_dump(include={"models", "baseline", "series"}))
    return replace(
        run,
        **{name: _cleaned(getattr(run, name)) for name in tables},
        settings=run.settings.model_copy(update=settings | {"device": "cpu"}),
        record=Record.model_validate(_cleaned(run.record.model_dump()) | {"machine": {}}),
        errors={},
    )


def _cleaned(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        texts = value.select_dtypes(["object", "category"]).items()
        changed = {n: t.map({v: _cleaned(v) for v in t.unique()}).astype(object) for n, t in texts}
        return value.assign(**changed)
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_cleaned, value))
    return without_paths(value) if isinstance(value, str) else value


def public_study(settings: Settings, folder: Path) -> str:
    """The study for `folder`, with its files named as if they lay beside it."""
    names: dict[Path, str] = {}

    def beside(name: str) -> str:
        path = Path(name)
        if not (path.is_absolute() or name.startswith("~")):
            prefix, colon, symbol = name.partition(":")
            return prefix + colon + without_paths(symbol)
        unused = f"{len(names)}/{path.name}" if path.name in names.values() else path.name
        return str(folder / names.setdefault(path, unused))

    text = study_text(settings, folder, beside)
    files = printable(listed(list(names.values()), 50))
    advice = "Copy this study to a folder of your own, and put these files beside it."
    return f"# Not published: {files}.\n# {advice}\n{text}" if names else text
