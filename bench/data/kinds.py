"""Tells prices from other series. Volatility indices and yields have a close too."""

import re

from bench.contract import Kind
from bench.data.columns import DEFAULT_TARGETS, PRICE_COLUMNS
from bench.data.table import Table

# Words in a name, such as that of the file. A symbol's caret has become an underscore.
_NO_PRICE = re.compile(
    r"(?<![a-z0-9])(v?vix(cls|\d+[dmy])?|indiavix|vx[ndo](cls)?|(ovx|gvz)(cls)?|vstoxx|v2tx|vdax"
    r"|(?<=^_)(move|skew)|tnx|tyx|fvx|irx|dgs\d+(mo)?|(?<!high_)yields?|volatility_index)(?![a-z0-9])"
)
# FRED's codes, which head the one column of its files.
_PRICE_CODE = re.compile(
    r"dex(us..|..us)|dtwex\w+|sp500|djia|nasdaq(com|100)|nikkei225|dcoil(wtico|brenteu)|dhhngsp"
    r"|cb(btc|eth|ltc|bch)usd"
)
_AVERAGE_CODE = re.compile(r"a?ex(us..|..us)|[wma]coil(wtico|brenteu)|[wm]hhngsp")
_GENERIC = (*DEFAULT_TARGETS, *PRICE_COLUMNS)


def kind_by_name(table: Table, target: str) -> Kind | None:
    """`None` where the names say nothing, which leaves it to the training data."""
    subjects = _subjects(table, target)
    if target in _GENERIC and target != "y":
        return "level" if _only_looks_like_a_price(table, subjects) else "price"
    if all(map(_NO_PRICE.fullmatch, subjects)) and _starts_positive(table, target):
        return "level"
    is_coded = all(_PRICE_CODE.fullmatch(s) or _AVERAGE_CODE.fullmatch(s) for s in subjects)
    return "price" if is_coded and _starts_positive(table, target) else None


def is_average(table: Table, target: str) -> bool:
    """Whether the publisher has averaged the price over each period."""
    return any(_AVERAGE_CODE.fullmatch(subject) for subject in _subjects(table, target))


def _subjects(table: Table, target: str) -> list[str]:
    """What names the thing measured: the column, or else the series."""
    if target not in _GENERIC:
        return [target]
    return [re.sub(r"[\W_]+", "_", name.lower()) for name in table.names]


def _only_looks_like_a_price(table: Table, subjects: list[str]) -> bool:
    volume = table.columns.get("volume")
    if volume is not None and (volume[:50] > 0).any():  # it is traded, whatever its name
        return False
    # A word may speak of another column, as in sp500_and_vix.csv.
    return all(word and word[0] not in table.columns for word in map(_NO_PRICE.search, subjects))


def _starts_positive(table: Table, target: str) -> bool:
    """Returns, which may go by the name of their price, do not."""
    return bool((table.columns[target][:50] > 0).all())
