import pandas as pd
import pytest

import bench
from support import dataset, panel, prices, write


@pytest.mark.parametrize(
    ("text", "message", "option", "expected"),
    [
        ("date,y\n01/02/2020,1", "--date-format", {"date_format": "%d/%m/%Y"}, {"2020-02-01": 1}),
        ("date,y\n20/01/13,1", "--date-format", {"date_format": "%y/%m/%d"}, {"2020-01-13": 1}),
        (
            "date,time,y\n01/02/2020,4:00 PM,1",
            "--date-format",
            {"date_format": "%d/%m/%Y"},
            {"2020-02-01 16:00:00": 1},
        ),
        ("date;y\n2020-01-02;1.234", "--decimal", {"decimal": ","}, {"2020-01-02": 1234}),
        ('date,y\n2020-01-02,"1,234"', "--decimal", {"decimal": "."}, {"2020-01-02": 1234}),
        ("date,bid,ask\n2020-01-02,1,2", "--target", {"target": "ASK"}, {"2020-01-02": 2}),
        ("date,volume\n2020-01-02,5", "--target", {"target": "volume"}, {"2020-01-02": 5}),
        (
            "a,b,y\n2020-01-02,2020-01-03,1",
            "--date-column",
            {"date_column": "b"},
            {"2020-01-03": 1},
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_resolves_it(text, message, option, expected):
    with pytest.raises(bench.InputError, match=message):
        dataset(write("prices.csv", text))
    (series,) = dataset("prices.csv", **option).series
    assert dict(zip(series.dates.astype(str), series.y, strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("date,close", "no rows"),
        ("2020-01-02,1\n2020-01-03,2", "no header"),
        ("title\n\ndate,close\n2020-01-02,1\n\n2020-01-03,oops", "line 6 has 'oops' as its close"),
        ("date,close\n2020-01-02,1\n2020-02-30,2", "line 3 has '2020-02-30'"),
        ("date,close\n13/01/2020,1\n14/01/2020,1\n01/15/2020,2", "line 4 has '01/15/2020'"),
        ("date,close\n2020-01-02,1\n,2", "line 3 has values but no date"),
        ("date,close\n2020-01-02,999.5\n2020-01-03,1,000.5", "line 3 has more cells"),
        ("date;close\n2020-01-02;1,5\n2020-01-03;1,6\n2020-01-06;1.7", "line 4 has '1.7'"),
        ('date,close,note\n2020-01-02,1,"a\n2020-01-03,2,b', "line 2 opens a quote"),
        ("date,close,vol\n2020-01-02,999.5,1.2M\n2020-01-03,1,234.5,1.3M", "line 3 has more cells"),
        ("date,close,vol\n2020-01-02,999.5,\n2020-01-03,1,234.5,", "line 3 has more cells"),
        ("date,close\n2020-01-02,12,50 €", "line 2 has more cells"),
        ("Date Adj Close Volume\n2020-01-02 100.5 5000", "more or fewer words"),
        (
            "date,open,close\n2020-01-02,1,2\ndate,close,open\n2020-01-03,2,1",
            "line 3 is a second header",
        ),
        ("date,y\n050103,1\n050104,2", "not a date in a known format"),
        (
            "date,y\n" + "\n".join(f"12/31/{year % 100:02},1" for year in range(1905, 2000)),
            "century",
        ),
        ("date,Close,close\n2020-01-02,1,2", "same name"),
        ("ds,y\n1,5\n2,6", "not a date"),
        ("2020-01-02,5,4,6,5\n2020-01-03,5,4,6,5", "no header"),
        ("Factors, by month\n,SMB\n202311,1\n202312,2\n2023,3", "line 5 has '2023'"),
        ("date,close\n2020-01-02,1e999", "infinite"),
        ("\x89PNG\x00\x00", "not Excel, Parquet, or text"),
        ("date,close\n,1000\n2020-01-02,1", "line 2 has values but no date"),
        ("date,close\n2020-01-02,1\n\ndate,amount\n2020-01-03,9", "line 4 is a second header"),
        ("date,close\n2020-01-02,12 5", "line 2 has '12 5'"),
        ("date,close\n2020-12-01,1\n13/01/2020,2", "swapped day and month"),
        ("Date,AAPL,Date,MSFT\n2020-01-02,1,2020-01-03,2", "hold different dates"),
        ("name,2020-01-02,2020-01-03,2020-01-06,2020-01-07\nA,1,2,3,4", "Transpose"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(text, message):
    with pytest.raises(bench.InputError, match=message):
        dataset(write("prices.csv", text))


def test_two_closes_for_one_date_are_refused_naming_the_series_and_the_date():
    frame = panel(**{f"T{number}": prices(20) for number in range(150)})
    pd.concat([frame, frame[-1:].assign(close=1.0)]).to_csv("prices.csv", index=False)
    with pytest.raises(bench.InputError, match="T149 on 2020-01-28 has rows that differ"):
        dataset("prices.csv")
