"""Keeps each download of a live source, so that a study reruns on the same bytes."""

import hashlib
import io
import re
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from bench.core.cache_folder import cache_folder
from bench.core.errors import InputError

_PINNED = re.compile(r"(.*)@(\d{4}-\d\d-\d\d[-0-9a-f]*)", re.DOTALL)
_MOMENT = "%Y-%m-%d-%H%M%S"


def split_tag(symbol: str) -> tuple[str, str | None]:
    """`^GSPC@2025-01-31` as its symbol and the start of its snapshot's tag."""
    found = _PINNED.fullmatch(symbol)
    return (found[1], found[2]) if found else (symbol, None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@dataclass(frozen=True)
class Snapshots:
    """The snapshots of one `source:SYMBOL`. A tag is the moment in UTC and a hash of the bytes."""

    name: str

    @property
    def folder(self) -> Path:
        readable = re.sub(r"[^a-z0-9]+", "-", self.name.lower())[:40]
        return cache_folder() / "snapshots" / f"{readable}-{_digest(self.name.encode())[:8]}"

    def newest(self, start: str = "") -> str | None:
        files = list(self.folder.glob(f"{start}*.parquet"))
        # The moment has whole seconds only.
        files.sort(key=lambda file: (file.stem.rpartition("-")[0], file.stat().st_mtime_ns))
        return files[-1].stem if files else None

    def pinned(self, start: str) -> str:
        if tag := self.newest(start):
            return tag
        raise InputError(
            f"its snapshot {start} is not in {self.folder}. Copy it there from where the study "
            "first ran, or take a new one with --refresh; its numbers may differ."
        )

    def read(self, tag: str) -> pd.DataFrame:
        file = self.folder / f"{tag}.parquet"
        content = file.read_bytes()
        if not tag.endswith(_digest(content)):
            raise InputError(
                f"the snapshot {file} has changed since it was taken. Restore it, or take a new "
                "one with --refresh."
            )
        return pd.read_parquet(io.BytesIO(content))

    def keep(self, frame: pd.DataFrame) -> str:
        """Writes the file whole or not at all, and gives its tag."""
        content = frame.to_parquet(index=False)
        tag = f"{datetime.now(UTC):{_MOMENT}}-{_digest(content)}"
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            draft = Path(scratch, "draft")
            draft.write_bytes(content)
            draft.replace(self.folder / f"{tag}.parquet")
        return tag
