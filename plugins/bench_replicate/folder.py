"""Saves a page with its figures, in place of nothing but an earlier replication."""

import re
import tempfile
from pathlib import Path

import bench

PAGE = "report.md"
_COMMAND = "```sh\nbench replicate "


def _earlier_files(folder: Path) -> set[Path]:
    """A page of ours ends in its command, and links each of its figures."""
    page = folder / PAGE
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    if _COMMAND not in text:
        return set()
    return {page, *(folder / name for name in re.findall(r"\]\((figures/[\w-]+\.png)\)", text))}


def require_writable(folder: Path) -> None:
    """For before the work, so that none is done in vain."""
    target = folder.expanduser()
    try:
        ours = _earlier_files(target)
        for path in (target / PAGE, target / "figures", *target.glob("figures/*")):
            is_ours = path in ours or (path == target / "figures" and path.is_dir())
            if path.is_symlink() or (path.exists() and not is_ours):
                raise bench.InputError(
                    f"{folder} holds {path.relative_to(target)}, which is no part of a "
                    "replication. Give --out a new folder."
                )
        existing = next(path for path in (target, *target.absolute().parents) if path.exists())
        tempfile.TemporaryDirectory(dir=existing).cleanup()
    except OSError as error:
        raise bench.InputError(f"Cannot write {folder}: {error.strerror}.") from error


def save(page: bench.Page, folder: Path) -> Path:
    """All is drawn first, so that a fault in a figure leaves the earlier page whole."""
    require_writable(folder)
    target = folder.expanduser()
    (target / "figures").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=target) as scratch:
        page.save(Path(scratch, PAGE))
        for path in _earlier_files(target) - {target / PAGE}:
            path.unlink(missing_ok=True)
        for name in (PAGE, *(chart.path for chart in page.charts)):
            Path(scratch, name).replace(target / name)
    return folder / PAGE
