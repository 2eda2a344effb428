"""Saves a report with its figures. Only the files of an earlier report are overwritten."""

import re
import tempfile
from pathlib import Path

import bench

PAGE = "report.md"
_COMMAND = "```sh\nbench replicate "


def _earlier_files(folder: Path) -> set[Path]:
    """An earlier report is recognised by the command at its end, and its figures by its links."""
    page = folder / PAGE
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    if _COMMAND not in text:
        return set()
    return {page, *(folder / name for name in re.findall(r"\]\((figures/[\w-]+\.png)\)", text))}


def require_writable(folder: Path) -> None:
    """Also called before the models run, so that an unusable folder wastes no work."""
    target = folder.expanduser()
    try:
        ours = _earlier_files(target)
        for path in (target / PAGE, target / "figures", *target.glob("figures/*")):
            is_ours = path in ours or (path == target / "figures" and path.is_dir())
            if path.is_symlink() or (path.exists() and not is_ours):
                raise bench.InputError(
                    f"{folder} contains {path.relative_to(target)}, which is not part of a "
                    "replication. Give --out a new folder."
                )
        existing = next(path for path in (target, *target.absolute().parents) if path.exists())
        tempfile.TemporaryDirectory(dir=existing).cleanup()
    except OSError as error:
        raise bench.InputError(f"Cannot write {folder}: {error.strerror}.") from error


def save(page: bench.Page, folder: Path) -> Path:
    """Draws everything first, so that an error in a figure leaves the earlier report intact."""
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
