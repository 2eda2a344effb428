"""Turns a column of values into text."""

import math
import re
import statistics
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from bench.core.wording import printable
from bench.reports.parts import Column, Link

UNDEFINED = "n/a"


def column(title: str, values: Iterable[Any], style: str | None = None) -> Column:
    """`None` is blank and NaN undefined. `style` is a format such as `.1%`."""
    items = list(values)
    numbers = [item for item in items if isinstance(item, Real) and not isinstance(item, bool)]
    style = style or _style(numbers)
    cells = tuple(_cell(item, style) for item in items)
    return Column(printable(title), cells, numeric=bool(numbers))


def _style(numbers: list[Any]) -> str:
    """One count of decimals for the column: about five digits for its typical value."""
    if all(isinstance(number, Integral) for number in numbers):
        return ","
    sizes = [abs(number) for number in numbers if 0 < abs(number) < math.inf]
    magnitude = math.floor(math.log10(statistics.median(sizes or [1])))
    decimals = 4 if -2 <= magnitude <= 0 else max(0, 3 - magnitude)
    return ".3e" if decimals > 8 else f",.{decimals}f"


def _cell(value: Any, style: str) -> str | Link:
    if isinstance(value, Link):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return "" if value is None else printable(str(value))
    if math.isnan(value):
        return UNDEFINED
    text = format(value, ".3e" if abs(float(value)) >= 1e9 else style)
    return text[1:] if re.fullmatch(r"-[0.]+%?", text) else text
