"""`bench.member`: a model by its call, for use outside a run."""

from typing import Any

from bench.core.errors import InputError
from bench.registry.calls import split_calls
from bench.registry.member import Member
from bench.registry.plugins import open_registry
from bench.registry.selection import select_models


def member(call: str, *, plugins: Any = ()) -> Member:
    """A factory of the model that `--models` would make of `call`.

    Nothing checks what the model is then shown, so it is the caller's to keep the future from it.

    Args:
        plugins: Loose `.py` files, modules with hooks, or bare specs.
    """
    calls = split_calls(call)
    if len(calls) != 1 or calls == ["all"]:
        raise InputError(f"Name one model, not {call!r}.")
    found = select_models(calls, open_registry(plugins).models)[-1].member
    assert found is not None, "a model that is asked for by name runs, or is an error"
    return found
