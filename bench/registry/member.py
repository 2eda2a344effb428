"""A model together with its arguments."""

from __future__ import annotations

import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from datetime import date
from importlib.util import find_spec
from typing import Any, Literal

from bench.core.protocols import Model
from bench.core.specs.models import ModelSpec, Preset
from bench.registry.parameters import bind

Pool = Literal["series", "group", "all"]


class Member:
    """A factory: each call builds a new, unfitted model. Composites get these as arguments."""

    def __init__(
        self,
        spec: ModelSpec,
        args: tuple[Any, ...] = (),
        kwargs: Mapping[str, Any] | None = None,
        pool: Pool | None = None,
    ) -> None:
        self.spec = spec
        self.args = args
        self.kwargs = dict(kwargs or {})
        self.pool: Pool = pool or ("all" if spec.pooled else "series")

    def __call__(self, **overrides: Any) -> Model:
        factory = self.factory()
        # Without a copy, a model that changes a list argument would affect the next block.
        args, kwargs = deepcopy((self.args, self.kwargs))
        bound = bind(self.spec.name, factory, args, kwargs | overrides)
        return factory(*bound.args, **bound.kwargs)

    def __deepcopy__(self, memo: object) -> Member:
        return self  # a copy would no longer hold the registry's own spec

    def __repr__(self) -> str:
        return self.spec.name

    def factory(self) -> Callable[..., Model]:
        """The spec's callable. For a `"module:Class"` this imports the module."""
        factory = self.spec.factory
        if isinstance(factory, Preset):
            raise TypeError(f"The preset {self.spec.name} must be expanded before it is built.")
        return pkgutil.resolve_name(factory) if isinstance(factory, str) else factory

    def identity(self) -> str:
        """The call with its defaults filled in. Seeds derive from this text, so never change it."""
        bound = bind(self.spec.name, self.factory(), self.args, self.kwargs)
        bound.apply_defaults()
        arguments = ", ".join(f"{name}={_text(value)}" for name, value in bound.arguments.items())
        return f"{self.spec.name}({arguments})"

    def family(self) -> Iterator[Member]:
        """This member, and all members that are nested in its arguments."""
        yield self
        yield from _members((self.args, self.kwargs))

    @property
    def can_pool(self) -> bool:
        return self.spec.pooled or hasattr(self.spec.factory, "fit_panel")

    @property
    def min_history(self) -> int:
        return max(member.spec.min_history for member in self.family())

    @property
    def cost(self) -> float:
        return sum(member.spec.cost for member in self.family())

    @property
    def pretrained_until(self) -> date | None:
        return max(filter(None, (m.spec.pretrained_until for m in self.family())), default=None)

    @property
    def libraries(self) -> frozenset[str]:
        modules = (module for member in self.family() for module in member.spec.requires)
        return frozenset(module.partition(".")[0] for module in modules)

    def missing_libraries(self) -> list[str]:
        return sorted(library for library in self.libraries if not find_spec(library))


def _members(value: Any) -> Iterator[Member]:
    if isinstance(value, Member):
        yield from value.family()
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _members(item)


def _text(value: Any) -> str:
    """Like `repr`, but the same in every process."""
    if isinstance(value, Member):
        return value.identity()
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(_text, value)))}}}"
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(f'{key!r}: {_text(item)}' for key, item in value.items()))}}}"
    return re.sub(r" at 0x[0-9a-f]+|bench_plugin_[0-9a-f]+\.", "", repr(value))
