"""The signals that end a run, and a way to delay them. Not every system has them all."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

# Besides Ctrl-C: a request to end, a closed terminal on POSIX, and Ctrl-Break on Windows.
ENDINGS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delays signals, since an import may swallow an interrupt or turn it into an ImportError."""
    heard: list[int] = []
    try:
        with ExitStack() as undo:
            for ending in (signal.SIGINT, *ENDINGS):
                is_main = threading.current_thread() is threading.main_thread()
                if is_main and callable(signal.getsignal(ending)):
                    before = signal.signal(ending, lambda number, _: heard.append(number))
                    undo.callback(signal.signal, ending, before)
            yield
    finally:
        for number in heard:
            signal.raise_signal(number)
