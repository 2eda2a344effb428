"""Checks for a model that wraps any class of a library, as in `darts("NBEATSModel")`."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import wraps
from typing import Annotated, Any, Self, TypeVar

from bench.core.errors import InputError, suggestion
from bench.registry.parameters import Positive
from bench.toolkit.nets import NetLearner, Window

Factory = TypeVar("Factory", bound=Callable[..., Any])

_DROPOUT_NAMES = ("dropout", "encoder_dropout", "lstm_dropout", "dropout_prob_theta")


def check_class(
    library: str, name: str, known: Collection[str], refused: Collection[str] = ()
) -> None:
    """Raises an InputError for an unknown class, and lists the usable ones."""
    if name not in known:
        usable = {_stem(other): other for other in sorted(known) if other not in refused}
        nearest = get_close_matches(_stem(name), usable, n=1)
        hint = f" Did you mean {usable[nearest[0]]!r}?" if nearest else ""
        listed = ", ".join(usable.values())
        raise InputError(f"{library} has no model {name!r}.{hint} It has: {listed}.")


def _stem(name: str) -> str:
    return name.lower().removesuffix("model")


def check_arguments(
    library_class: type,
    given: Iterable[str],
    *,
    fixed: Collection[str] = (),
    also: Iterable[str] = (),
    our_names: Mapping[str, str] | None = None,
) -> list[str]:
    """Refuses arguments that a library would ignore in `**kwargs`, and returns the allowed ones.

    The wrapper sets the `fixed` ones itself. `our_names` maps the library's names to the wrapper's.
    """
    name, our_names = library_class.__name__, our_names or {}
    parameters = inspect.signature(library_class.__init__).parameters  # type: ignore[misc]
    named = [key for key, one in parameters.items() if one.kind is not one.VAR_KEYWORD][1:]
    free = [key for key in dict.fromkeys([*named, *also]) if key not in {*fixed, *our_names}]
    for key in given:
        if key in our_names:
            raise InputError(f"{name}: give `{our_names[key]}` in place of `{key}`.")
        if key not in free:
            problem = f"{key!r} cannot be set" if key in fixed else f"it has no {key!r}"
            raise InputError(
                f"{name}: {problem}.{suggestion(key, free)} "
                f"Its own arguments: {', '.join(free) or 'none'}."
            )
    return free


@dataclass(kw_only=True)
class NamedNet(NetLearner):
    """A net of any class. The library's default sizes need a smaller learning rate than ours."""

    window: Window = 30
    learning_rate: Annotated[Positive, "Adam's step size."] = 0.001
    library_class: Any = field(init=False, default=None)
    arguments: dict[str, Any] = field(init=False, default_factory=dict)

    @classmethod
    def factory(cls, refusal: Callable[[str], str | None]) -> Callable[[Factory], Factory]:
        """Decorates `function(name, **arguments)`, which gains the nets' parameters.

        `refusal` returns the reason not to run a class, if any. It runs when the call is parsed.
        """

        def decorate(function: Any) -> Any:
            def check_call(name: str, **_: Any) -> None:
                if reason := refusal(name):
                    raise InputError(f"{function.__name__}({name!r}) is refused: {reason}.")

            @wraps(function)
            def checked(name: str, **arguments: Any) -> Any:
                check_call(name)
                return function(name, **arguments)

            name, arguments = inspect.signature(function).parameters.values()
            shared = inspect.signature(cls).parameters.values()
            signature = inspect.Signature([name, *shared, arguments])
            vars(checked).update(check_call=check_call, __signature__=signature)
            return checked

        return decorate

    @classmethod
    def of(cls, library_class: type, given: Mapping[str, Any], **rules: Any) -> Self:
        """Splits `given` between the net and the class. `rules` go to `check_arguments`."""
        ours = inspect.signature(cls).parameters
        net = cls(**{key: value for key, value in given.items() if key in ours})
        theirs = {key: value for key, value in given.items() if key not in ours}
        free = check_arguments(library_class, theirs, **rules)
        if dropout := next((key for key in _DROPOUT_NAMES if key in free), None):
            theirs.setdefault(dropout, net.dropout)
        elif net.dropout:
            raise InputError(f"{library_class.__name__} has no dropout.")
        net.library_class, net.arguments = library_class, theirs
        return net
