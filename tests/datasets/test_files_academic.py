"""Made-up figures in the layouts of the standard sources of academic finance."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
import bench_files
from support import dataset, days, walk, write
from workbooks import workbook

MONTHS = pd.date_range("2010-01-01", periods=36, freq="MS")
LEVELS = np.round(walk(36), 2)
RETURNS = np.round(LEVELS - 100, 2)


def pairs(source, **options):
    (series,) = dataset(source, **options).series
    return list(zip(series.dates, series.y, strict=True))


def french_table(title, header, dates, values):
    others = ",    0.50" * (header.count(",") - 1)
    rows = [f"{date:>6},{value:8.2f}{others}" for date, value in zip(dates, values, strict=True)]
    return "\r\n".join(["", *title, header, *rows, ""])


@pytest.mark.parametrize("header", [",Mkt-RF,SMB,HML,RF", ",Mom   ", ",<= 0,Lo 30,Dec 2,Hi 10"])
@pytest.mark.parametrize(
    ("dates", "form", "title", "second_form"),
    [
        (MONTHS, "%Y%m", ["Annual Factors:", "January-December"], "%Y"),
        (MONTHS, "%Y%m", ["  Average Equal Weighted Returns -- Monthly"], "%Y%m"),
        (days(36, "1926-07-01"), "%Y%m%d", ["  Equal Weighted Returns -- Daily"], "%Y%m%d"),
    ],
)
def test_when_tables_follow_each_other_then_the_first_is_read(
    header, dates, form, title, second_form
):
    later = dates.strftime(second_form).unique()
    text = (
        "Made from the 202401 database.\r\nThe portfolios, formed in June, exclude banks, funds\r\n"
        "and trusts. Missing data are indicated by -99.99 or -999.\r\n"
        + french_table(["  Value Weighted Returns"], header, dates.strftime(form), RETURNS)
        + french_table(title, header, later, np.ones(len(later)))
        + french_table(["  For year t, with BE of t-1, as of June"], header, [2010], [7])
        + "\r\nCopyright 2024 Someone\r\n"
    )
    Path("factors.CSV").write_bytes(text.encode())
    target = header.split(",")[1].strip()
    assert pairs("factors.CSV", target=target) == list(zip(dates, RETURNS, strict=True))
    (note,) = dataset("factors.CSV", target=target).notes
    assert f"first table. The next, {title[0].strip()!r}, starts at line 44" in note


def test_when_titles_head_series_that_have_names_then_all_are_read():
    rows = "ticker,date,close\nA,2020-01-02,1\nSecond company\nB,2020-01-02,2"
    assert [series.name for series in dataset(write("long.csv", rows)).series] == ["A", "B"]


def test_when_a_number_stands_for_a_gap_or_a_midpoint_then_the_reader_passes_it_on():
    file = write("codes.csv", "Missing data are -99.99.\n\n,Soda\n199001,-99.99\n199002,-20.5")
    assert list(bench_files.bench_read(file, bench.Layout())["soda"]) == [-99.99, -20.5]


def shillers_workbook():
    header = [
        ["Stock market data, updated"],
        [None, "S&P", None, "Date  ", "Real", "Total", None, "Ratio"],
        ["Date", "P", "E", "Fraction", "Price", "Price", "Earnings", "Earnings", None, "CAPE"],
    ]
    rows = [
        [date.year + date.month / 100, level, 1, date.year + 0.5, 2, 3, 4, 5, None, "NA"]
        for date, level in zip(MONTHS, LEVELS, strict=True)
    ]
    footer = [None, "Dec price is Dec 1st close", "Estimated"]
    return workbook(Disclaimer=[["Use with care, or not at all."]], Data=[*header, *rows, footer])


def test_when_a_date_is_a_year_and_a_month_after_the_point_then_point_one_is_october():
    expected = list(zip(MONTHS, LEVELS, strict=True))
    assert pairs(shillers_workbook(), target="P", date_format="%Y.%m") == expected
    with pytest.raises(bench.InputError, match=r"'2010.01'.*--date-format.*%Y\.%m"):
        dataset("book.xlsx", target="P")
    with pytest.raises(bench.InputError, match=r"'Price' and 'Price'.*--target"):
        dataset("book.xlsx", date_format="%Y.%m")


@pytest.mark.parametrize(
    ("spellings", "months"),
    [
        (["2010.09", "2010.1", "2010.11"], [9, 10, 11]),
        (["2010.1", "2010.11", "2010.12"], [10, 11, 12]),
        (["2010.1", "2010.2", "2010.10"], [1, 2, 10]),
    ],
)
def test_when_months_after_the_point_are_text_then_the_column_shows_their_form(spellings, months):
    file = write("m.csv", "\n".join(["Date,y", *(f"{text},1" for text in spellings)]))
    assert [date.month for date, _ in pairs(file, date_format="%Y.%m")] == months


@pytest.mark.parametrize("start", ["1871-01", "2001-01"])
def test_when_months_are_six_digits_then_any_century_is_read(start):
    months = pd.date_range(start, periods=36, freq="MS")
    table = pd.DataFrame({"yyyymm": months.strftime("%Y%m").astype(int), "Price": LEVELS})
    table.to_csv("m.csv", index=False)
    assert pairs("m.csv") == pairs(table) == list(zip(months, LEVELS, strict=True))


@pytest.mark.parametrize("options", [{}, {"target": "Index"}])
def test_when_sheets_hold_months_quarters_and_years_then_one_must_be_named(options):
    def sheet(header, dates):
        return [[header, "Index", "b/m"], *([date, 4.44, "NaN"] for date in dates)]

    book = workbook(
        Monthly=sheet("yyyymm", [187111, 187112, 187201]),
        Quarterly=sheet("yyyyq", [18713, 18714, 18721]),
        Annual=sheet("yyyy", [1871, 1872, 1873]),
    )
    with pytest.raises(bench.InputError, match="--sheet"):
        dataset(book, **options)
    for name, last in (("Monthly", "1872-01"), ("quarterly", "1872-01"), ("Annual", "1873-01")):
        assert pairs(book, sheet=name, **options)[2] == (pd.Timestamp(last), 4.44)
    with pytest.raises(bench.InputError, match="not one of its sheets: Monthly, Quarterly, Annual"):
        dataset(book, sheet="Daily")


@pytest.mark.parametrize("latest", ["9/2/2025", "9/22/2025"])
def test_when_a_workbook_has_a_table_of_contents_then_its_data_is_read(latest):
    contents = [
        [None, "Workbook Contents"],
        [None, "Worksheet Name", "Description", "# Of Series", "Frequency", "Latest Data for"],
        [None, "Data 1", "Crude Oil", 1, "Daily", latest],
        [None, "Release Date:", "9/4/2025"],
        [None, "For Help, Contact:", "(555) 555-0100"],
    ]
    data = [
        ["Back to Contents", "Data 1: Crude Oil"],
        ["Sourcekey", "RWTC"],
        ["Date", "Cushing, OK Spot Price FOB (Dollars per Barrel)"],
        *zip(days(36).to_pydatetime(), LEVELS, strict=True),
    ]
    book = workbook(Contents=contents, **{"Data 1": data})
    assert pairs(book) == list(zip(days(36), LEVELS, strict=True))


def test_when_a_return_is_a_letter_code_then_it_is_missing_and_counted():
    rows = ["10001,20190102,C", "10001,20190103,0.016432", "10001,20190104,-0.0066"]
    data = dataset(write("crsp.csv", "\n".join(["PERMNO,date,RET", *rows])))
    assert [(series.name, list(series.y)) for series in data.series] == [
        ("10001", [0.016432, -0.0066])
    ]
    assert "Treated 1 unreadable cell of RET as missing." in data.notes


def test_when_a_ticker_changes_or_is_reused_then_the_permno_names_the_series():
    text = """
        PERMNO,date,TICKER,RET
        10001,02JAN2019,OLD,0.01
        10001,03JAN2019,NEW,0.02
        10001,04JAN2019,,0.03
        10002,07JAN2019,OLD,0.04
    """
    every = dataset(write("crsp.csv", text)).series
    assert {each.name: list(each.y) for each in every} == {
        "10001": [0.01, 0.02, 0.03],
        "10002": [0.04],
    }


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
@pytest.mark.parametrize("start", ["1927-12-30", "1962-01-02", "1970-01-02", "1979-04-02"])
def test_when_unix_times_are_small_or_negative_then_they_are_read(start, unit):
    times = pd.date_range(f"{start} 14:30", periods=36, freq="101D")
    counts = (times - pd.Timestamp(0)) // pd.Timedelta(1, unit)
    pd.DataFrame({"time": counts, "close": LEVELS}).to_csv("t.csv", index=False)
    assert pairs("t.csv") == list(zip(times, LEVELS, strict=True))


def test_when_klines_lack_a_header_and_change_their_unit_then_the_fifth_column_is_the_close():
    times, lines = pd.date_range("2024-12-31", periods=36, freq="h"), []
    for time, close in zip(times, LEVELS, strict=True):
        start = time.value // (10**6 if time.year < 2025 else 10**3)
        lines.append(f"{start},100,200,50,{close},12.5,{start + 3599999},1000.5,40,6.1,500.2,0")
    assert pairs(write("k.csv", "\n".join(lines))) == list(zip(times, LEVELS, strict=True))
    assert list(dataset("k.csv").series[0].covariates) == ["open", "high", "low", "volume"]


def test_when_digits_spell_a_date_and_a_time_then_they_are_no_unix_time():
    file = write("t.csv", "timestamp,y\n202401020930,1\n202401021030,2")
    with pytest.raises(bench.InputError, match="--date-format"):
        dataset(file)
    assert pairs(file, date_format="%Y%m%d%H%M")[0] == (datetime(2024, 1, 2, 9, 30), 1)


@pytest.mark.parametrize("updated", ["25.09.2024 12:08:55 Uhr", "2024-09-25 12:08:55"])
def test_when_a_central_bank_describes_the_series_under_its_header_then_that_is_skipped(updated):
    lines = [
        '"";BBEX3.D.USD;BBEX3.D.USD_FLAGS',
        '"";Euro-Referenzkurs / 1 EUR = ... USD;',
        *["Dezimalstellen;4;", "Einheit;USD;"] * 7,
        f"Stand vom;{updated};",
        "2019-12-31;.;Kein Wert vorhanden",
        *(f"{day:%Y-%m-%d};1,0921;" for day in days(36)),
        '"";Bemerkung zur Methodik.',
    ]
    assert pairs(write("b.csv", "\n".join(lines))) == [(day, 1.0921) for day in days(36)]
    assert dataset("b.csv").target == "bbex3_d_usd"


@pytest.mark.parametrize(
    ("header", "is_revised"),
    [
        ("observation_date,GS10", True),
        ("DATE,FEDFUNDS", True),
        ("DATE,VALUE", True),
        ("DATE,GDP_PC1,UNRATE", True),
        ("Date,FEDFUNDS", False),
        ("DATE,OPEN,CLOSE", False),
    ],
)
def test_when_a_file_is_in_freds_format_then_its_figures_count_as_revised(header, is_revised):
    file = write("f/a.csv", f"{header}\n2020-01-01{',1' * header.count(',')}")
    write("f/b.csv", "Date,Close\n")
    for source in (file, file.parent, pd.read_csv(file)):
        assert bench_files.bench_read(source, bench.Layout()).attrs["revised"] is is_revised
