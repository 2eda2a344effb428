"""Reads columns of numbers. The decimal mark is decided for the whole file."""

import pandas as pd
import pyarrow as pa

import bench
from bench_files.cells import TEXT, Cells

_NULLS = [
    "",
    ".",
    "-",
    "--",
    "\u2013",
    "\u2014",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "null",
    "none",
    "nd",
]
_PLAIN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_DECORATION = r"[\pZ'\x{2019}\p{Sc}%]|^(US|R|C|A|HK)\$|^[A-Z]{3}\pZ|\pZ[A-Z]{3}$"
_EXPONENTS = {"K": "e3", "M": "e6", "B": "e9"}
_OTHER_MARK = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    """Thousands come in threes, or in India in twos before the last three."""
    point, group = f"[{mark}]", f"[{_OTHER_MARK[mark]}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}"
    return rf"[-+]?(({whole})({point}\d*)?|{point}\d+)([eE][-+]?\d+|[KMB])?"


def holds_numbers(column: pd.Series) -> bool:
    if column.dtype != TEXT:
        return bool(pd.api.types.is_numeric_dtype(column))
    sample = _bare(column[column != ""].head(200))[0].dropna()
    return len(sample) > 0 and bool((_fits(sample, ".") | _fits(sample, ",")).mean() > 0.5)


def read_numbers(
    frame: pd.DataFrame, strict: set[str], decimal: str | None, cells: Cells
) -> pd.DataFrame:
    """A cell that is no number stops a `strict` column, and is missing in any other."""
    texts = {name: _bare(column) for name, column in frame.items() if column.dtype == TEXT}
    mark = decimal or _decimal_mark(
        {name: bare for name, (bare, _) in texts.items()}, strict, cells
    )
    numbers = {}
    for name, column in frame.items():
        if name not in texts:
            numbers[name] = pd.to_numeric(column).astype("float64")
            continue
        bare, is_plain = texts[name]
        if mark != "." or not is_plain:
            fits = _fits(bare, mark)
            if name in strict and (misfits := bare.notna() & ~fits).any():
                place = misfits.idxmax()
                raise bench.InputError(
                    f"{cells.unit} {place:,} has {column[place][:60]!r} as its {name}, which is no "
                    f"number with {mark!r} as the decimal mark. Mend it, or see --decimal."
                )
            bare = _made_plain(bare.where(fits), mark)
        numbers[name] = pa.array(bare).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return pd.DataFrame(numbers, index=frame.index)


def _bare(column: pd.Series) -> tuple[pd.Series, bool]:
    """The cells without currency signs, spaces and percent signs, and with NA for a gap.

    Also whether all were plain numbers or gaps already, which spares a large file further passes.
    """
    odd = ~column.str.fullmatch(_PLAIN)
    texts = column[odd].mask(column[odd].str.lower().isin(_NULLS))
    is_plain = bool(texts.isna().all())
    texts = texts.str.replace(_DECORATION, "", regex=True).str.replace("\u2212", "-")
    texts = texts.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    return column.mask(odd, texts) if odd.any() else column, is_plain


def _fits(texts: pd.Series, mark: str) -> pd.Series:
    return texts.str.fullmatch(_pattern(mark)).fillna(False).astype(bool)


def _decimal_mark(texts: dict[str, pd.Series], strict: set[str], cells: Cells) -> str:
    """The mark that some cell proves, looking first at the columns that matter."""
    for name in sorted(texts, key=lambda name: name not in strict):
        by_point, by_comma = _fits(texts[name], "."), _fits(texts[name], ",")
        points, commas = (by_point & ~by_comma).sum(), (by_comma & ~by_point).sum()
        if points or commas:
            return "." if points >= commas else ","
    for name in strict.intersection(texts):
        column = texts[name].dropna()
        marked = column.str.contains("[.,]")
        # Three decimals in every row of a comma-separated file are just that.
        is_plain = cells.separator in (",", None) and column.str.contains(".", regex=False).all()
        if marked.any() and not is_plain:
            place = marked.idxmax()
            raise bench.InputError(
                f"{cells.unit} {place:,} has {column[place]!r} as its {name}, and no cell shows "
                "whether that mark is for decimals or thousands. Give --decimal . or --decimal ,"
            )
    return "."


def _made_plain(texts: pd.Series, mark: str) -> pd.Series:
    digits = texts.str.replace(_OTHER_MARK[mark], "", regex=False).str.replace(
        mark, ".", regex=False
    )
    for suffix, exponent in _EXPONENTS.items():
        digits = digits.str.replace(suffix, exponent, regex=False)
    return digits
