"""Finished blocks in one SQLite file: plain numbers and JSON, each with a checksum."""

import hashlib
import json
import os
import sqlite3
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import fields
from pathlib import Path

import numpy as np

from bench.backtest.results import BlockResult
from bench.core.cache_folder import cache_folder
from bench.core.contract import Forecast
from bench.core.errors import CacheWarning, InputError

DEFAULT_LIMIT_MB = 2_000
_LOCK_WAIT_S = 60
# Part of each checksum, so that an entry written with other fields is a miss.
_LAYOUT = repr([field.name for field in (*fields(BlockResult), *fields(Forecast))]).encode()
_SCHEMA = """
PRAGMA synchronous = OFF; -- what a power cut damages is found by its checksum
CREATE TABLE IF NOT EXISTS blocks (key BLOB PRIMARY KEY, used REAL, checksum BLOB, content BLOB);
CREATE INDEX IF NOT EXISTS by_use ON blocks (used);
"""


class Store:
    """If the cache cannot be written, this warns once and the run goes on without it."""

    def __init__(self) -> None:
        self.file = cache_folder() / "blocks.sqlite"
        self.limit_bytes = _limit_bytes()
        self._writable = True

    def fetch(self, keys: Sequence[bytes]) -> list[BlockResult | None]:
        found: dict[bytes, BlockResult] = {}
        if os.path.exists(self.file):  # noqa: PTH110, as Path's raises without permission
            with self._tolerated(), self._database() as database:
                query = "SELECT checksum, CAST(content AS BLOB) FROM blocks WHERE key = ?"
                for key in keys:
                    for checksum, content in database.execute(query, (key,)).fetchall():
                        if content and checksum == _checksum(key, content):
                            found[key] = _decoded(content)
                uses = [(time.time(), key) for key in found]
                database.executemany("UPDATE blocks SET used = ? WHERE key = ?", uses)
        return [found.get(key) for key in keys]

    def put(self, blocks: Mapping[bytes, BlockResult]) -> None:
        if not self._writable:
            return
        contents = {key: _encoded(block) for key, block in blocks.items()}
        rows = [(key, time.time(), _checksum(key, each), each) for key, each in contents.items()]
        with self._tolerated(), self._database() as database:
            database.executemany("REPLACE INTO blocks VALUES (?, ?, ?, ?)", rows)
            oldest = "DELETE FROM blocks WHERE key = (SELECT key FROM blocks ORDER BY used LIMIT 1)"
            while _bytes_used(database) > self.limit_bytes and database.execute(oldest).rowcount:
                pass

    def usage(self) -> tuple[int, int]:
        """How many blocks it holds, and its size in bytes."""
        if self.file.exists():
            with self._tolerated(), self._database() as database:
                (count,) = database.execute("SELECT count(*) FROM blocks").fetchone()
                return count, _bytes_used(database)
        return 0, 0

    def clear(self) -> None:
        for suffix in ("", "-journal"):
            Path(f"{self.file}{suffix}").unlink(missing_ok=True)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction. The file is opened each time, as another run may have cleared it."""
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.file, timeout=_LOCK_WAIT_S)) as database:
            if not self.file.stat().st_size:  # later it would be a write, which a full disk refuses
                database.execute("PRAGMA auto_vacuum = FULL")
            database.executescript(_SCHEMA)
            with database:
                yield database

    @contextmanager
    def _tolerated(self) -> Iterator[None]:
        try:
            try:
                yield
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
                if not name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                    raise
                self.clear()
        except (sqlite3.Error, OSError) as error:
            if self._writable:
                self._writable = False
                warnings.warn(
                    f"Cannot write the cache {self.file}: {error}. The run goes on, but keeps no "
                    "more blocks. Free some space, or set BENCH_CACHE_DIR to another folder.",
                    CacheWarning,
                    stacklevel=1,
                )


def _limit_bytes() -> int:
    text = os.environ.get("BENCH_CACHE_MB") or str(DEFAULT_LIMIT_MB)
    if not text.isdecimal():
        raise InputError(f"BENCH_CACHE_MB must be a whole number of megabytes, not {text!r}.")
    return int(text) * 1_000_000


def _bytes_used(database: sqlite3.Connection) -> int:
    pages = "pragma_page_count(), pragma_freelist_count(), pragma_page_size()"
    query = f"SELECT (page_count - freelist_count) * page_size FROM {pages}"
    return database.execute(query).fetchone()[0]


def _checksum(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(_LAYOUT + key + content).digest()


def _encoded(block: BlockResult) -> bytes:
    """A line of JSON, then the forecast's parts as little-endian doubles."""
    parts = block.outcome.parts() if isinstance(block.outcome, Forecast) else {}
    facts = vars(block) | {"outcome": {name: part.shape for name, part in parts.items()}}
    numbers = (part.astype("<f8").tobytes() for part in parts.values())
    return b"".join([json.dumps(facts).encode(), b"\n", *numbers])


def _decoded(content: bytes) -> BlockResult:
    line, _, rest = content.partition(b"\n")
    facts, numbers, parts = json.loads(line), np.frombuffer(rest, "<f8"), {}
    for name, shape in facts.pop("outcome").items():
        part, numbers = np.split(numbers, [np.prod(shape)])
        parts[name] = part.reshape(shape)
    return BlockResult(Forecast(**parts), **facts)
