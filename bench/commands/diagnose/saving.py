"""Writes a diagnosis into a folder, where it replaces nothing but an earlier one."""

import json
from pathlib import Path
from typing import Any

from bench.core.folders import FolderKind, read_marker
from bench.reports.page import Page

PAGE = "diagnosis.md"
NUMBERS = "diagnosis.json"
_FORMAT = "bench-diagnosis"


def _own_files(folder: Path) -> list[str]:
    files = read_marker(folder / NUMBERS, _FORMAT).get("files")
    return files if isinstance(files, list) else []


DIAGNOSIS = FolderKind("diagnosis", _own_files)


def save(numbers: dict[str, Any], page: Page, folder: Path) -> Path:
    """Returns the page's path."""
    files = [NUMBERS, PAGE, *(chart.path for chart in page.charts)]
    stored = json.dumps({"format": _FORMAT, "files": files, **numbers}, indent=2)

    def fill(new: Path, _: Path) -> None:
        (new / NUMBERS).write_text(stored + "\n", encoding="utf-8")
        page.save(new / PAGE)

    DIAGNOSIS.write(folder, fill)
    return folder.expanduser() / PAGE
