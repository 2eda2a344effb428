"""Writes a diagnosis into a folder, where it replaces nothing but an earlier one."""

import json
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.pages.page import Page
from bench.runs.folder import _reported

PAGE = "diagnosis.md"
NUMBERS = "diagnosis.json"
_FORMAT = "bench-diagnosis"


def earlier_files(folder: Path) -> list[Path]:
    """The files of the diagnosis in `folder`. Refuses a folder that holds any other."""
    with _reported(folder):
        target = folder.expanduser()
        if target.exists() and not target.is_dir():
            raise InputError(f"{folder} is a file. Give --out a new folder.")
        ours, files = _listed_files(target), []
        for path in target.rglob("*"):
            name = path.relative_to(target).as_posix()
            if path.is_symlink() or not (path.is_dir() or name in ours):
                raise InputError(
                    f"{folder} holds {name}, which is no part of a diagnosis. "
                    "Give --out a new folder."
                )
            files += [path] if path.is_file() else []
        return files


def _listed_files(folder: Path) -> set[str]:
    try:
        stored = json.loads((folder / NUMBERS).read_bytes())
        return set(stored["files"]) if stored["format"] == _FORMAT else set()
    except (OSError, ValueError, KeyError, TypeError):
        return set()


def save(numbers: dict[str, Any], page: Page, folder: Path) -> Path:
    """Returns the page's path."""
    files = [NUMBERS, PAGE, *(chart.path for chart in page.charts)]
    stored = json.dumps({"format": _FORMAT, "files": files, **numbers}, indent=2)
    with _reported(folder):
        for path in earlier_files(folder):
            path.unlink()
        folder = folder.expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        # First, so that what an interrupted save leaves is still known as ours.
        (folder / NUMBERS).write_text(stored + "\n", encoding="utf-8")
    return page.save(folder / PAGE)
