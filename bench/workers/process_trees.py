"""Ends a worker with all that its models have started, on any system.

psutil finds a live process's descendants. Those of one that has crashed have lost their parent,
and only a process group finds them, where the system has groups.
"""

import os
import signal
from contextlib import suppress

import psutil


def start_tree() -> None:
    """Makes this process the leader of a group, which also keeps the terminal's Ctrl-C away."""
    if hasattr(os, "setsid"):
        os.setsid()


def end_tree(pid: int) -> None:
    """For this process or a child of it, which may have ended already."""
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        if os.getpid() in (pid, root.ppid()):  # or its number has gone to a stranger
            for process in root.children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
            if pid != os.getpid():
                root.kill()
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def is_running(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False
