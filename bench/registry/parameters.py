"""A model's parameters, read from its factory's signature."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from annotated_types import Ge, Gt, Lt

from bench.core.errors import InputError, suggestion

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
Season = Annotated[Count | None, "Seasonal period. None takes the run's."]
Share = Annotated[float, Ge(0), Lt(1)]

REQUIRED = inspect.Parameter.empty
_VARIADIC: dict[Any, str] = {
    inspect.Parameter.VAR_POSITIONAL: "*",
    inspect.Parameter.VAR_KEYWORD: "**",
}


@dataclass(frozen=True)
class Parameter:
    """One parameter. Its `doc` is the text in its `Annotated` type, if there is any."""

    name: str
    default: Any
    doc: str
    stars: str = ""  # of `*members` or `**space`

    @property
    def label(self) -> str:
        return self.stars + self.name


def describe(factory: Callable[..., Any]) -> list[Parameter]:
    described = []
    for name, parameter in _signature(factory).parameters.items():
        notes = getattr(parameter.annotation, "__metadata__", ())
        doc = " ".join(note for note in notes if isinstance(note, str))
        described.append(Parameter(name, parameter.default, doc, _VARIADIC.get(parameter.kind, "")))
    return described


def bind(
    model: str, factory: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> inspect.BoundArguments:
    """Checks the arguments against the signature and its types, without calling the factory."""
    signature = _signature(factory)
    known = signature.parameters
    if not any(p.kind is p.VAR_KEYWORD for p in known.values()):
        for name in kwargs:
            if name not in known:
                raise InputError(
                    f"{model} has no parameter {name!r}.{suggestion(name, known)} "
                    f"It takes: {', '.join(known) or 'nothing'}."
                )
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        usage = ", ".join(
            p.label if p.default is REQUIRED else f"{p.name}={p.default!r}"
            for p in describe(factory)
        )
        raise InputError(f"{model}: {error}. Write it as {model}({usage}).") from None
    for name, value in bound.arguments.items():
        if known[name].kind not in _VARIADIC and value is not known[name].default:
            bound.arguments[name] = _validated(model, known[name], value)
    return bound


def _signature(factory: Callable[..., Any]) -> inspect.Signature:
    """Remembered, as every block builds its model anew."""
    read = _read_signature if isinstance(factory, Hashable) else _read_signature.__wrapped__
    return read(factory)


@lru_cache(maxsize=256)
def _read_signature(factory: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(factory, eval_str=True)
    except Exception:  # such as a type that is imported only for type checkers
        return inspect.signature(factory)


def _validated(model: str, parameter: inspect.Parameter, value: Any) -> Any:
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

    if parameter.annotation is REQUIRED or isinstance(parameter.annotation, str):
        return value
    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:
        # The tuple lets one config serve types that bring their own.
        adapter: TypeAdapter[Any] = TypeAdapter(tuple[parameter.annotation], config=config)  # type: ignore[name-defined]
    except PydanticUserError:  # a type that pydantic cannot check
        return value
    try:
        return adapter.validate_python((value,))[0]
    except ValidationError as error:
        first = error.errors()[0]
        reason = "It has too few items" if first["type"] == "missing" else first["msg"]
        raise InputError(f"{model}: {parameter.name}={value!r} is not valid. {reason}.") from None
