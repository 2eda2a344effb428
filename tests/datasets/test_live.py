"""The services are never called: FRED is a local server, and yfinance gets made-up replies."""

import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
import yfinance
from curl_cffi.requests import Response, exceptions
from yfinance.data import YfData

import bench
from bench.core.cache_folder import cache_folder
from bench.core.errors import CacheWarning
from bench_live import downloads, fred, yahoo
from support import dataset, days, prices, walk

NEW_YORK = "America/New_York"


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds of each pause, none of which is taken."""
    taken = []
    monkeypatch.setattr(downloads, "sleep", taken.append)
    return taken


def fred_table(symbol, values):
    rows = (
        f"{day:%Y-%m-%d},{value}\n" for day, value in zip(days(len(values)), values, strict=True)
    )
    return f"observation_date,{symbol}\n{''.join(rows)}"


@pytest.fixture
def at_fred(monkeypatch):
    """`replies` holds a text or a status by symbol; `asked` counts the requests."""
    service = SimpleNamespace(replies={}, asked=0, lost_bytes=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            service.asked += 1
            reply = service.replies.get(parse_qs(urlsplit(self.path).query)["id"][0], 404)
            status, text = (reply, "") if isinstance(reply, int) else (200, reply)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text) + service.lost_bytes))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        monkeypatch.setattr(fred, "ADDRESS", f"http://127.0.0.1:{server.server_port}/graph.csv")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield service
        server.shutdown()


def chart(closes, dates=None, zone=NEW_YORK, adjusted=None, events=None, session=None):
    """Yahoo's reply for one symbol, in the form that yfinance parses."""
    dates = days(len(closes)) if dates is None else dates
    opens = (dates + pd.Timedelta("9:30:00")).tz_localize(zone).asi8 // 10**9
    start = int(opens[-1] if session is None else session)
    period = {"start": start, "end": start + 23400, "gmtoffset": 0, "timezone": ""}
    quote = {name: list(closes) for name in ("open", "high", "low", "close")}
    return {
        "meta": {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": zone}
        | {"validRanges": ["max"], "currentTradingPeriod": {"regular": period}},
        "timestamp": opens.tolist(),
        "indicators": {
            "quote": [quote | {"volume": [800] * len(closes)}],
            "adjclose": [{"adjclose": list(closes if adjusted is None else adjusted)}],
        },
        "events": {
            kind: {str(opens[row]): {"date": int(opens[row]), **event}}
            for kind, (row, event) in (events or {}).items()
        },
    }


@pytest.fixture
def at_yahoo(monkeypatch):
    """Replies, exceptions or functions of the query, by symbol.

    They are put in place of yfinance's one way to the network.
    """
    replies = {}

    def request(_, url, **options):
        reply = replies.get(url.rpartition("/")[2])
        if callable(reply):
            reply = reply(options["params"])
        if isinstance(reply, Exception):
            raise reply
        missing = {"description": "No data found, symbol may be delisted"}
        body = {"chart": {"result": reply and [reply], "error": None if reply else missing}}
        response = Response()
        response.url, response.status_code, response.ok = url, 200 if reply else 404, bool(reply)
        response.content = (reply if isinstance(reply, str) else json.dumps(body)).encode()
        return response

    monkeypatch.setattr(YfData, "_make_request", request)
    monkeypatch.setattr(YfData, "cache_get", YfData.get)
    no_cache = SimpleNamespace(lookup=lambda _: None, store=lambda *_: None)
    monkeypatch.setattr(yfinance.cache, "get_tz_cache", lambda: no_cache)
    return replies


def test_yahoo_gives_raw_and_adjusted_columns_splits_and_dividends(at_yahoo):
    split = {"numerator": 4, "denominator": 1, "splitRatio": "4:1"}
    events = {"splits": (2, split), "dividends": (1, {"amount": 0.25})}
    at_yahoo["AAPL"] = chart([25, 26, 27, 28], adjusted=[24.75, 26, 27, 28], events=events)
    data = dataset("yahoo:aapl")
    (apple,) = data.series
    assert (apple.name, data.target, data.tradable, data.exchange) == (
        "AAPL",
        "adj_close",
        True,
        "XNYS",
    )
    assert list(apple.dates) == list(days(4))
    assert list(apple.y) == [24.75, 26, 27, 28]
    expected = {
        "close": [100, 104, 27, 28],
        "volume": [200, 200, 800, 800],
        "adj_open": [24.75, 26, 27, 28],
        "dividend": [0, 1, 0, 0],
        "split": [1, 1, 4, 1],
    }
    assert {name: list(apple.covariates[name]) for name in expected} == expected


def test_several_symbols_are_a_panel_and_a_volatility_index_is_a_level(at_yahoo):
    at_yahoo.update({"MSFT": chart(walk(5)), "JPM": chart(walk(3)), "^VIX": chart(walk(5))})
    at_yahoo["^VIX"]["indicators"]["quote"][0]["volume"] = [0] * 5
    assert [(s.name, len(s.y)) for s in dataset("yahoo:MSFT, JPM").series] == [
        ("JPM", 3),
        ("MSFT", 5),
    ]
    vix = dataset("yahoo:^VIX")
    assert (vix.kind, vix.tradable) == ("level", False)


@pytest.mark.parametrize(
    ("now", "rows"),
    [
        ("2020-01-03 15:00", 2),
        ("2020-01-03 16:05", 2),
        ("2020-01-03 20:00", 3),
        ("2020-01-04 01:00", 3),
    ],
)
def test_the_last_bar_counts_only_after_the_close(at_yahoo, monkeypatch, now, rows):
    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return pd.Timestamp(now, tz=NEW_YORK).astimezone(UTC).to_pydatetime()

    monkeypatch.setattr(yahoo, "datetime", Clock)
    at_yahoo["IBM"] = chart([1.0, 1.1, 1.2])
    assert len(dataset("yahoo:IBM").series[0].y) == rows


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (None, "Yahoo does not know IBM"),
        (yfinance.exceptions.YFRateLimitError(), "limiting requests"),
        (exceptions.DNSError("Could not resolve host"), "cannot reach Yahoo"),
        ("<html>Will be right back</html>", "is not a table of prices"),
        (chart([1.0]) | {"indicators": {"quote": [{}]}}, "no prices for IBM"),
    ],
)
def test_each_failure_of_yahoo_has_its_message_and_leaves_no_snapshot(at_yahoo, reply, message):
    at_yahoo["IBM"] = reply
    with pytest.raises(bench.InputError, match=message):
        dataset("yahoo:IBM")
    assert not list(cache_folder().rglob("*.parquet"))
    assert yfinance.config.debug.hide_exceptions


def test_yahoo_is_asked_from_a_fixed_start(at_yahoo):
    def since_start(query):
        reply = chart(walk(5), days(5, "1915-01-04"))
        return reply if query.get("period1", -np.inf) <= reply["timestamp"][0] else None

    at_yahoo["^DJI"] = since_start
    assert dataset("yahoo:^DJI").series[0].dates[0] == pd.Timestamp("1915-01-04")


def paying(kind, paid, adjusted_for, events):
    """A reply with a payout on row 60, when the holder gains 0.85%."""
    returns = np.diff(np.log(walk(121))) / 5
    returns[60] = np.log(1.0085 - paid)
    closes = 100 * np.exp(returns.cumsum())
    adjusted = closes * np.where(np.arange(120) < 60, 1 - adjusted_for, 1)
    amounts = {name: (60, {"amount": share * closes[59]}) for name, share in events.items()}
    reply = chart(closes, adjusted=adjusted, events=amounts)
    reply["meta"]["instrumentType"] = kind
    return reply


@pytest.mark.parametrize(
    ("reply", "is_wrong"),
    [
        (paying("EQUITY", 0.03, 0.03, {"dividends": 0.03}), False),
        (paying("EQUITY", 0.03, 0, {"dividends": 0.03}), True),
        (paying("MUTUALFUND", 0.03, 0.056, {"dividends": 0.03, "capitalGains": 0.026}), True),
    ],
    ids=["right", "dividend left out", "capital gain counted twice"],
)
def test_yahoos_wrong_adjustments_are_repaired_and_counted(at_yahoo, reply, is_wrong):
    at_yahoo["ABC"] = reply
    for data in (dataset("yahoo:ABC"), dataset("yahoo:ABC")):  # the second is the snapshot
        y = data.series[0].y
        assert y[60] / y[59] == pytest.approx(1.0085, abs=0.0005)
        assert ("Days whose return changed: ABC 1." in " ".join(data.notes)) == is_wrong


def test_when_the_repair_finds_no_hourly_bars_then_the_daily_ones_still_come(at_yahoo):
    yesterday = pd.Timestamp.now().normalize() - pd.Timedelta(days=2)
    daily, asked = chart(walk(30), pd.bdate_range(end=yesterday, periods=30)), []
    daily["indicators"]["quote"][0]["open"][10] = 0
    at_yahoo["ABC"] = lambda query: (
        asked.append(query["interval"]) or (daily if query["interval"] == "1d" else None)
    )
    data = dataset("yahoo:ABC")
    assert "1h" in asked
    assert (len(data.series[0].y), data.exchange) == (30, "XNYS")
    assert "yfinance" not in " ".join(data.notes)


def test_when_the_repair_fails_then_the_note_says_so_and_a_currency_needs_none(
    at_yahoo, monkeypatch
):
    monkeypatch.setattr("yfinance.scrapers.history.PriceHistory._fix_bad_div_adjust", None)
    at_yahoo.update({"ABC": chart(walk(9)), "EURUSD=X": chart(walk(9))})
    at_yahoo["EURUSD=X"]["meta"]["instrumentType"] = "CURRENCY"
    assert "could not check ABC for errors" in " ".join(dataset("yahoo:ABC,EURUSD=X").notes)


def test_a_bad_symbol_is_named_in_every_run_until_a_refresh_gets_it(at_yahoo):
    at_yahoo.update({"A": chart(walk(60)), "C": chart(walk(60, 1))})
    for _ in range(2):
        run = bench.run("naive", "yahoo:B,A,D,C", jobs=1)
        assert set(run.forecasts["unique_id"]) == {"A", "C"}
        assert "2 of 4 symbols. Yahoo gave no data for B, D." in " ".join(repr(run).split())
        at_yahoo.update({"B": chart(walk(60, 2)), "D": chart(walk(60, 3))})
    bench.inspect("yahoo:B,A,D,C", refresh=True)
    whole = dataset("yahoo:B,A,D,C")
    assert (len(whole.series), "incomplete" in " ".join(whole.notes)) == (4, False)


def test_when_yahoo_starts_limiting_then_it_is_asked_once_more_and_the_rest_is_named(
    at_yahoo, pauses
):
    at_yahoo.update({name: chart(walk(9)) for name in "ABCD"})
    at_yahoo["B"] = lambda _: (
        chart(walk(9)) if 60 in pauses else yfinance.exceptions.YFRateLimitError()
    )
    at_yahoo["C"] = yfinance.exceptions.YFRateLimitError()
    data = dataset("yahoo:A,B,C,D")
    assert [series.name for series in data.series] == ["A", "B"]
    assert "Yahoo stopped answering before C, D." in " ".join(data.notes)
    assert pauses.count(60) == 2


def test_fred_is_asked_with_pauses_and_one_bad_symbol_keeps_the_others(at_fred, pauses):
    at_fred.replies = {name: fred_table(name, [1.1, 1.2]) for name in ("DGS2", "DGS10")}
    data = dataset("fred:DGS2,DGS11,DGS10")
    assert [series.name for series in data.series] == ["DGS10", "DGS2"]
    assert "FRED gave no data for DGS11." in " ".join(data.notes)
    assert pauses == [0.5, 0.5]


def test_when_the_first_request_is_limited_then_no_other_is_made(at_fred, pauses):
    at_fred.replies["A"] = 429
    with pytest.raises(bench.InputError, match="limiting requests"):
        dataset("fred:A,B,C")
    assert (at_fred.asked, pauses) == (1, [])


def test_a_live_close_is_seen_a_day_later(at_yahoo):
    at_yahoo["^N225"] = chart(walk(3), zone="Asia/Tokyo")
    at_yahoo.update({"^GSPC": chart([1.0, 1.1, 1.2]), "^VIX": chart(walk(3))})
    (tokyo,) = dataset("yahoo:^N225", covariates="yahoo:^GSPC,^VIX,calendar").series
    np.testing.assert_array_equal(tokyo.covariates["gspc"], [np.nan, 1, 1.1])


def test_fred_gives_prices_and_levels_without_its_holidays(at_fred):
    at_fred.replies = {name: fred_table(name, [1.1, ".", "", 1.2]) for name in ("DEXUSEU", "DGS10")}
    rate, bond = dataset("fred:DEXUSEU"), dataset("fred:dgs10")
    assert (rate.kind, rate.tradable, bond.kind, bond.tradable) == ("price", True, "level", False)
    assert list(rate.series[0].y) == [1.1, 1.2]
    both = dataset(prices(5), covariates="fred:DEXUSEU,DGS10")
    np.testing.assert_array_equal(both.series[0].covariates["dgs10"], [np.nan, 1.1, 1.1, 1.1, 1.2])
    assert both.pinned["covariates"] == both.sources


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (404, "FRED does not know GDP"),
        (429, "limiting requests"),
        (503, "status 503"),
        ("", "is empty"),
        ("observation_date,GDP\n", "no values"),
        ("<html>\n<p>Sign in</p>\n</html>", "not that series' table"),
    ],
)
def test_each_failure_of_fred_has_its_message(at_fred, reply, message):
    at_fred.replies["GDP"] = reply
    with pytest.raises(bench.InputError, match=message):
        dataset("fred:GDP")


def test_a_download_that_breaks_off_is_not_kept(at_fred):
    at_fred.replies["GDP"], at_fred.lost_bytes = fred_table("GDP", [1, 2]), 9
    with pytest.raises(bench.InputError, match="cannot reach FRED"):
        dataset("fred:GDP")


@pytest.mark.parametrize("name", ["fred:", "fred:A&id=B", "yahoo:../v7", "yahoo: ,"])
def test_an_invalid_symbol_is_refused_without_a_request(at_fred, at_yahoo, name):
    with pytest.raises(bench.InputError, match="Write it as in"):
        dataset(name)
    assert at_fred.asked == 0


def test_a_snapshot_is_reused_until_a_refresh_and_a_pinned_one_for_good(at_fred):
    def last(name, **options):
        return bench.inspect(name, **options).series["last_value"][0]

    at_fred.replies["GDP"] = fred_table("GDP", [1, 2])
    (pinned,) = dataset("fred:GDP").sources
    at_fred.replies["GDP"] = fred_table("GDP", [1, 2, 3])
    assert (last("fred:GDP"), at_fred.asked) == (2, 1)
    assert (last(pinned, refresh=True), last("fred:GDP"), last(pinned)) == (3, 3, 2)
    assert at_fred.asked == 2
    assert dataset(pinned).name == "fred:GDP"


def test_a_changed_or_lost_snapshot_is_named_and_never_replaced_silently(at_fred):
    at_fred.replies["GDP"] = fred_table("GDP", [1, 2])
    (pinned,) = dataset("fred:GDP").sources
    (file,) = cache_folder().rglob("*.parquet")
    prices(3).to_parquet(file)
    with pytest.raises(bench.InputError, match="has changed since"):
        dataset(pinned)
    file.unlink()
    with pytest.raises(bench.InputError, match=f"snapshot {file.stem} is not in .*--refresh"):
        dataset(pinned)
    assert at_fred.asked == 1


def test_without_a_writable_cache_the_download_is_still_used(at_fred, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("BENCH_CACHE_DIR", "file")
    at_fred.replies["GDP"] = fred_table("GDP", [1, 2])
    with pytest.warns(CacheWarning, match="No snapshot"):
        assert dataset("fred:GDP").sources == ()


def test_a_study_reruns_on_the_same_bytes(at_fred):
    at_fred.replies["DEXUSEU"] = fred_table("DEXUSEU", walk(50))
    first = bench.run("naive", "fred:DEXUSEU", out="run", jobs=1)
    (snapshot,) = dataset("fred:DEXUSEU").sources
    assert snapshot in Path("run/run.json").read_text()
    at_fred.replies["DEXUSEU"] = fred_table("DEXUSEU", walk(60, 1))
    bench.inspect("fred:DEXUSEU", refresh=True)
    again = bench.run(study="run/study.toml", jobs=1)
    pd.testing.assert_frame_equal(again.forecasts, first.forecasts, check_exact=True)
