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

NO_DEFAULT = inspect.Parameter.empty


@dataclass(frozen=True)
class Parameter:
    name: str  # with the stars of `*members` or `**space`
    default: Any
    doc: str  # the text in its `Annotated` type

    @property
    def is_required(self) -> bool:
        return self.default is NO_DEFAULT and not self.name.startswith("*")


def describe(factory: object) -> list[Parameter]:
    """The parameters of a callable. A `Preset` or a `"module:Class"` shows none."""
    described = []
    for parameter in _signature(factory).parameters.values() if callable(factory) else ():
        notes = getattr(parameter.annotation, "__metadata__", ())
        doc = " ".join(note for note in notes if isinstance(note, str))
        name = str(inspect.Parameter(parameter.name, parameter.kind))
        described.append(Parameter(name, parameter.default, doc))
    return described


def bind(
    model: str, factory: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> inspect.BoundArguments:
    """Checks the arguments against the signature and its types, without calling the factory."""
    signature = _signature(factory)
    known = signature.parameters
    takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in known.values())
    for name in kwargs:
        if name not in known and not takes_any_keyword:
            raise InputError(
                f"{model} has no parameter {name!r}.{suggestion(name, known)} "
                f"It takes: {', '.join(known) or 'nothing'}."
            )
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        usage = ", ".join(str(p.replace(annotation=p.empty)) for p in known.values())
        raise InputError(f"{model}: {error}. Write it as {model}({usage}).") from None
    for name, value in bound.arguments.items():
        bound.arguments[name] = _validated(model, known[name], value)
    return bound


def _signature(factory: Callable[..., Any]) -> inspect.Signature:
    """The signature is cached, because every block builds a new model."""
    read = _read_signature if isinstance(factory, Hashable) else _read_signature.__wrapped__
    return read(factory)


@lru_cache(maxsize=256)
def _read_signature(factory: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(factory, eval_str=True)
    except Exception:  # such as a type that is imported only for type checkers
        return inspect.signature(factory)


def _validated(model: str, parameter: inspect.Parameter, value: Any) -> Any:
    is_untyped = parameter.annotation is parameter.empty or isinstance(parameter.annotation, str)
    is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    if is_untyped or is_variadic or value is parameter.default:
        return value
    from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

    config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)
    try:
        # pydantic refuses a config for a type that has its own, unless the type is in a tuple.
        adapter: TypeAdapter[Any] = TypeAdapter(tuple[parameter.annotation], config=config)  # type: ignore[name-defined]
    except PydanticUserError:  # a type that pydantic cannot check
        return value
    try:
        return adapter.validate_python((value,))[0]
    except ValidationError as error:
        first = error.errors()[0]
        reason = "It has too few items" if first["type"] == "missing" else first["msg"]
        raise InputError(f"{model}: {parameter.name}={value!r} is not valid. {reason}.") from None
