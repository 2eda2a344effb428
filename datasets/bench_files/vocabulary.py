"""What headers mean. All but the tickers are in the form that `bench.column_name` gives."""

import re

import bench

FIELDS = (*bench.MARKET_COLUMNS, *bench.DEFAULT_TARGETS)
DATE_HEADERS = (
    *("ds", "date", "datetime", "date_time", "timestamp", "trade_date", "observation_date"),
    *("open_time", "time", "day", "week", "month", "quarter", "period", "year", "data"),
    *("yyyymmdd", "yyyymm", "yyyyq", "yyyy"),
)
# CRSP's tickers change and are reused, and its PERMNO is not.
SURE_SERIES_HEADERS = ("unique_id", "permno", "ticker", "symbol", "ts_code", "isin")
LIKELY_SERIES_HEADERS = (
    *("code", "name", "series", "series_id", "id", "item_id", "stock", "asset", "tic"),
    *("instrument", "security", "company"),
    *("level_0", "level_1"),  # of a DataFrame's index
)
TICKER_LABELS = ("ticker", "tickers", "symbol", "symbols", "unique_id")

# Listed shares that are spelled like a field.
TICKERS_TOO = {"LOW", "OPEN", "SON", "Y"}

_SYMBOL = re.compile(
    r"[\^.$]?(?=.*[A-Z]|\d{4,6}$)[A-Z\d&]{1,12}([-./:=_ ][A-Z\d&]{1,8}){0,2}"
    r"( (Equity|Index|Curncy|Comdty))?"
)
_MEASURE = re.compile(
    r"""(bid|ask|mid|vwap|spread|settle|nav|value|amount|change|chg|rate|yield|returns?|ret|prc
    |min|max|mean|avg|std|total|count|qty|units|sales|revenue|cost|profit|temp|promo|target|label
    |signal|score|eps|pe|roe|rsi|macd|[se]?ma(?=_?\d)|[se]ma|atr|obv|lag|x|var|col|feature|ltp|oi
    |open|high|low|close|price|volume|prev)(_?\d+|_.*)?""",
    re.VERBOSE,
)


def is_symbol(header: str) -> bool:
    """AAPL, BRK-B, ^GSPC, EURUSD=X, 600519.SS, DEXUSEU or SPX Index."""
    return bool(_SYMBOL.fullmatch(header))


def is_measure(header: str) -> bool:
    """Whether a header names a quantity, such as `bid` or `volume`, rather than a series."""
    name = bench.column_name(header)
    is_known = name in FIELDS or name in bench.EVENT_COLUMNS or _MEASURE.fullmatch(name)
    return bool(is_known) and header not in TICKERS_TOO
