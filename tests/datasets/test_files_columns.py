from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
import bench_files
from support import days, walk, write


def forecasts(table, **options):
    layout = bench.Layout(**options)
    return bench_files.bench_read_columns(table, layout, ("ds", "cutoff"), ("unique_id",))


def groups(text):
    frame = bench_files.bench_read_columns(write("g.csv", text), bench.Layout(), (), ("symbol",))
    return [list(frame), *frame.to_numpy().tolist()]


@pytest.mark.parametrize("form", ["frame", "csv", "german", "parquet", "xlsx"])
@pytest.mark.parametrize("stamps", [days(10), np.arange(1995, 2005)])
def test_forecasts_keep_their_headers_and_every_digit(form, stamps):
    columns = {"unique_id": "007", "ds": stamps[1:], "Cutoff": stamps[:-1]}
    frame = pd.DataFrame(columns | {"AutoARIMA-lo-80": walk(9), "y": np.nan})
    path = Path(f"f.{form}")
    if form == "xlsx":
        frame = frame.round({"AutoARIMA-lo-80": 10})  # a workbook keeps fewer digits
        frame.to_excel(path, index=False, startrow=2)
    elif form == "parquet":
        frame.to_parquet(path)
    elif form == "german":  # no cutoff has a day past the 12th; the last ds settles the order
        frame = frame[:8]
        frame.to_csv(path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    else:
        frame.to_csv(path, index=False)
    read = forecasts(frame if form == "frame" else path)
    pd.testing.assert_frame_equal(read, frame, check_exact=True)


def test_a_forecast_that_is_not_a_number_is_refused():
    rows = "".join(f"2020-01-0{day},2020-01-01,{y}\n" for day, y in ((2, 1), (3, 2), (4, "oops")))
    with pytest.raises(bench.InputError, match="line 4 has 'oops' as its Naive"):
        forecasts(write("f.csv", "ds,cutoff,Naive\n" + rows))


def test_forecasts_on_two_sheets_need_the_sheet_to_be_named():
    with pd.ExcelWriter("f.xlsx") as book:
        for name in "AB":
            pd.DataFrame({"ds": days(2), "y": ord(name)}).to_excel(book, sheet_name=name)
    with pytest.raises(bench.InputError, match=r"sheets A, B all hold tables.*--sheet"):
        forecasts(Path("f.xlsx"))
    assert list(forecasts(Path("f.xlsx"), sheet="B")["y"]) == [66, 66]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "My list\n\nSymbol;Sector\nNA;Banks, big\n;\n",
            [["Symbol", "Sector"], ["NA", "Banks, big"]],
        ),
        ("A\tHealth Care\n007\tTech\n", [["A", "Health Care"], ["007", "Tech"]]),
        (
            "Symbol,Founded\nA,1902\nB,1888\nC,2013 (1888)\n",
            [["Symbol", "Founded"], ["A", "1902"], ["B", "1888"], ["C", "2013 (1888)"]],
        ),
    ],
)
def test_a_list_needs_no_dates(text, expected):
    assert groups(text) == expected
