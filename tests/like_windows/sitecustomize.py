"""On PYTHONPATH, this makes every Python process look to bench as one on Windows does.

The libraries still see the POSIX names, as they run their POSIX branches here.
"""

import os
import signal
import sys
from pathlib import Path

POSIX_ONLY = {
    os: "fork getpgid getpgrp getuid killpg mkfifo nice openpty sched_getaffinity setpgid setpgrp "
    "setsid uname",
    signal: "SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 alarm pthread_kill "
    "pthread_sigmask setitimer",
}
# Windows has these, with another meaning: signal 0 is Ctrl-C, and an orphan keeps its parent's id.
MISLEADING = {os: "getppid kill", signal: ""}


def hide(module, names):
    hidden = {name: vars(module).pop(name) for name in names.split() if name in vars(module)}

    def lookup(name):
        if name not in hidden or sys._getframe(1).f_globals.get("__name__", "").startswith("bench"):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return hidden[name]

    module.__getattr__ = lookup


def refuse_what_windows_does(event, arguments):
    if event == "os.rename" and Path(arguments[1]).is_dir():
        raise FileExistsError(17, "Cannot create a file when that file already exists")
    if event == "os.remove" and (maps := Path("/proc/self/maps")).exists():
        file, folder = arguments
        path = Path("" if folder == -1 else f"/proc/self/fd/{folder}", os.fsdecode(file)).resolve()
        if "/bench-" in str(path) and f"{path}\n" in maps.read_text():
            raise PermissionError(13, "The file is being used by another process")
    if event == "os.symlink":
        raise OSError(1, "A required privilege is not held by the client")


for each in (os, signal):
    hide(each, f"{POSIX_ONLY[each]} {MISLEADING[each]}")
sys.addaudithook(refuse_what_windows_does)
