"""One name for each column, however a vendor spells it."""

import re

_PRICES = ("open", "high", "low", "close")
PRICE_COLUMNS = (*_PRICES, *(f"adj_{name}" for name in _PRICES))
MARKET_COLUMNS = (*PRICE_COLUMNS, "volume", "adj_volume")

# Keyed by letters alone, so that "Adj. Close", "adjClose" and "ADJ_CLOSE" are one spelling.
_SPELLINGS = {
    **{name.replace("_", ""): name for name in MARKET_COLUMNS},
    **{f"{name}price": name for name in _PRICES},
    **{f"adjusted{name}": f"adj_{name}" for name in (*_PRICES, "volume")},
    "adjusted": "adj_close",
    "closeadj": "adj_close",
    "closeadjusted": "adj_close",
    "closelast": "close",
    "closing": "close",
    "closingprice": "close",
    "vol": "volume",
    "uniqueid": "unique_id",
}


def column_name(header: object) -> str:
    """The lower-case name under which a column is known: `Adj Close**` gives `adj_close`."""
    words = re.findall(r"[^\W_]+", str(header).casefold())
    return _SPELLINGS.get("".join(words), "_".join(words))
