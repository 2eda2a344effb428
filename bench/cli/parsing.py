"""Makes typer stricter about repeated options and stray words, and its help plainer."""

import re
from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperGroup

from bench.core.errors import InputError


class _WithoutPythonTypes:
    """In the help, `<bool>` beside a switch suggests a value, and `<str>` says nothing."""

    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        for parameter in self.get_params(ctx):
            if re.fullmatch(r"<[^|]*>", parameter.display_type_rich(ctx) or ""):  # not choices
                parameter.display_type_rich = lambda ctx: None
        super().format_help(ctx, formatter)  # type: ignore[misc]


class MainCommand(_WithoutPythonTypes, TyperGroup):
    pass


class Subcommand(_WithoutPythonTypes, TyperCommand):
    allow_extra_args = True  # so that `parse_args` can refuse them with advice

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        extra = super().parse_args(ctx, args)
        for option, times in Counter(given).items():
            if times > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} is given {times} times, but takes one value.")
        if extra:
            raise stray_word_error(extra[0])
        return extra


def stray_word_error(word: str) -> InputError:
    return InputError(
        f"{word!r} belongs to no option. Join a list with commas, and quote a value with spaces."
    )
