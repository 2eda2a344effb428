"""Keeps each download of a live source, so that a study reruns on the same bytes.

A snapshot is named `source:SYMBOL@TAG`. The tag is the time in UTC and a hash of the bytes.
"""

import hashlib
import io
import re
import tempfile
import warnings
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from bench.core.cache_folder import cache_folder
from bench.core.errors import CacheWarning, InputError, one_line


def split_tag(symbol: str) -> tuple[str, str]:
    """Splits `^GSPC@2025-01-31` into the symbol and the start of a tag, which may be empty."""
    found = re.fullmatch(r"(.*)@(\d{4}-\d\d-\d\d[-0-9a-f]*)", symbol, re.DOTALL)
    return (found[1], found[2]) if found else (symbol, "")


def newest_tag(name: str, start: str) -> str | None:
    """The newest tag that begins with `start`. If a start is given, there must be one."""
    files = list(_folder(name).glob(f"{start}*.parquet"))
    if start and not files:
        raise InputError(
            f"{name}: its snapshot {start} is not in {_folder(name)}. Copy it there from where the "
            "study first ran, or take a new one with --refresh; its numbers may differ."
        )
    # The time in a tag has whole seconds only.
    files.sort(key=lambda file: (file.stem.rpartition("-")[0], file.stat().st_mtime_ns))
    return files[-1].stem if files else None


def read_snapshot(name: str, tag: str) -> pd.DataFrame:
    file = _folder(name) / f"{tag}.parquet"
    if not tag.endswith(_digest(content := file.read_bytes())):
        raise InputError(
            f"the snapshot {file} has changed since it was taken. Restore it, or take a new one "
            "with --refresh."
        )
    return pd.read_parquet(io.BytesIO(content))


def save_snapshot(name: str, frame: pd.DataFrame) -> str | None:
    """Writes the file whole or not at all. Returns its tag, or warns and returns None."""
    content = frame.to_parquet(index=False)
    tag = f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}-{_digest(content)}"
    try:
        _folder(name).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_folder(name)) as scratch:
            Path(scratch, "draft").write_bytes(content)
            Path(scratch, "draft").replace(_folder(name) / f"{tag}.parquet")
    except OSError as error:
        message = f"No snapshot of {name} could be kept, so a rerun downloads it again"
        warnings.warn(f"{message}: {one_line(error)}", CacheWarning, stacklevel=2)
        return None
    return tag


def _folder(name: str) -> Path:
    readable = re.sub(r"[^a-z0-9]+", "-", name.lower())[:40]
    return cache_folder() / "snapshots" / f"{readable}-{_digest(name.encode())[:8]}"


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
