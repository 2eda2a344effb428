"""Series from FRED, through the CSV download of its charts, which needs no key."""

from __future__ import annotations

import io
from typing import TYPE_CHECKING

import bench
from bench_live.downloads import Unavailable, download_each
from bench_live.symbols import symbols_in

if TYPE_CHECKING:
    import pandas as pd

ADDRESS = "https://fred.stlouisfed.org/graph/fredgraph.csv"
TIMEOUT = 30
MAX_BYTES = 50_000_000


def load(text: str) -> pd.DataFrame:
    import pandas as pd

    frames, notes = download_each("FRED", symbols_in(text, r"\w{1,60}", "fred:DEXUSEU"), _series)
    frame = pd.concat(frames.values(), ignore_index=True)
    if len(frames) == 1:  # as in FRED's own files
        frame = frame.rename(columns={"y": frame["unique_id"][0]})
    frame.attrs = {"notes": notes}
    return frame


def _series(symbol: str) -> pd.DataFrame:
    import pandas as pd

    content = _download(symbol)
    try:
        table = pd.read_csv(io.BytesIO(content), na_values=["."], float_precision="round_trip")
        dates = pd.to_datetime(table.iloc[:, 0], format="%Y-%m-%d")
        values = table[symbol].astype(float)
    except pd.errors.EmptyDataError:
        raise bench.InputError(f"FRED's reply for {symbol} is empty. Try again later.") from None
    except (ValueError, KeyError):
        raise bench.InputError(
            f"FRED's reply for {symbol} is not that series' table. Check the symbol at "
            "fred.stlouisfed.org, and that no login page or proxy is in the way."
        ) from None
    if values.isna().all():
        raise bench.InputError(f"FRED has no values for {symbol}.")
    return pd.DataFrame({"unique_id": symbol, "ds": dates, "y": values})


def _download(symbol: str) -> bytes:
    from http.client import HTTPException, IncompleteRead
    from urllib.error import HTTPError
    from urllib.parse import urlencode
    from urllib.request import urlopen

    try:
        with urlopen(f"{ADDRESS}?{urlencode({'id': symbol})}", timeout=TIMEOUT) as reply:
            content: bytes = reply.read(MAX_BYTES + 1)
            if len(content) > MAX_BYTES:
                raise bench.InputError(f"FRED's reply is over the limit of {MAX_BYTES:,} bytes.")
            if reply.length:  # a read of limited size does not raise for a reply cut short
                raise IncompleteRead(b"", reply.length)
    except HTTPError as error:
        if error.code == 429:
            raise Unavailable("FRED is limiting requests. Try again in a few minutes.") from None
        if error.code in (400, 404):
            reason = f"FRED does not know {symbol}. Look it up at fred.stlouisfed.org."
        else:
            reason = f"FRED answered with HTTP status {error.code}. Try again later."
        raise bench.InputError(reason) from None
    except (OSError, HTTPException) as error:
        raise Unavailable(
            f"cannot reach FRED ({getattr(error, 'reason', error)}). Check the connection, or "
            "download the series as CSV and pass the file."
        ) from None
    return content
