"""Formats a table's values as text, in the same way for every renderer."""

import math
import re
import statistics
from numbers import Integral, Real
from typing import Any

from bench.core.wording import printable
from bench.reports.parts import Column, Interval, Link, Marked


def formatted(column: Column) -> list[str | Link]:
    """The column's cells as plain text, which the renderer still has to escape."""
    spec = column.format or _default_format(numbers_in(column))
    return [_cell(value, spec) for value in column.values]


def numbers_in(column: Column) -> list[Any]:
    """Every number in the column, including those of intervals and marked cells."""
    cells = (vars(v).values() if isinstance(v, Interval | Marked) else [v] for v in column.values)
    return [value for cell in cells for value in cell if _is_number(value)]


def aligns_right(column: Column) -> bool:
    return any(map(_is_number, column.values))


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _default_format(numbers: list[Any]) -> str:
    """The same decimals for the whole column, which show its median to about five digits."""
    if all(isinstance(number, Integral) for number in numbers):
        return ","
    sizes = [abs(number) for number in numbers if 0 < abs(number) < math.inf]
    magnitude = math.floor(math.log10(statistics.median(sizes or [1])))
    decimals = 4 if -2 <= magnitude <= 0 else max(0, 3 - magnitude)
    return ".3e" if decimals > 8 else f",.{decimals}f"


def _cell(value: Any, spec: str) -> str | Link:
    match value:
        case None:
            return ""
        case Link():
            return value
        case Interval(low, high):
            is_undefined = math.isnan(low) or math.isnan(high)
            return "" if is_undefined else f"{_cell(low, spec)} to {_cell(high, spec)}"
        case Marked(number, mark):
            return f"{_cell(number, spec)} {printable(mark)}".strip()
        case bool():
            return "yes" if value else "no"
        case Real() if math.isnan(value):
            return "n/a"
        case Real():
            text = format(value, ".3e" if abs(float(value)) >= 1e9 else spec)
            return text[1:] if re.fullmatch(r"-[0.]+%?", text) else text  # no negative zero
    return printable(str(value))
