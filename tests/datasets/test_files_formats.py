import gzip
import zipfile
from datetime import datetime, time
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import bench
from bench_files import limits
from support import dataset, prices, write
from workbooks import workbook

DAY = datetime(2020, 1, 2)


def values(source, **options):
    return {series.name: list(series.y) for series in dataset(source, **options).series}


def test_a_format_is_known_by_its_content():
    frame = prices(20).round({"close": 4})
    frame.to_parquet("a.parquet.gzip", compression="gzip")
    frame.to_csv("b.xls", sep="\t", index=False)
    frame.to_csv("c.csv.gz", compression=None)
    frame.to_csv("d.csv", compression="gzip")
    frame.to_excel("e.xlsx")
    Path("e.xlsx").rename("e.xls")
    for name in ("a.parquet.gzip", "b.xls", "c.csv.gz", "d.csv", "e.xls"):
        assert list(values(name).values()) == [list(frame["close"])]


def test_parquet_with_dates_decimals_and_lists():
    columns = {"day": [DAY.date()], "close": [Decimal("1.250")], "tags": [["a"]], "ticker": ["007"]}
    pd.DataFrame(columns).to_parquet("p.parquet")
    assert values("p.parquet") == {"007": [1.25]}


def test_a_workbook_with_a_cover_titles_a_margin_and_a_sheet_of_dividends():
    rows = [["Prices"], [None, "Saved", DAY], [], [None, "Date", "Close"], [None, DAY, 1.5]]
    book = workbook(
        Cover=[["Made by me"]],
        Empty=[],
        Prices=[*rows, [], [None, "Source: my broker"]],
        Paid=[["Date", "Dividends"], [DAY, 0.2]],
    )
    assert values(book) == {"book": [1.5]}
    assert "Left out sheets with no dated rows: Cover, Empty." in dataset(book).notes
    assert "Left out sheets with no prices: Paid." in dataset(book).notes


def test_a_number_cell_keeps_its_value_among_texts_with_a_decimal_comma():
    rows = [["Datum", "Kurs"], [DAY, 1.234], ["2020-01-03", "1.234,5"], ["2020-01-06", "1.234"]]
    assert values(workbook(S=rows)) == {"book": [1.234, 1234.5, 1234]}


def test_cells_of_day_numbers_and_of_times():
    (series,) = dataset(workbook(S=[["Date", "Time", "y"], [43832, time(9, 30), 1]])).series
    assert series.dates[0] == pd.Timestamp("2020-01-02 09:30")


def test_a_csv_file_pasted_into_one_column():
    assert values(workbook(S=[["Date,Close"], ["2020-01-02,1.5"]])) == {"book": [1.5]}


def test_dates_that_a_spreadsheet_half_converted_are_refused():
    with pytest.raises(bench.InputError, match="swapped day and month"):
        dataset(workbook(S=[["Date", "Close"], [datetime(2020, 10, 1), 1], ["13/01/2020", 2]]))


def test_a_bad_cell_is_named_by_sheet_and_row():
    book = workbook(A=[["Date", "y"], [DAY, 1]], B=[["title"], [], ["Date", "y"], [DAY, "oops"]])
    with pytest.raises(bench.InputError, match="in the sheet 'B', row 4 has 'oops'"):
        dataset(book)


def test_a_folder_of_mixed_layouts_and_stray_files():
    write("f/A.csv", "Date,Close,Adj Close\n2020-01-02,2,1.5")
    write("f/BRK.B.txt", "Datum;Schlusskurs\n13.01.2020;2,5")
    prices(1).assign(close=3.5).to_parquet("f/C.parquet")
    prices(1).assign(close=4.5).to_csv("f/D.csv.gz")
    write("f/GONE.csv", "Date,Close\n")
    write("f/sectors.csv", "Symbol,Sector\nA,Tech")
    for stray in (
        "README",
        "README.txt",
        ".DS_Store",
        "._A.csv",
        "~$A.xlsx",
        "get.py",
        "old/A.csv",
    ):
        write(f"f/{stray}", "\0")
    assert values("f") == {"A": [1.5], "BRK.B": [2.5], "C": [3.5], "D": [4.5]}
    notes = " ".join(dataset("f").notes)
    assert "no dated rows: GONE.csv, sectors.csv" in notes
    assert "adj_close is missing from 3 files. Used close in BRK.B.txt" in notes
    assert values("f", target="close")["A"] == [2]


def test_files_that_name_their_series_are_joined():
    write("f/2019.csv", "ticker,date,close\nA,2019-12-31,1\nB,2019-12-31,3")
    write("f/2020.csv", "ticker,date,close\nA,2020-01-02,2")
    assert values("f") == {"A": [1, 2], "B": [3]}


def test_files_whose_one_column_is_named_like_the_file():
    write("f/DEXUSEU.csv", "DATE,DEXUSEU\n2020-01-02,1.1")
    write("f/DEXJPUS.csv", "DATE,DEXJPUS\n2020-01-02,108.4")
    assert values("f") == {"DEXJPUS": [108.4], "DEXUSEU": [1.1]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,close\n2020-01-02,oops", "in the file 'B.csv', line 2"),
        ("2020-01-02,1\n2020-01-03,2", "in the file 'B.csv', no header"),
        ("date,rainfall\n2020-01-02,1", "'B.csv' has no close"),
    ],
)
def test_a_file_of_a_folder_is_never_dropped_silently(text, message):
    write("f/A.csv", "date,close\n2020-01-02,1")
    write("f/B.csv", text)
    with pytest.raises(bench.InputError, match=message):
        dataset("f")


@pytest.mark.parametrize("method", ["to_csv", "to_parquet", "to_excel"])
def test_a_file_cut_in_half_is_refused(method):
    path = Path("p.xlsx" if method == "to_excel" else "p.gz")
    getattr(prices(), method)(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(bench.InputError, match=r"cannot be opened|cut short"):
        dataset(path)


def test_a_zip_archive_is_not_taken_for_a_workbook():
    with zipfile.ZipFile("p.zip", "w") as archive:
        archive.writestr("p.csv", "date,close")
    with pytest.raises(bench.InputError, match="Unpack it"):
        dataset("p.zip")


def test_a_file_past_the_size_limit_is_refused_unread():
    with Path("huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(bench.InputError, match="limit of 2 GB"):
        dataset("huge.csv")


def test_the_size_limit_counts_what_is_unpacked(monkeypatch):
    frame = prices(20, note="x" * 10_000)
    text = frame.to_csv().encode()
    Path("one.csv.gz").write_bytes(gzip.compress(text))
    Path("members.csv.gz").write_bytes(gzip.compress(text) + gzip.compress(b"\n"))
    frame.to_parquet("p.parquet")
    frame.assign(note=frame["note"] + frame.index.astype(str)).to_excel("p.xlsx")
    for number in range(4):
        write(f"folder/{number}.csv", frame[:5].to_csv())
    sources = ["one.csv.gz", "members.csv.gz", "p.parquet", "p.xlsx", "folder"]
    assert all(dataset(source).series for source in sources)
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    for source in sources:
        assert Path(source).stat().st_size < limits.MAX_BYTES
        with pytest.raises(bench.InputError, match="over the limit"):
            dataset(source)


def test_empty_cells_count_towards_the_limit():
    book = openpyxl.load_workbook(workbook(S=[["date", "y"], [DAY, 1]]))
    book["S"]["ZZ1000000"] = "stray"
    book.save("book.xlsx")
    header = ",".join(["date", *(f"T{number}" for number in range(1000))])
    for source in ("book.xlsx", write("blank.csv", header + "\n" * 300_000)):
        with pytest.raises(bench.InputError, match="limit of 250,000,000 cells"):
            dataset(source)
