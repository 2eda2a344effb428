"""The checks that a spec makes of its own fields."""

import keyword

from bench.core.errors import InputError


def require(spec: object, **rules: tuple[bool, str]) -> None:
    """Validates a spec's fields, so that a mistake fails when the plugin loads, not after a run."""
    text = {name: (isinstance(getattr(spec, name), str), "text") for name in ("name", "summary")}
    for field, (holds, rule) in [*text.items(), *rules.items()]:
        if not holds:
            value = getattr(spec, field)
            raise InputError(f"{type(spec).__name__}: {field} must be {rule}, not {value!r}.")


def is_identifier(name: object) -> bool:
    return isinstance(name, str) and name.isidentifier() and not keyword.iskeyword(name)


def one_of(value: object, choices: tuple[object, ...]) -> tuple[bool, str]:
    return value in choices, f"one of {', '.join(map(repr, choices))}"
