"""How every command reads its arguments, where typer alone would drop one or say too little."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperGroup

from bench.core.errors import InputError


def _hide_python_types(parameters: list[Any], ctx: Any) -> None:
    """`<bool>` beside a switch reads as if it took a value, and `<str>` says nothing."""
    for parameter in parameters:
        if parameter.display_type_rich(ctx) in ("<bool>", "<str>", "<path>"):
            parameter.display_type_rich = lambda ctx: None


class Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_python_types(self.get_params(ctx), ctx)
        super().format_help(ctx, formatter)


class Command(TyperCommand):
    allow_extra_args = True  # to be refused below, with advice

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_python_types(self.get_params(ctx), ctx)
        super().format_help(ctx, formatter)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        extra = super().parse_args(ctx, args)
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} is given {times} times, and takes one value.")
        if extra:
            raise stray(extra[0])
        return extra


def stray(word: str) -> InputError:
    return InputError(
        f"{word!r} belongs to no option. Join a list with commas, and quote a value with spaces."
    )
