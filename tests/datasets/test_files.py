import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
import bench_files
from support import dataset, days, prices, walk, write


def read(text, **options):
    (series,) = dataset(write("prices.csv", text), **options).series
    return dict(zip(series.dates.astype(str), series.y, strict=True))


NUMBERS = {
    "plain": lambda value: f"{value:.2f}",
    "thousands": lambda value: f"{value:,.2f}",
    "dollars": lambda value: f"${value:,.2f}",
    "comma": lambda value: f"{value:.2f}".replace(".", ","),
    "german": lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
    "french": lambda value: f"{value:,.2f}".replace(",", "\u00a0").replace(".", ","),
    "swiss": lambda value: f"{value:,.2f}".replace(",", "'"),
}
DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%m/%d/%y", "%d-%m-%y"),
    *("%d-%b-%Y", "%b %d, %Y", "%A, %d %B %Y", "%Y-%m-%dT00:00:00Z", "%Y-%m-%d 00:00:00-05:00"),
    *("%m/%d/%Y 12:00 AM", "%Y. %m. %d.", "%Y-%m-%d 00:00 EST"),
]


@given(
    separator=st.sampled_from(",;\t|"),
    number=st.sampled_from(list(NUMBERS)),
    date_format=st.sampled_from(DATES),
    headers=st.sampled_from(
        [
            *(("date", "close"), ("DATE", " CLOSE "), ("Date", "Close/Last"), ("", "Close")),
            *(("Datum", "Schlusskurs"), ("Date", "Clôture (€)"), ("<DATE>", "<CLOSE>")),
        ]
    ),
    title=st.sampled_from(["", "Prices\n\n", "Exported on 2021-05-06, by me\n"]),
    footer=st.sampled_from(["", "\n\n", "\nSource: my broker\n"]),
    pack=st.sampled_from([bytes, gzip.compress]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newest_first=st.booleans(),
)
def test_one_table_in_many_spellings_gives_the_same_numbers(
    separator, number, date_format, headers, title, footer, pack, ending, encoding, newest_first
):
    dates, values = days(45), np.round(walk(45) * 10, 2)
    frame = pd.DataFrame({0: dates.strftime(date_format), 1: map(NUMBERS[number], values)})
    table = frame[:: -1 if newest_first else 1].to_csv(sep=separator, header=headers, index=False)
    lines = table.splitlines()
    text = title + "\n".join([*lines[:9], "", separator, *lines[9:]]) + footer
    Path("prices.csv").write_bytes(pack(text.replace("\n", ending).encode(encoding)))
    (series,) = dataset("prices.csv").series
    assert list(series.dates) == list(dates)
    assert np.array_equal(series.y, values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "date,close\n2020-01-02,1.234\n2020-01-03,1.235",
            {"2020-01-02": 1.234, "2020-01-03": 1.235},
        ),
        ("date;close;change\n2020-01-02;100.923;-1,04%", {"2020-01-02": 100923}),
        (
            'date,close\n2020-01-02,"1,23,456.5"\n2020-01-03,(2.5)',
            {"2020-01-02": 123456.5, "2020-01-03": -2.5},
        ),
        ("date,close,adj close\n2020-01-02,4,2", {"2020-01-02": 2}),
        ("date,close,adj close\n2020-01-02,4,", {"2020-01-02": 4}),
        (",date,DEXUSEU\n0,2020-01-02,1.1\n1,2020-01-03,.", {"2020-01-02": 1.1}),
        ("date,close\n2020-01-02,1,\n2020-01-03,2,", {"2020-01-02": 1, "2020-01-03": 2}),
        (
            "date   close\n2020-01-02   1.5\n2020-01-03  12.5",
            {"2020-01-02": 1.5, "2020-01-03": 12.5},
        ),
        ("month,y\nJan 2020,1\nFeb 2020,2", {"2020-01-01": 1, "2020-02-01": 2}),
        ("date,y\n01-Mar-21,1\n02-Mar-21,2", {"2021-03-01": 1, "2021-03-02": 2}),
        (
            "Date,Close\n2020-01-02,1\ndate,close\n2020-01-03,2\n2020-01-06,3",
            {"2020-01-02": 1, "2020-01-03": 2, "2020-01-06": 3},
        ),
        ("Saved,2021-05-06\ndate,y\n2020-01-02,1\nNotes: a, b, and c", {"2020-01-02": 1}),
        ("year,y\n1999,1\n2000,2", {"1999-01-01": 1, "2000-01-01": 2}),
        ("year,month,y\n1999,12,1\n2000,1,2", {"1999-12-01": 1, "2000-01-01": 2}),
        ("quarter,y\n2020Q1,1\n2020-Q2,2", {"2020-01-01": 1, "2020-04-01": 2}),
        ("quarter,y\nQ4 2020,1", {"2020-10-01": 1}),
        ('date,y\n"March 2nd, 2020 4:05 PM",1', {"2020-03-02 16:05:00": 1}),
        ("date,y\n202001,1\n202002,2", {"2020-01-01": 1, "2020-02-01": 2}),
        ("month,data\n2020M01,7", {"2020-01-01": 7}),
        ("日付,終値\n2020年1月2日,1.5万", {"2020-01-02": 15000}),
        (
            "Date;Cours\n3 févr. 2020;1 234,5\n3 août 2020;2",
            {"2020-02-03": 1234.5, "2020-08-03": 2},
        ),
        ("Fecha;Cierre\n2 de enero de 2020;1,5", {"2020-01-02": 1.5}),
        ("<DATE>,<TIME>,<CLOSE>\n20200102,093000,1", {"2020-01-02 09:30:00": 1}),
        ("Date,Open,Close,Volume\n,USD,USD,shares\n2020-01-02,1,2,3", {"2020-01-02": 2}),
        ('date,close,note\n2020-01-02,1,"a\nb"\n2020-01-03,2,', {"2020-01-02": 1, "2020-01-03": 2}),
        ("date,Close %,Close\n2020-01-02,1,2", {"2020-01-02": 2}),
        ("Date,Time,Close\n2020-01-02,0930,1", {"2020-01-02 09:30:00": 1}),
        ("Daily,prices,saved\nTicker,Date,Open,Close\nA,2020-01-02,1,2", {"2020-01-02": 2}),
        ("date,time,y\n2020-01-02 09:30,14:30,1", {"2020-01-02 09:30:00": 1}),
        ("date,y\n20200102.0,1", {"2020-01-02": 1}),
        ("date,y\n43832,1", {"2020-01-02": 1}),
        ("timestamp,y\n1577923200000,1", {"2020-01-02": 1}),
        ("date,y\n12/31/68,1\n01/31/69,2", {"1968-12-31": 1, "1969-01-31": 2}),
        ("date,time,close\n2020-01-02,9:30,1", {"2020-01-02 09:30:00": 1}),
        (
            "date,y\n2020-01-02 00:00+09:00,1\n2020-07-02 00:00+10:00,2",
            {"2020-01-02": 1, "2020-07-02": 2},
        ),
        (
            "date,y\n2020-11-01 01:00-04:00,1\n2020-11-01 01:00-05:00,2",
            {"2020-11-01 05:00:00": 1, "2020-11-01 06:00:00": 2},
        ),
    ],
)
def test_spellings_by_hand(text, expected):
    assert read(text) == expected


def test_a_blank_close_and_an_exact_repeat_are_left_out_and_reported():
    frame = prices(60)
    frame.loc[55, "close"] = np.nan
    pd.concat([frame, frame[:2]]).to_csv("prices.csv", index=False)
    run = bench.run("drift", "prices.csv")
    assert run.record.notes == [
        "Left out 1 row with a missing close.",
        "Left out 2 exact duplicate rows.",
    ]
    assert frame["ds"][55] not in set(run.forecasts["ds"])
    assert run.scores["rmse"].notna().all()


@pytest.mark.parametrize(
    ("header", "options"), [("unique_id", {}), ("Name", {}), ("firm", {"series_column": "firm"})]
)
def test_series_names_stay_as_written(header, options):
    names = ["007", "NA", "Nestlé", "null", "茅台"]
    rows = [f"{name},2020-01-0{day},{day}" for name in names for day in (2, 3)]
    data = dataset(write("long.csv", "\n".join([f"{header},ds,y", *rows])), **options)
    assert [series.name for series in data.series] == names


def test_series_whose_dates_do_not_overlap_are_not_spliced():
    frame = prices(30).set_index("ds")
    halves = pd.concat({"A": frame[:15], "B": frame[15:]})
    halves.rename_axis(["Name", "Date"]).to_csv("prices.csv")
    for source in (halves, "prices.csv"):
        assert [series.name for series in dataset(source).series] == ["A", "B"]


def test_dataframes_in_their_usual_shapes_give_one_dataset():
    frame = prices(30)
    indexed = frame.set_index("ds").rename_axis(None)
    shapes = [
        indexed,
        indexed.tz_localize("Asia/Tokyo"),
        indexed.to_period("D"),
        frame.astype(str),
        frame.assign(ds=frame["ds"].dt.date)[::-1],
        frame.set_index("ds", drop=False),
        frame.assign(ticker="data").set_index(["ticker", "ds"]),
        frame.convert_dtypes(),
        frame.assign(tags=[["a"]] * len(frame)),
    ]
    before = [shape.copy() for shape in shapes]
    assert {dataset(shape).fingerprint() for shape in shapes} == {dataset(frame).fingerprint()}
    assert all(shape.equals(copy) for shape, copy in zip(shapes, before, strict=True))
    assert (
        bench.run("naive", indexed["close"]).record.data.fingerprint == dataset(frame).fingerprint()
    )


def test_another_plugin_can_claim_a_format():
    class Reader:
        @bench.hookimpl
        def bench_read(self, table):
            return pd.read_parquet(table) if table.suffix == ".pq" else None

    prices().to_parquet("prices.pq")
    assert bench.run("naive", "prices.pq", plugins=Reader()).record.data.rows == 100


@pytest.mark.parametrize(
    "header",
    [
        "Fecha;Apertura;Máximo;Mínimo;Cierre;Volumen",
        "Data;Abertura;Máxima;Mínima;Fechamento;Vol.",
        "Datum;Eröffnung;Hoch;Tief;Schlusskurs;Volumen",
        "Date;Ouverture;Plus Haut;Plus Bas;Cloture;Volume",
        "Data;Apertura;Massimo;Minimo;Chiusura;Volumi",
        "Datum;Opening;Hoog;Laag;Slotkoers;Volume",
        "Data;Otwarcie;Najwyzszy;Najnizszy;Zamknięcie;Wolumen",
        "Дата;Откр.;Максимум;Минимум;Цена закрытия;Объем",
        "TARİH;AÇILIŞ;YÜKSEK;DÜŞÜK;KAPANIŞ;HACİM",
        "日期;开盘价;最高价;最低价;收盘价(元);成交量",
        "日付;始値;高値;安値;終値;出来高",
        "날짜;시가;고가;저가;종가;거래량",
        "date;1. open;2. high;3. low;4. close;5. volume",
    ],
)
def test_headers_in_other_languages(header):
    data = dataset(write("prices.csv", f"{header}\n2020-01-02;2;4;1;3;50"))
    (series,) = data.series
    assert (data.target, series.y[0]) == ("close", 3)
    found = {name: series.covariates[name][0] for name in ("open", "high", "low", "volume")}
    assert found == {"open": 2, "high": 4, "low": 1, "volume": 50}


@given(st.text(max_size=12) | st.sampled_from(["Close (USD)", "Var%", "1. open", "Объём"]))
def test_normalising_a_column_name_twice_changes_nothing(header):
    assert bench.column_name(bench.column_name(header)) == bench.column_name(header)


def frame_of(text):
    return bench_files.bench_read(write("prices.csv", text), bench.Layout())


def test_dividends_splits_and_sectors_get_one_name_and_one_convention():
    frame = frame_of("""
        Symbol,Sector,Date,Close,Dividends,Stock Splits
        A,Tech,2020-01-02,8,0.5,0
        A,Tech,2020-01-03,2,,4:1
        A,Tech,2020-01-06,4,0,0.5
        B,,2020-01-06,4,0,
    """)
    assert list(frame["dividend"]) == [0.5, 0, 0, 0]
    assert list(frame["split"]) == [1, 4, 0.5, 1]
    assert [series.group for series in dataset("prices.csv").series] == ["Tech", None]


def test_the_layout_and_everything_left_out_are_reported():
    frame = frame_of("""
        My prices
        Date;Open;Close*;Change;Comment
        13.01.2020;1,5;2,5;0,1;fine
        14.01.2020;0,22 Dividend
        14.01.2020;2,5;3,5;oops;
        15.01.2020;2,5;4,5;0,2;
        Total;6,5;10,5;;
        Source: my broker
    """)
    assert list(frame["close"]) == [2.5, 3.5, 4.5]
    assert frame.attrs["notes"] == [
        "Left out 1 row of totals or other figures around the table.",
        "Left out 1 row of dividends or splits among the prices.",
        "Treated 1 unreadable cell of Change as missing.",
    ]
    assert frame.attrs["reading"] == {
        "format": "CSV",
        "separator": "semicolon",
        "header": "line 2",
        "lines of text skipped": "7, 8",
        "dates": "column 'Date', day first, as in '13.01.2020'",
        "decimal mark": "comma",
        "shape": "one series",
        "columns": "open = 'Open', close = 'Close*', change = 'Change'",
        "columns not used": "Comment",
    }


def test_a_last_line_cut_in_the_middle_of_a_number_is_left_out():
    frame = frame_of("date,close,volume\n2020-01-02,101,5\n2020-01-03,102,5\n2020-01-06,10")
    assert list(frame["close"]) == [101, 102]
    assert frame.attrs["notes"] == ["Left out the last line, 4, which is cut short."]
