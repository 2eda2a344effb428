"""Reads columns of numbers. The decimal mark is decided for the whole file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import bench
from bench_files.cells import Cells, Column, Mask, counted, filled, is_text, listing, matches

_NULL = (
    r"(?i)\.+|[-\x{2013}\x{2014}?]+|#?n[./]?[adv]\.?( n/a)?|nan|nat|<na>|null|none|nil|missing"
    r"|#(value|div/0|num|ref)!"
)
_GAP = r"[\pZ'\x{2019}]"
_DECORATION = rf"{_GAP}|[\p{{Sc}}%円元원]|^(US|R|C|A|HK)\$|^[A-Z]{{3}}\pZ|\pZ([A-Z]{{3}}|zł|kr)$"
_SPLIT_DIGITS = rf".*\d{_GAP}+(\d\d?|\d{{4,}})(\D.*)?"  # "12 5" is not 125
_EXPONENTS = {"[Kk]": "e3", "万": "e4", "M": "e6", "[亿億]": "e8", "B": "e9"}
_OTHER_MARK = {".": ",", ",": "."}
_LETTER_CODE = r"\.?[A-Z]"  # CRSP and SAS say with a letter why a value is missing
_SAMPLE = 1_000


@dataclass(frozen=True)
class Numbers:
    values: dict[int, bench.Floats]  # by the column's position
    mark: str | None  # None if no column was text
    notes: list[str]


def holds_numbers(column: Column, share: float = 0.5) -> bool:
    """Whether more than `share` of the filled cells are numbers."""
    if not is_text(column):
        return not pa.types.is_temporal(column.type)
    sample = _sample(column.drop_null())
    if _plain(sample) is not None:
        return len(sample) > 0
    sample = _stripped(sample).drop_null()
    return len(sample) > 0 and bool((_fits(sample, ".") | _fits(sample, ",")).mean() > share)


def has_number(column: Column) -> Mask:
    """A loose test: digits with at most a few other characters around them."""
    if not is_text(column) or _plain(column) is not None:
        return filled(column)
    return matches(column, r"\D{0,5}\d[\d\PL]*([eE][-+]?\d+)?\D{0,4}")


def read_numbers(
    cells: Cells, places: Sequence[int], strict: Collection[int], decimal: str | None
) -> Numbers:
    """A cell that is not a number is an error in a `strict` column, and missing in any other."""
    texts = [place for place in places if is_text(cells.columns[place])]
    mark = decimal or _decimal_mark(cells, texts, strict)
    values, misread = {}, {}
    for place in places:
        column = cells.columns[place]
        numbers = _plain(column) if mark == "." or not is_text(column) else None
        if numbers is None:
            stripped = _stripped(column)
            fits = _fits(stripped, mark)
            if (misfits := filled(stripped) & ~fits).any():
                if place in strict and (faults := misfits & ~matches(stripped, _LETTER_CODE)).any():
                    raise _not_a_number(cells, place, int(faults.argmax()), mark)
                misread[cells.headers[place]] = misfits.sum()
            numbers = _converted(pc.if_else(fits, stripped, None), mark)
        values[place] = numbers.to_numpy()
    note = f"Treated {counted(sum(misread.values()), 'unreadable cell')} of {listing(misread)}"
    return Numbers(values, mark if texts else None, [f"{note} as missing."] if misread else [])


def _not_a_number(cells: Cells, place: int, row: int, mark: str) -> bench.InputError:
    remedy = ". Correct it, or leave the cell empty."
    if _fits(_stripped(cells.columns[place][row : row + 1]), _OTHER_MARK[mark]).all():
        remedy = f" with {mark!r} as the decimal mark. Correct it, or see --decimal."
    return bench.InputError(f"{_cell(cells, place, row)}, which is not a number{remedy}")


def _cell(cells: Cells, place: int, row: int) -> str:
    name = f"{cells.tickers[place] if cells.tickers else ''} {cells.headers[place]}".strip()
    return f"{cells.where(row)} has {cells.columns[place][row].as_py()[:60]!r} as its {name}"


def _sample(column: Column) -> Column:
    """Evenly spaced rows of the column."""
    step = len(column) // _SAMPLE
    return column.take(np.arange(0, len(column), step)) if step > 1 else column


def _plain(column: Column) -> Column | None:
    """The fast path: the numbers if all are plain, such as `1234.5`, and otherwise None."""
    try:
        column[:100].cast(pa.float64(), safe=False)  # a failure takes as long as the column is
        return column.cast(pa.float64(), safe=False)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None


def _stripped(column: Column) -> Column:
    """The cells without currency signs, spaces and percent signs, and with null if missing."""
    texts = pc.if_else(matches(column, _NULL), None, column)
    if not matches(texts, r".*([^-+.,\d]|-$).*").any():
        return texts
    stripped = pc.replace_substring_regex(texts, _DECORATION, "")
    stripped = pc.replace_substring(stripped, "\u2212", "-")
    stripped = pc.replace_substring_regex(stripped, r"^\((.*)\)$|^(\d.*)-$", r"-\1\2")
    stripped = pc.if_else(matches(stripped, "-?"), None, stripped)  # an accountant's "$ -"
    return pc.if_else(matches(texts, _SPLIT_DIGITS), texts, stripped)


def _fits(texts: Column, mark: str) -> Mask:
    """Which cells are numbers with this decimal mark. Indian digit groups (1,00,000) count too."""
    point, group = f"[{mark}]", f"[{_OTHER_MARK[mark]}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}"
    suffix = "|".join([r"[eE][-+]?\d+", *_EXPONENTS])
    return matches(texts, rf"[-+]?(({whole})({point}\d*)?|{point}\d+)({suffix})?")


def _decimal_mark(cells: Cells, places: list[int], strict: Collection[int]) -> str:
    """The decimal mark of the first column that is unambiguous, trying `strict` columns first."""
    for place in sorted(places, key=lambda place: place not in strict):
        for column in (_sample(cells.columns[place]), cells.columns[place]):
            stripped = _stripped(column)
            by_point, by_comma = _fits(stripped, "."), _fits(stripped, ",")
            points, commas = (by_point & ~by_comma).sum(), (by_comma & ~by_point).sum()
            if points or commas:
                return "." if points >= commas else ","
    for place in (place for place in places if place in strict):
        stripped = _stripped(cells.columns[place])
        marked = matches(stripped, ".*[.,].*") & _fits(stripped, ".")
        # In a comma-separated file, a point before three digits in every row is a decimal point.
        is_plain = cells.separator in (",", None) and matches(stripped.drop_null(), r".*\..*").all()
        if marked.any() and not is_plain:
            raise bench.InputError(
                f"{_cell(cells, place, int(marked.argmax()))}, and no cell shows whether that "
                "mark is for decimals or thousands. Give --decimal . or --decimal ,"
            )
    return "."


def _converted(texts: Column, mark: str) -> Column:
    digits = pc.replace_substring(pc.replace_substring(texts, _OTHER_MARK[mark], ""), mark, ".")
    if (numbers := _plain(digits)) is not None:
        return numbers
    for suffix, exponent in _EXPONENTS.items():
        digits = pc.replace_substring_regex(digits, suffix, exponent)
    return digits.cast(pa.float64())
