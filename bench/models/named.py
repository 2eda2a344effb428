"""`bench.member`: a model by its call, for use outside a run."""

from typing import Any

from bench.errors import InputError
from bench.models.calls import split_calls
from bench.models.lineup import line_up
from bench.models.member import Member
from bench.registry import open_registry


def member(call: str, *, plugins: Any = ()) -> Member:
    """A factory of the model that `--models` would make of `call`.

    Nothing checks what the model is then shown, so it is the caller's to keep the future from it.

    Args:
        plugins: Loose `.py` files, modules with hooks, or bare specs.
    """
    calls = split_calls(call)
    if len(calls) != 1 or calls == ["all"]:
        raise InputError(f"Name one model, not {call!r}.")
    found = line_up(calls, open_registry(plugins).models)[-1].member
    assert found is not None, "a model that is asked for by name runs, or is an error"
    return found
