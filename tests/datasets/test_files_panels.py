from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
import bench_files
from support import dataset, days, walk, write

TICKERS = ["AAPL", "LOW", "OPEN", "Y", "BRK-B", "^GSPC", "EURUSD=X", "600519.SS", "NA", "DAY"]


def two_levels(tickers):
    """As yfinance gives them. Each ticker starts two days after the one before."""
    columns = {
        (field, ticker): pd.Series(np.round(walk(20, seed) * scale, 2), days(20))[2 * seed :]
        for field, scale in (("Close", 1), ("Open", 2), ("Volume", 100))
        for seed, ticker in enumerate(tickers)
    }
    return pd.DataFrame(columns).rename_axis("Date").rename_axis(columns=["Price", "Ticker"])


def long(frame):
    return frame.stack(future_stack=True).dropna().reset_index()


def joined(frame, pattern):
    return frame.set_axis([pattern.format(*pair) for pair in frame], axis="columns")


def by_ticker(frame):
    return frame.swaplevel(axis="columns").sort_index(axis="columns")


def in_folder(frame):
    folder = Path(f"folder{len(list(Path().iterdir()))}")
    folder.mkdir()
    for ticker, rows in long(frame).groupby("Ticker"):
        rows.drop(columns="Ticker").to_csv(folder / f"{ticker}.csv", index=False)
    return folder


def in_sheets(frame):
    with pd.ExcelWriter("book.xlsx") as book:
        for ticker, rows in long(frame).groupby("Ticker"):
            rows.drop(columns="Ticker").to_excel(book, sheet_name=ticker, index=False)
    return "book.xlsx"


def saved(frame, form):
    name = f"panel.{form}"
    if form == "frame":
        return frame
    if form == "tsv":
        frame.to_csv(name, sep="\t", decimal=",", date_format="%d.%m.%Y")
    else:
        getattr(frame, {"xlsx": "to_excel", "parquet": "to_parquet"}.get(form, "to_csv"))(name)
    return name


SHAPES = {
    "fields over tickers": lambda frame: frame,
    "tickers over fields": by_ticker,
    "unnamed levels": lambda frame: frame.rename_axis(columns=[None, None]),
    "nothing named": lambda frame: by_ticker(frame).rename_axis(index=None, columns=[None, None]),
    "dates as a column": lambda frame: frame.reset_index(),
    "newest first": lambda frame: frame[::-1],
    "long": long,
    "field_ticker": lambda frame: joined(frame, "{}_{}"),
    "ticker.field": lambda frame: joined(frame, "{1}.{0}"),
    "closes": lambda frame: frame["Close"],
}


def assert_reads_as(source, frame, covariates):
    every = {series.name: series for series in dataset(source).series}
    assert every.keys() == set(frame["Close"])
    for ticker, series in every.items():
        closes = frame["Close", ticker].dropna()
        assert list(zip(series.dates, series.y, strict=True)) == list(closes.items())
        assert series.covariates.keys() == covariates
        for name in covariates:
            assert list(series.covariates[name]) == list(frame[name.title(), ticker].dropna())


some_tickers = st.lists(st.sampled_from(TICKERS), min_size=2, max_size=4, unique=True)


@pytest.mark.parametrize("shape", SHAPES)
@given(some_tickers, st.sampled_from(["frame", "csv", "csv.gz", "tsv", "xlsx", "parquet"]))
@settings(max_examples=20)
def test_one_panel_in_many_shapes_and_formats_gives_the_same_numbers(shape, tickers, form):
    frame = two_levels(tickers)
    covariates = set() if shape == "closes" else {"open", "volume"}
    assert_reads_as(saved(SHAPES[shape](frame), form), frame, covariates)


@pytest.mark.parametrize("save", [in_folder, in_sheets])
def test_a_file_or_a_sheet_per_ticker(save):
    frame = two_levels(TICKERS[:8])
    assert_reads_as(save(frame), frame, {"open", "volume"})


def table(header, **options):
    cells = ",".join(str(number + 1) for number in range(header.count(",")))
    return dataset(write("t.csv", f"{header}\n2020-01-02,{cells}\n2020-01-03,{cells}"), **options)


@pytest.mark.parametrize(
    "header",
    [
        "Date,LOW,HD",
        "Date,LOW,Y",
        "DATE,AAPL,OPEN,Y",
        "Date,DATE,DAY,TIME",
        "Date,SPX Index,BRK.B,BRK-B",
    ],
)
def test_tickers_that_are_spelled_like_fields_are_series(header):
    data = table(header)
    expected = {name: number + 1 for number, name in enumerate(header.split(",")[1:])}
    assert {series.name: series.y[0] for series in data.series} == expected
    assert data.kind == "price"


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("DATE,OPEN,HIGH,LOW,CLOSE", "close"),
        ("Date,CLOSE,VIX,SPY,QQQ,TLT,GLD", "close"),
        ("ds,y,VIX,SPY", "y"),
        ("DS,Y,VIX", "y"),
        ("Date,Y,X1,X2", "y"),
        ("Date,PX_OPEN,PX_LAST", "last"),
    ],
)
def test_fields_in_capitals_are_one_series(header, target):
    data = table(header)
    assert (len(data.series), data.target) == (1, target)


@pytest.mark.parametrize(
    "header",
    [
        *("date,gold,rainfall", "Date,BID,ASK", "DATE,HEADCOUNT,INVENTORY", "Date,AAPL,RSI,MACD"),
        *("Date,AAPL,Gold,Y", "date,aapl,low,y", "Date,PREV_CLOSE,DAY_HIGH"),
    ],
)
def test_ambiguous_columns_become_a_panel_only_on_request(header):
    with pytest.raises(bench.InputError, match="--target"):
        table(header)
    names = {series.name for series in table(header, series_column="headers").series}
    assert names == set(header.split(",")[1:])


def test_a_target_picks_one_ticker_and_the_others_are_not_its_low_and_open():
    (series,) = table("Date,LOW,AAPL,OPEN", target="AAPL").series
    assert series.y[0] == 2
    assert series.covariates.keys() == {"low_series", "open_series"}


def test_only_the_other_columns_of_a_wide_file_count_as_other_markets():
    def markets(header, **options):
        file = write("t.csv", f"{header}\n2020-01-02,1,2")
        return bench_files.bench_read(file, bench.Layout(**options)).attrs["markets"]

    assert "msft" in markets("Date,AAPL,MSFT", target="AAPL")
    assert not markets("Date,Close,VIX")


def test_returns_under_tickers_are_not_prices():
    data = dataset(write("t.csv", "Date,A,B\n2020-01-02,0.01,-0.02\n2020-01-03,0.02,0.01"))
    assert (data.target, data.kind) == ("y", None)


def test_a_ticker_without_values_is_named():
    data = dataset(write("t.csv", "Date,A,GONE,B\n2020-01-02,1,,2\n2020-01-03,1,,2"))
    assert [series.name for series in data.series] == ["A", "B"]
    assert "Left out series with no values: GONE." in data.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Date,A,B\n2020-01-02,1,2\nDate,B,A\n2020-01-03,2,1", "line 3 is a second header"),
        (
            "Price,Close\nTicker,A\nDate,\n2020-01-02,1\nPrice,Close\nTicker,B\nDate,\n2020-01-03,9",
            "line 6 is a second header",
        ),
        ("Date,A,A\n2020-01-02,1,2", "two different columns"),
        ("Date,A,B\n2020-01-02,1,2\n2020-01-03,1,2\n2020-01-06,1,x", "line 4 has 'x' as its B"),
        ("Date,A,B\n2020-01-02,1,x\n2020-01-03,1,2", "line 2 has 'x' as its B"),
    ],
)
def test_a_bad_wide_table_is_refused(text, message):
    with pytest.raises(bench.InputError, match=message):
        dataset(write("t.csv", text))


def test_a_typo_in_a_name_makes_no_second_series():
    rows = [
        "aapl,2020-01-02",
        "AAPL,2020-01-03",
        "AAPL,2020-01-06",
        "BP,2020-01-02",
        "BP.,2020-01-02",
    ]
    data = dataset(write("t.csv", "\n".join(["ticker,date,y", *(f"{row},1" for row in rows)])))
    assert {series.name: len(series.y) for series in data.series} == {"AAPL": 3, "BP": 1, "BP.": 1}


def test_a_column_of_comments_beside_two_levels_is_not_used():
    text = "Price,Close,Close,note\nTicker,A,B,note\nDate,,,note\n2020-01-02,1,2,fine"
    assert {s.name: s.y[0] for s in dataset(write("t.csv", text)).series} == {"A": 1, "B": 2}
