"""Daily bars from Yahoo Finance, through yfinance."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

import bench
from bench_live.downloads import Unavailable, download_each, pause
from bench_live.exchanges import exchange_of
from bench_live.symbols import symbols_in

if TYPE_CHECKING:
    import pandas as pd

TIMEOUT = 30
# yfinance's period="max" is the last 99 years, so it loses the oldest day every day.
START = datetime(1900, 1, 1, tzinfo=UTC)
_SETTLING = timedelta(minutes=30)  # for the closing auction, and for delayed quotes
_PRICES = ("open", "high", "low", "close")
# Only these have splits or dividends. A repair would shift some currency closes by a day.
_ADJUSTED_TYPES = ("EQUITY", "ETF", "MUTUALFUND")
_ROUNDING = 1e-5  # a smaller relative change in a day's return is not a repair


@dataclass(frozen=True, eq=False)
class _Download:
    frame: pd.DataFrame
    exchange: str | None
    repaired_days: int | None  # None if the repair failed


def load(text: str) -> pd.DataFrame:
    import pandas as pd

    symbols = symbols_in(text, r"\^?[A-Z0-9][-A-Z0-9.=&_^]{0,40}", "yahoo:AAPL,MSFT")
    downloads, notes = download_each("Yahoo", symbols, _download)
    frame = pd.concat([one.frame for one in downloads.values()], ignore_index=True)
    exchanges = {one.exchange for one in downloads.values()}
    frame.attrs = {
        "exchange": exchanges.pop() if len(exchanges) == 1 else None,
        "notes": notes + _repair_notes(downloads),
    }
    return frame


def _download(symbol: str) -> _Download:
    bars, about = _unrepaired(symbol)
    bars = bars[_is_finished(bars.index, about, datetime.now(UTC))]
    if bars["Close"].isna().all():
        raise bench.InputError(f"Yahoo has no completed trading day for {symbol}.")
    repaired = _repaired(symbol, bars) if about.get("instrumentType") in _ADJUSTED_TYPES else bars
    return _Download(
        frame=_raw_and_adjusted(bars if repaired is None else repaired).assign(unique_id=symbol),
        exchange=exchange_of(about),
        repaired_days=None if repaired is None else _days_changed(bars, repaired),
    )


def _history(symbol: str, repair: bool) -> tuple[pd.DataFrame, Any]:
    """The bars, and yfinance's ticker."""
    import yfinance

    debug = yfinance.config.debug
    # By default it logs a failure and gives an empty table, whatever the cause. A repair needs
    # that: it asks for hourly bars, which Yahoo may lack.
    hidden, debug.hide_exceptions = debug.hide_exceptions, repair
    try:
        ticker = yfinance.Ticker(symbol)
        return ticker.history(
            start=START, auto_adjust=False, repair=repair, timeout=TIMEOUT
        ), ticker
    except yfinance.exceptions.YFRateLimitError:
        raise Unavailable("Yahoo is limiting requests. Try again in a few minutes.") from None
    finally:
        debug.hide_exceptions = hidden


def _unrepaired(symbol: str) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    from yfinance import exceptions

    try:
        bars, ticker = _history(symbol, repair=False)
        return bars, ticker.get_history_metadata()
    except Unavailable:
        raise
    except exceptions.YFTzMissingError:
        reason = _unknown(symbol)
    except exceptions.YFTickerMissingError as error:
        reason = f"Yahoo has no prices for {symbol}, which may be delisted: {error.rationale}."
    except (exceptions.YFException, ValueError, LookupError, TypeError) as error:
        reason = (
            f"Yahoo's reply for {symbol} is not a table of prices ({error}). Try again later, "
            "or upgrade yfinance."
        )
    except OSError as error:  # what both of yfinance's HTTP clients raise
        status = getattr(getattr(error, "response", None), "status_code", 0)
        if status < 400:
            raise Unavailable(f"cannot reach Yahoo ({error}). Check the connection.") from None
        other = f"Yahoo gave HTTP status {status} for {symbol}. Check the symbol, or try later."
        reason = _unknown(symbol) if status == 404 else other
    raise bench.InputError(reason)


def _repaired(symbol: str, bars: pd.DataFrame) -> pd.DataFrame | None:
    """The same days after yfinance's repair, which runs only as part of a download."""
    pause()
    try:
        repaired, _ = _history(symbol, repair=True)
    except Unavailable:
        raise
    except Exception:  # its heuristics fail on some odd histories, which must still load
        return None
    return None if repaired.empty else repaired.loc[: bars.index[-1]]


def _days_changed(bars: pd.DataFrame, repaired: pd.DataFrame) -> int:
    """yfinance's own `Repaired?` column would count every row before one wrong dividend."""
    closes = ["Close", "Adj Close"]
    old, new = (table[closes] / table[closes].shift() for table in (bars, repaired))
    same = np.isclose(old.reindex(new.index), new, rtol=_ROUNDING, equal_nan=True)
    return int((~same).any(axis=1).sum())


def _repair_notes(downloads: Mapping[str, _Download]) -> list[str]:
    notes = []
    changed = {name: one.repaired_days for name, one in downloads.items()}
    if days := [f"{name} {count:,}" for name, count in changed.items() if count]:
        notes.append(
            "yfinance repaired errors in Yahoo's prices and adjustments. "
            f"Days whose return changed: {', '.join(days)}."
        )
    if failed := [name for name, count in changed.items() if count is None]:
        notes.append(
            f"yfinance could not check {', '.join(failed)} for errors in Yahoo's adjustments. "
            "Pass --refresh to try again."
        )
    return notes


def _unknown(symbol: str) -> str:
    return (
        f"Yahoo does not know {symbol}. An index starts with a caret (^GSPC), a share class takes "
        "a dash (BRK-B), and other countries take a suffix (SAP.DE)."
    )


def _raw_and_adjusted(bars: pd.DataFrame) -> pd.DataFrame:
    """Yahoo's plain prices, volumes and dividends are adjusted for splits, which this undoes."""
    import pandas as pd

    splits = bars["Stock Splits"].where(bars["Stock Splits"] > 0, 1.0).astype(float)
    later = splits[::-1].cumprod()[::-1].shift(-1, fill_value=1.0)
    for_dividends = (bars["Adj Close"] / bars["Close"]).where(bars["Close"] != 0, 1.0)
    return pd.DataFrame(
        {
            "ds": bars.index.tz_localize(None).normalize(),
            **{name: bars[name.title()] * later for name in _PRICES},
            "volume": bars["Volume"] / later,
            **{f"adj_{name}": bars[name.title()] * for_dividends for name in _PRICES[:-1]},
            "adj_close": bars["Adj Close"],
            "adj_volume": bars["Volume"].astype(float),
            "dividend": bars["Dividends"] * later,
            "split": splits,
        }
    )


def _is_finished(days: pd.DatetimeIndex, about: Mapping[str, Any], now: datetime) -> Any:
    """Today's bar counts only once Yahoo says that today's session is over."""
    today = now.astimezone(days.tz).date()
    closes = about.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    is_over = closes is not None and closes.date() == today and now > closes + _SETTLING
    return days.date <= today if is_over else days.date < today
