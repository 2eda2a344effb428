"""Hidden folders in which a save is prepared, and the clearing of those that a kill has left.

One is named after its machine and process. It holds `new`, with what is being written, and for a
moment `earlier`, with the folder that is being replaced.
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
    """An empty folder, from which what is written can be renamed into `parent`."""
    clear_abandoned(parent)
    hidden = parent / f".bench-{_MACHINE}-{os.getpid()}-{secrets.token_hex(4)}"
    try:
        (hidden / _NEW).mkdir(parents=True)
        yield hidden / _NEW
    finally:
        _clear(hidden)


def set_aside(folder: Path, scratch: Path) -> None:
    """Makes way for its namesake in `scratch`. It comes back unless that is then moved out."""
    earlier = scratch.with_name(_EARLIER)
    earlier.mkdir()
    folder.rename(earlier / folder.name)


def being_written(parent: Path) -> set[str]:
    """The names that saves under way are about to take."""
    return {path.name for hidden in _hidden(parent) for path in _children(hidden / _NEW)}


def clear_abandoned(parent: Path) -> None:
    for hidden in _hidden(parent):
        with suppress(OSError):  # another save may be clearing it too
            if _is_abandoned(hidden):
                _clear(hidden)


def _is_abandoned(hidden: Path) -> bool:
    _, machine, pid, _ = hidden.name.split("-")
    if machine == _MACHINE:
        return not psutil.pid_exists(int(pid))
    # Whether a process on another machine lives cannot be seen from here.
    return time.time() - hidden.stat().st_mtime > _LONGEST_SAVE_S


def _clear(hidden: Path) -> None:
    """If an earlier folder cannot be put back, all stays for a later save to try again."""
    with suppress(OSError):
        for earlier in [*(hidden / _EARLIER).iterdir()] if (hidden / _EARLIER).exists() else ():
            if (hidden / _NEW / earlier.name).exists():  # so nothing has replaced it
                home = hidden.with_name(earlier.name)
                recovered = hidden.with_name(f"{earlier.name}-recovered-{hidden.name[-8:]}")
                earlier.rename(recovered if home.exists() else home)
        shutil.rmtree(hidden, ignore_errors=True)


def _hidden(parent: Path) -> list[Path]:
    return [path for path in _children(parent) if _NAME.fullmatch(path.name)]


def _children(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []
