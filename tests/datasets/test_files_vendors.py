"""Made-up rows in the layouts of vendors and programs. Each holds the same two closes."""

from pathlib import Path

import pandas as pd
import pytest

import bench
import bench_files
from support import dataset, days, write

EXPORTS = {
    "MetaTrader 4": """
        2024.01.12,00:00,9,12,8,10.5,700
        2024.01.15,00:00,10,12,8,11.25,800""",
    "MetaTrader 5": """
        <DATE>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>
        2024.01.12\t10.5\t7\t0\t2
        2024.01.15\t11.25\t8\t0\t2""",
    "HistData": """
        20240112 170000;9;12;8;10.5;0
        20240115 170000;10;12;8;11.25;0""",
    "Interactive Brokers": """
        date,close,barCount
        20240112 09:30:00 US/Eastern,10.5,7
        20240115 09:30:00 US/Eastern,11.25,8""",
    "Dukascopy": """
        Local time,Close
        12.01.2024 00:00:00.000 GMT+0100,10.5
        15.01.2024 00:00:00.000 GMT+0100,11.25""",
    "Polygon": """
        v,o,c,h,l,t
        700,9,10.5,12,8,1705035600000
        800,10,11.25,12,8,1705294800000""",
    "Bloomberg": """
        ,SPX Index,SPX Index
        ,Last Price,Volume
        Dates,PX_LAST,PX_VOLUME
        1/15/2024,11.25,#N/A N/A
        1/12/2024,10.5,700""",
    "Compustat": """
        gvkey,datadate,tic,prccd
        001690,20240112,ACME,10.5
        001690,20240115,ACME,11.25""",
    "SDMX": """
        FREQ,TIME_PERIOD,OBS_VALUE,DECIMALS
        D,2024-01-12,10.5,4
        D,2024-01-15,11.25,4""",
    "futures": """
        Date,Last,Settle
        2024-01-12,10.4,10.5
        2024-01-15,11.2,11.25""",
    "a fund": """
        Fund Name,Acme 500

        As Of,NAV per Share,Ex-Dividends,Shares Outstanding
        "Jan 15, 2024",$11.25,--,"900,000"
        "Jan 12, 2024",$10.50,--,"901,000"
        """,
    "Nasdaq Nordic": """
        sep=;
        Date;Bid;Closing price;Total volume;
        2024-01-15;11,20;11,25;800;
        2024-01-12;10,40;10,50;700;""",
    "text formulas": """
        Date,Ticker,Close
        ="2024-01-12",="0700",="10.5"
        ="2024-01-15",="0700",="11.25"
        """,
    "JavaScript": """
        Date,Close
        Fri Jan 12 2024 00:00:00 GMT-0500 (Eastern Standard Time),10.5
        Mon Jan 15 2024 00:00:00 GMT-0500 (Eastern Standard Time),11.25""",
}


@pytest.mark.parametrize("vendor", EXPORTS)
def test_when_a_vendor_saved_the_file_then_it_needs_no_option(vendor):
    (series,) = dataset(write("export.csv", EXPORTS[vendor])).series
    assert list(series.dates.strftime("%Y-%m-%d")) == ["2024-01-12", "2024-01-15"]
    assert list(series.y) == [10.5, 11.25]


def test_when_dates_are_iso_weeks_then_each_is_its_monday():
    (series,) = dataset(write("weeks.csv", "week,y\n2020-W53,1\n2021-W01,2")).series
    assert list(series.dates.astype(str)) == ["2020-12-28", "2021-01-04"]


@pytest.mark.parametrize("header", ["日付,終値,name", "Date,Close,Name"])
@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "utf-16-le"])
def test_when_the_encoding_is_not_known_then_the_refusal_names_the_option(encoding, header, capfd):
    text = f"{header}\n2024/01/12,2,日本電信\n2024/01/15,3,日本電信\n2024/01/15,4,東京\n"
    file = Path("prices.csv")
    file.write_bytes(text.encode(encoding))
    with pytest.raises(bench.InputError, match="--encoding"):
        dataset(file)
    assert not capfd.readouterr().err
    every = dataset(file, encoding=encoding).series
    assert {series.name: list(series.y) for series in every} == {"日本電信": [2, 3], "東京": [4]}
    table = bench_files.bench_read_columns(file, bench.Layout(encoding=encoding), (), ("name",))
    assert table.iloc[2, 2] == "東京"


@pytest.mark.parametrize("encoding", ["ascii", "no-such-encoding"])
def test_when_the_named_encoding_does_not_fit_then_no_other_is_tried(encoding):
    with pytest.raises(bench.InputError, match=f"cannot read it with --encoding {encoding}"):
        dataset(write("prices.csv", "Date,Clôture\n2024-01-12,2"), encoding=encoding)


def test_when_accents_are_stored_apart_then_the_name_is_the_same():
    frame = pd.DataFrame({"ds": days(2), "unique_id": "Nestle\u0301", "y": 1.0})
    assert dataset(frame).series[0].name == "Nestlé"


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_when_a_workbook_is_read_then_no_library_warns():
    pd.DataFrame({"Date": days(2), "Close": 1.5}).to_excel("book.xlsx", index=False)
    assert list(dataset("book.xlsx").series[0].y) == [1.5, 1.5]
