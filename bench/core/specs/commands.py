"""The spec with which a plugin registers a command."""

import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from bench.core.specs.rules import require


@dataclass(frozen=True)
class CommandSpec:
    """Adds `bench NAME`. typer makes the options and the help from the function."""

    name: str
    function: Callable[..., None]
    _: KW_ONLY
    summary: str = ""

    def __post_init__(self) -> None:
        is_word = bool(re.fullmatch(r"[a-z][a-z0-9-]*", str(self.name)))
        require(
            self,
            name=(is_word, "lower-case letters, digits and hyphens"),
            function=(callable(self.function), "a function"),
        )
