"""Reads model calls such as `residual(arima(order=(5,1,0)), lstm)`. Nothing is evaluated."""

import ast
from typing import Any, get_args

from bench.core.errors import InputError
from bench.core.specs.models import ModelSpec, Preset
from bench.registry.member import Member, Pool
from bench.registry.parameters import bind
from bench.registry.plugins import Catalogue

MAX_CHARACTERS = 100_000
MAX_DEPTH = 20


def split_calls(text: str) -> list[str]:
    """The calls of a comma-separated list, each as it was typed."""
    source = f"[{' '.join(line.strip() for line in text.splitlines())}]"
    parsed = _parse(source, shown=text)
    if not isinstance(parsed, ast.List):
        raise _unreadable(text)
    return [ast.get_source_segment(source, node) or "" for node in parsed.elts]


def read_call(text: str, models: Catalogue[ModelSpec]) -> Member:
    """One call, with presets expanded and the arguments checked where that needs no import."""
    return _member(_parse(text, shown=text), models, depth=0)


def _parse(source: str, shown: str) -> ast.expr:
    if len(source) > MAX_CHARACTERS:
        raise InputError(f"The list of models is longer than {MAX_CHARACTERS:,} characters.")
    try:
        return ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise _unreadable(shown) from None


def _unreadable(text: str) -> InputError:
    if text.endswith(".py") or text.startswith(("./", "/")):
        return InputError(
            f"{text[:200]!r} is a path, but models are selected by name. Load a file with "
            "--plugin FILE or install a package with pip, and see `bench list models`."
        )
    return InputError(
        f"Cannot read {text[:200]!r} as models. Separate names or calls with commas, "
        "as in 'drift, arima(order=(5,1,0)), residual(sarima, lstm)'."
    )


def _member(
    node: ast.expr, models: Catalogue[ModelSpec], depth: int, is_argument: bool = False
) -> Member:
    if depth > MAX_DEPTH:
        raise InputError(
            f"Models are nested over {MAX_DEPTH} levels deep. A preset may call itself."
        )
    call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
    if not isinstance(call.func, ast.Name) or any(word.arg is None for word in call.keywords):
        raise _unreadable(ast.unparse(node))
    spec = models[call.func.id]
    args = tuple(_value(arg, models, depth) for arg in call.args)
    kwargs = {str(word.arg): _value(word.value, models, depth) for word in call.keywords}
    if len(kwargs) < len(call.keywords):
        raise InputError(f"{ast.unparse(node)} gives a parameter twice.")
    if isinstance(spec.factory, Preset):
        if args:
            raise InputError(f"{spec.name} means {spec.factory.call}. Give its arguments by name.")
        preset = _member(_parse(spec.factory.call, spec.factory.call), models, depth + 1)
        spec, args, kwargs = preset.spec, preset.args, preset.kwargs | kwargs
        if "pool" not in kwargs and preset.pool != Member(spec).pool:
            kwargs["pool"] = preset.pool
    pool = _pool(spec, kwargs, is_argument)
    if callable(spec.factory):
        bound = bind(spec.name, spec.factory, args, kwargs)
        if check := getattr(spec.factory, "check_call", None):
            check(*bound.args, **bound.kwargs)
    return Member(spec, args, kwargs, pool)


def _pool(spec: ModelSpec, kwargs: dict[str, Any], is_argument: bool) -> Pool | None:
    """Removes `pool` from the arguments and returns it, because bench itself does the pooling."""
    if "pool" not in kwargs or not Member(spec).can_pool:
        return None
    pool = kwargs.pop("pool")
    if pool not in get_args(Pool):
        raise InputError(f"{spec.name}: pool must be 'series', 'group' or 'all', not {pool!r}.")
    if is_argument and pool != "series":
        raise InputError(f"{spec.name} cannot be pooled inside another model. Leave out `pool`.")
    return pool


def _value(node: ast.expr, models: Catalogue[ModelSpec], depth: int) -> Any:
    if isinstance(node, ast.Name | ast.Call):
        return _member(node, models, depth + 1, is_argument=True)
    if isinstance(node, ast.List | ast.Tuple):
        items = [_value(item, models, depth) for item in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        raise InputError(
            f"The argument {ast.unparse(node)} is neither a plain value nor a model."
        ) from None
