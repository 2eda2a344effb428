"""What the target is: a price, a level or stationary, and whether it is an average."""

import re

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS, PRICE_COLUMNS
from bench.core.contract import Averaged, Floats, Kind
from bench.core.settings.data import DataSettings
from bench.data.dataset import LongTable

# Words in the name of a series or file that show it is no price. A caret is written as _ here.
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
# FRED's codes for prices, which are the column headers in its files, and CRSP's name for a price.
_PRICE_CODE = re.compile(
    r"[da]?ex(us..|..us)|dtwex\w+|sp500|djia|nasdaq(com|100)|nikkei225|[dwma]coil(wtico|brenteu)"
    r"|[dwm]hhngsp|cb(btc|eth|ltc|bch)usd|prc"
)
_GENERIC = (*DEFAULT_TARGETS, *PRICE_COLUMNS)
_WILDEST_MOVE = 0.15  # for a price's median daily move, in log points
_MOST_LAGS = 60
_FIRST_ROWS = 50  # only these are looked at, as later ones may lie in a test period


def series_kinds(table: LongTable, target: str, stated: Kind | None) -> list[Kind | None]:
    """Each series' kind, by its names. Unless they tell every kind, it is left to the data."""
    if stated or "shares" in table.marks:  # only a price moves with a split
        return [stated or "price"] * len(table.names)
    kinds = [_kind(table, target, *each) for each in zip(table.names, table.rows, strict=True)]
    return [None] * len(kinds) if None in kinds else kinds


def kind_of(values: Floats) -> Kind:
    """Stationary if the mean predicts better than the last value: an autocorrelation below 1/2."""
    # A short walk can look like noise, but seldom keeps changing its sign as returns do.
    is_like_returns = len(values) >= 12 and np.mean(values[1:] * values[:-1] < 0) >= 0.25
    if len(values) < 50 and not is_like_returns:
        return "level"
    return "stationary" if values.var() < np.mean(np.diff(values) ** 2) else "level"


def is_like_a_random_walk(y: Floats) -> bool:
    """Whether it is positive, and its past returns hardly predict later ones."""
    if len(y) < _FIRST_ROWS or y.min() <= 0 or not np.ptp(returns := np.diff(np.log(y))):
        return False
    returns -= returns.mean()
    lags = range(1, min(len(y) // 5, _MOST_LAGS) + 1)
    correlations = np.array([returns[lag:] @ returns[:-lag] for lag in lags]) / (returns @ returns)
    return bool(np.abs(correlations).max() < max(0.2, 3.5 / np.sqrt(len(y))))


def _kind(table: LongTable, target: str, name: str, rows: slice) -> Kind | None:
    # What is measured is named by the column or, if that is only "close" or the like, the series.
    subject = re.sub(r"[\W_]+", "_", name.lower()) if target in _GENERIC else target
    first = table.columns[target][rows][:_FIRST_ROWS]
    if target == "y" or target not in _GENERIC:
        if first.min() <= 0:  # returns may go by the name of their price
            return None
        is_level = _NO_PRICE.fullmatch(subject)
        return "price" if _PRICE_CODE.fullmatch(subject) else "level" if is_level else None
    # A table of daily variances under tickers differs from one of prices only by its wild moves.
    is_daily = target == "price" and table.frequency.gap_days <= 1 and len(first) == _FIRST_ROWS
    if is_daily and first.min() > 0 and np.median(abs(np.diff(np.log(first)))) > _WILDEST_MOVE:
        return None
    word = _NO_PRICE.search(subject)
    if not word or word[0] in table.columns:  # it names another column, as in spx_and_vix.csv
        return "price"
    # Whatever has a volume is traded, unless a caret marks it as an index.
    has_volume = "volume" in table.columns and any(table.columns["volume"][rows][:_FIRST_ROWS] > 0)
    return "price" if has_volume and subject[0] != "_" else "level"


def is_averaged(table: LongTable, settings: DataSettings, is_revised: bool) -> Averaged:
    """Averages make a random walk look predictable. `table` is the data before resampling."""
    if settings.aggregate in ("mean", "sum"):
        return "yes" if settings.aggregate == "mean" else "maybe"
    if table.frequency.gap_days < 6 or (settings.aggregate == "last" and not settings.resample):
        return "no"
    if is_revised:
        return "yes"
    close = next((c for c in ("close", "price", "last") if c in table.columns), None)
    if close is None or "open" not in table.columns:
        return "maybe"
    # A real bar moves from its open to its close, which an average of daily bars hardly does.
    opens, closes = (pd.Series(table.columns[name][table.longest]) for name in ("open", close))
    within, between = (each.abs().quantile(0.5) for each in (closes - opens, closes.diff()))
    return "no" if within > between / 2 else "maybe"
