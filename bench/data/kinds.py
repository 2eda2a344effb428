"""Tells prices from other series. Volatility indices and yields have a close too."""

import re

import numpy as np

from bench.core.columns import DEFAULT_TARGETS, PRICE_COLUMNS
from bench.core.contract import Floats, Kind
from bench.data.long_table import LongTable

# Words in a name, such as that of the file. A symbol's caret has become an underscore.
_NO_PRICE = re.compile(
    r"""(?<![a-z0-9])(
    v?vix(cls|\d+[dmy])?|indiavix|vx[ndo](cls)?|(ovx|gvz)(cls)?|vstoxx|v2tx|vdax|volatility_index
    |(?<=^_)(move|skew)|(move|skew)_index
    |tnx|tyx|fvx|irx|(dgs|dtb|dfii)\d+(mo|wk)?|t\d+y(2y|3m|ie|ff)|dff|fedfunds|effr|sofr|sonia|estr
    |(eur|l|sh|t|h)ibor(\d+[mw])?|usgg\d+(yr|m)|(us|de|gb|uk|jp|fr|it)\d\d?y(t|r)?
    |(?<!high_)yields?|(interest|policy|funds)_rates?|unrate|cpiaucsl
    )(?![a-z0-9])""",
    re.VERBOSE,
)
# FRED's codes, which head the one column of its files, and CRSP's name for a price.
_PRICE_CODE = re.compile(
    r"[da]?ex(us..|..us)|dtwex\w+|sp500|djia|nasdaq(com|100)|nikkei225|[dwma]coil(wtico|brenteu)"
    r"|[dwm]hhngsp|cb(btc|eth|ltc|bch)usd|prc"
)
_GENERIC = (*DEFAULT_TARGETS, *PRICE_COLUMNS)
_WILDEST_USUAL_MOVE = 0.15  # in log points a day
_MOST_LAGS = 60
_FIRST_ROWS = 50  # of a series; later ones may lie in a test period


def kinds_by_name(table: LongTable, target: str) -> list[Kind | None]:
    """One for each series. `None` where the names say nothing, which leaves it to the data."""
    return [_kind(table, target, code) for code in range(len(table.names))]


def kind_of(values: Floats) -> Kind:
    """Stationary if the mean beats the last value, which is so below an autocorrelation of 1/2."""
    if len(values) < 50:  # a short walk can look like noise
        return "level"
    return "stationary" if values.var() < np.mean(np.diff(values) ** 2) else "level"


def is_like_a_random_walk(y: Floats) -> bool:
    """Whether it is positive, and its past returns tell next to nothing of later ones."""
    if len(y) < _FIRST_ROWS or y.min() <= 0 or not np.ptp(returns := np.diff(np.log(y))):
        return False
    returns -= returns.mean()
    lags = range(1, min(len(y) // 5, _MOST_LAGS) + 1)
    correlations = np.array([returns[lag:] @ returns[:-lag] for lag in lags]) / (returns @ returns)
    return bool(np.abs(correlations).max() < max(0.2, 3.5 / np.sqrt(len(y))))


def _kind(table: LongTable, target: str, code: int) -> Kind | None:
    subject, rows = _subject(table.names[code], target), table.rows_of(code)
    if target in _GENERIC and target != "y":
        if target == "price" and _is_too_wild_for_a_price(table, table.columns[target][rows]):
            return None
        return "level" if _only_looks_like_a_price(table, subject, rows) else "price"
    is_price = _PRICE_CODE.fullmatch(subject)
    if not is_price and not _NO_PRICE.fullmatch(subject):
        return None
    if not (table.columns[target][rows][:_FIRST_ROWS] > 0).all():
        return None  # returns may go by the name of their price
    return "price" if is_price else "level"


def _is_too_wild_for_a_price(table: LongTable, values: Floats) -> bool:
    """A table of daily variances under tickers looks like one of prices in all else."""
    first = values[:_FIRST_ROWS]
    if table.frequency.gap_days > 1 or len(first) < _FIRST_ROWS or first.min() <= 0:
        return False
    return bool(np.median(np.abs(np.diff(np.log(first)))) > _WILDEST_USUAL_MOVE)


def _subject(name: str, target: str) -> str:
    """What names the thing measured: the column, or else the series."""
    return re.sub(r"[\W_]+", "_", name.lower()) if target in _GENERIC else target


def _only_looks_like_a_price(table: LongTable, subject: str, rows: slice) -> bool:
    word = _NO_PRICE.search(subject)
    if not word or word[0] in table.columns:  # it speaks of another column, as in spx_and_vix.csv
        return False
    volume = table.columns.get("volume")
    # What has a volume is traded, whatever its name, unless a caret marks it as an index.
    return volume is None or subject[0] == "_" or not (volume[rows][:_FIRST_ROWS] > 0).any()
