"""Daily bars from Yahoo Finance, through yfinance."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import bench
from bench_live.exchanges import exchange_of
from bench_live.symbols import symbols_in

if TYPE_CHECKING:
    import pandas as pd

TIMEOUT = 30
_SETTLING = timedelta(minutes=30)  # for the closing auction, and for delayed quotes
_PRICES = ("open", "high", "low", "close")


def load(text: str) -> pd.DataFrame:
    import pandas as pd

    frames, exchanges = [], set()
    for symbol in symbols_in(text, r"\^?[A-Z0-9][-A-Z0-9.=&_^]{0,40}", "yahoo:AAPL,MSFT"):
        bars, about = _download(symbol)
        frame = _raw_and_adjusted(bars)[_is_finished(bars.index, about, datetime.now(UTC))]
        if frame["close"].isna().all():
            raise bench.InputError(f"Yahoo has no finished day of prices for {symbol}.")
        frames.append(frame.assign(unique_id=symbol))
        exchanges.add(exchange_of(about))
    frame = pd.concat(frames, ignore_index=True)
    frame.attrs = {"exchange": exchanges.pop()} if len(exchanges) == 1 else {}
    return frame


def _download(symbol: str) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    import yfinance
    from yfinance import exceptions

    debug = yfinance.config.debug
    # By default it logs a failure and gives an empty table, whatever the cause.
    hidden, debug.hide_exceptions = debug.hide_exceptions, False
    try:
        ticker = yfinance.Ticker(symbol)
        bars = ticker.history(period="max", auto_adjust=False, actions=True, timeout=TIMEOUT)
        return bars, ticker.get_history_metadata()
    except exceptions.YFRateLimitError:
        reason = "Yahoo is limiting requests. Wait a few minutes and try again."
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
        if status == 404:
            reason = _unknown(symbol)
        elif status >= 400:
            reason = (
                f"Yahoo gave HTTP status {status} for {symbol}. Check the symbol, or try later."
            )
        else:
            reason = f"cannot reach Yahoo ({error}). Check the connection."
    finally:
        debug.hide_exceptions = hidden
    raise bench.InputError(reason)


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
