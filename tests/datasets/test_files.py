import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bench
import bench_files.text_file
from support import dataset, days, panel, prices, walk, write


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
    "%m/%d/%Y 12:00 AM",
]


@given(
    separator=st.sampled_from(",;\t|"),
    number=st.sampled_from(list(NUMBERS)),
    date_format=st.sampled_from(DATES),
    headers=st.sampled_from(
        [("date", "close"), ("DATE", " CLOSE "), ("Date", "Close/Last"), ("", "Close")]
    ),
    title=st.sampled_from(["", "Prices\n\n", "Exported on 2021-05-06, by me\n"]),
    footer=st.sampled_from(["", "\n\n", "\nSource: my broker\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newest_first=st.booleans(),
)
def test_one_table_in_many_spellings_gives_the_same_numbers(
    separator, number, date_format, headers, title, footer, ending, encoding, newest_first
):
    dates, values = days(45), np.round(walk(45) * 10, 2)
    frame = pd.DataFrame({0: dates.strftime(date_format), 1: map(NUMBERS[number], values)})
    table = frame[:: -1 if newest_first else 1].to_csv(sep=separator, header=headers, index=False)
    lines = table.splitlines()
    text = title + "\n".join([*lines[:9], "", separator, *lines[9:]]) + footer
    Path("prices.csv").write_bytes(text.replace("\n", ending).encode(encoding))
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
        ("date,close\n2020-01-02,1\ndate,close\n2020-01-03,2", {"2020-01-02": 1, "2020-01-03": 2}),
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
def test_an_ambiguous_file_names_the_option_that_settles_it(text, message, option, expected):
    with pytest.raises(bench.InputError, match=message):
        read(text)
    assert read(text, **option) == expected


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
        ("date,y\n050103,1\n050104,2", "no date in a known form"),
        (
            "date,y\n" + "\n".join(f"12/31/{year % 100:02},1" for year in range(1905, 2000)),
            "century",
        ),
        ("date,Close,close\n2020-01-02,1,2", "same name"),
        ("ds,y\n1,5\n2,6", "no date"),
        ("date,close\n2020-01-02,1e999", "infinite"),
        ("PK\x03\x04\x00\x00", "not text"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(text, message):
    with pytest.raises(bench.InputError, match=message):
        read(text)


def test_a_file_past_the_size_limit_is_refused_unread():
    with Path("huge.csv").open("wb") as file:
        file.truncate(bench_files.text_file.MAX_BYTES + 1)
    with pytest.raises(bench.InputError, match="limit of 1 GB"):
        dataset("huge.csv")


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


def test_two_closes_for_one_date_are_refused_naming_the_series_and_the_date():
    frame = panel(**{f"T{number}": prices(20) for number in range(150)})
    pd.concat([frame, frame[-1:].assign(close=1.0)]).to_csv("prices.csv", index=False)
    with pytest.raises(bench.InputError, match="T149 on 2020-01-28 has rows that differ"):
        dataset("prices.csv")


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


def test_real_exports_are_read_right_or_refused(real_data):
    exports, read_right = real_data / "exports", 0
    for name, expected in json.loads((exports / "expected.json").read_text()).items():
        try:
            every = dataset(exports / name).series
        except bench.InputError:
            continue
        first = next((s for s in every if s.name == expected.get("first_series")), every[0])
        assert (len(every), sum(len(s.y) for s in every)) == (expected["series"], expected["rows"])
        for place, which in ((0, "first"), (-1, "last")):
            assert first.y[place] == expected[f"{which}_value"], name
            assert first.dates[place] == pd.Timestamp(expected[f"{which}_date"]), name
        read_right += 1
    assert read_right >= 17
