"""The hidden folders in which a save is prepared, and their removal after a killed process.

Each is named after its machine and process. It holds `new`, with what is being written, and
briefly `earlier`, with the folder that is being replaced.
"""

import hashlib
import os
import platform
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_NEW, _EARLIER = "new", "earlier"
_NAME = re.compile(r"\.bench-[0-9a-f]{8}-\d{1,9}-[0-9a-f]{8}")
_MACHINE = hashlib.sha256(platform.node().encode()).hexdigest()[:8]
_LONGEST_SAVE_S = 24 * 3600


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty temporary folder, whose contents can be renamed into `parent` atomically."""
    clear_abandoned(parent)
    hidden = parent / f".bench-{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}"
    try:
        (hidden / _NEW).mkdir(parents=True)
        yield hidden / _NEW
    finally:
        _clear(hidden)


def set_aside(folder: Path, scratch: Path) -> None:
    """Moves `folder` away. It is restored unless its replacement is moved out of `scratch`."""
    earlier = scratch.with_name(_EARLIER)
    earlier.mkdir()
    folder.rename(earlier / folder.name)


def being_written(parent: Path) -> set[str]:
    """The names that saves in progress are about to take."""
    return {path.name for path in parent.glob(f".bench-*/{_NEW}/*")}


def clear_abandoned(parent: Path) -> None:
    for hidden in [*parent.glob(".bench-*")]:
        with suppress(OSError):  # another save may be clearing it too
            if _NAME.fullmatch(hidden.name) and _is_abandoned(hidden):
                _clear(hidden)


def _is_abandoned(hidden: Path) -> bool:
    _, machine, pid, _ = hidden.name.split("-")
    if machine == _MACHINE:
        return not psutil.pid_exists(int(pid))
    # We cannot see whether a process on another machine is alive, so its age decides.
    return time.time() - hidden.stat().st_mtime > _LONGEST_SAVE_S


def _clear(hidden: Path) -> None:
    """Restores a folder that was set aside. If that fails, a later save will try again."""
    with suppress(OSError):
        for earlier in [*(hidden / _EARLIER).iterdir()] if (hidden / _EARLIER).exists() else ():
            if (hidden / _NEW / earlier.name).exists():  # its replacement was never moved in
                home = hidden.with_name(earlier.name)
                recovered = hidden.with_name(f"{earlier.name}-recovered-{hidden.name[-8:]}")
                earlier.rename(recovered if home.exists() else home)
        shutil.rmtree(hidden, ignore_errors=True)
