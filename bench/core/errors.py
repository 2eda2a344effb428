"""bench's own errors and warnings, and helpers for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message gives the cause and the remedy; the CLI exits with status 2."""


class Decline(Exception):
    """Raised by a model that does not apply to a task. Its status is then `skipped`."""


class PluginWarning(UserWarning):
    """A plugin is broken, or two claim one name. Everything else works."""


class DataWarning(UserWarning):
    """The data has changed since the study file was written."""


class CacheWarning(UserWarning):
    """The cache cannot be written. The run's results are not affected."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing if none is near."""
    nearest = get_close_matches(name.lower(), list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def one_line(error: BaseException, limit: int = 400) -> str:
    """An exception's type and message on one line, short enough for a table cell."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    return text if len(text) <= limit else text[: limit - 3] + "..."
