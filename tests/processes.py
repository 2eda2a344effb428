"""For tests that watch other processes."""

import os
import time
from pathlib import Path

import psutil
import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX signal, tty or shell")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _lines(name):
    text = Path(name).read_text() if Path(name).exists() else ""
    return [[int(word) for word in line.split()] for line in text.splitlines()]


def noted_pids():
    """Of the faulty plugin's workers, and of the children that they started."""
    return [pid for line in _lines("pids") for pid in line]


def noted_fits():
    """For each fit of the faulty plugin's `logged`: its rows, its process and that one's parent."""
    return _lines("fits")
