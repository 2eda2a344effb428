"""Parses the symbols after a source's prefix, as in `yahoo:AAPL,MSFT`."""

import re

import bench

MAX_SYMBOLS = 5000


def symbols_in(text: str, pattern: str, example: str) -> list[str]:
    """The distinct symbols in upper case. They go into a URL, so each must match `pattern`."""
    symbols = list(dict.fromkeys(text.upper().replace(",", " ").split()))
    odd = [symbol for symbol in symbols if not re.fullmatch(pattern, symbol)]
    if odd or not symbols:
        problem = f"{odd[0][:40]!r} is not a symbol" if odd else "a symbol must follow the colon"
        raise bench.InputError(f"{problem}. Write it as in {example}.")
    if len(symbols) > MAX_SYMBOLS:
        raise bench.InputError(f"the limit is {MAX_SYMBOLS:,} symbols.")
    return symbols
