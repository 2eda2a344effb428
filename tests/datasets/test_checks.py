import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
from bench.data.checks import tidy, usable_rows
from support import cli, dataset, days, panel, prices, walk


@given(st.randoms(use_true_random=False), st.booleans())
def test_order_repeats_and_blanks_leave_exactly_the_distinct_filled_rows(random, categorical):
    rows = [
        (name, day, random.choice([np.nan, 1.0, 2.0, 3.0]), random.choice([np.nan, 7.0]))
        for name in ("b", "a", "10", "9")
        for day in random.sample(list(days(8)), random.randint(0, 8))
    ] + [("z", days(1)[0], 1.0, 7.0)]
    messy = rows + random.choices(rows, k=3)
    random.shuffle(messy)
    frame = pd.DataFrame(messy, columns=["unique_id", "ds", "y", "x"])
    frame = frame.astype({"unique_id": "category"}) if categorical else frame
    series = usable_rows("messy", tidy("messy", frame), "y")[0].series("y")
    found = [
        (each.name, *row)
        for each in series
        for row in zip(each.dates, each.y, np.nan_to_num(each.covariates["x"]), strict=True)
    ]
    assert found == sorted((*row[:3], np.nan_to_num(row[3])) for row in rows if row[2] > 0)


def test_when_the_last_of_150_tickers_has_two_closes_for_a_date_then_both_are_named():
    frame = panel(**{f"T{number:03}": prices(5, close=10.0) for number in range(150)})
    with pytest.raises(bench.InputError, match=r"T149 on 2020-01-07 .* close is 10 and 11\."):
        dataset(pd.concat([frame, frame[-1:].assign(close=11.0)]))


def test_a_series_without_any_value_is_named():
    data = dataset(panel(a=prices(5), b=prices(5).assign(close=np.nan)))
    assert data.notes == ("Left out 5 rows with a missing close, and with them all of b.",)


def test_an_infinite_covariate_is_missing():
    data = dataset(prices(3, ratio=[1, np.inf, 2]))
    assert np.array_equal(data.series[0].covariates["ratio"], [1, np.nan, 2], equal_nan=True)


def test_jumps_gaps_and_stale_prices_are_found_where_they_are():
    split, stale, zero = prices(60), prices(60), prices(60)
    split.loc[30:, "close"] /= 2
    stale.loc[10:15, "close"] = stale["close"][10]
    stale.loc[40:43, "close"] = stale["close"][40]  # four are too few
    zero.loc[5, "close"] = -3
    gap = prices(60).drop(index=range(20, 35))
    data = dataset(panel(clean=prices(60), gap=gap, split=split, stale=stale, zero=zero))
    assert list(data.flaws.itertuples(index=False, name=None)) == [
        ("jump", "split", days(60)[30], pytest.approx(-0.5, abs=0.02)),
        ("gap", "gap", days(60)[35], 22),
        ("stale", "stale", days(60)[10], 6),
        ("not positive", "zero", days(60)[5], -3),
    ]
    assert f"split on 2020-02-12 ({split['close'].pct_change()[30]:.0%})" in data.notes[0]
    assert np.array_equal(data.series[2].y, split["close"])


def test_no_data_issue_spans_two_series():
    early, late = prices(3, close=10.0), prices(3, start="2021-01-01", close=10.0)
    assert dataset(panel(a=early, b=late, c=late.assign(close=99.0))).notes == ()


def test_many_data_issues_make_one_short_note():
    frame = prices(10, close=[10.0, 11, 10, 11, 10, 5, 6, 5, 6, 5])
    (note,) = dataset(panel(**{f"T{number}": frame for number in range(200)})).notes
    assert note.startswith("200 jumps the size of a split, in 200 series, such as T0 on")
    assert len(note) < 300


def test_a_raw_close_with_a_split_points_to_the_adjusted_one():
    frame = prices(20, adj_close=walk(20))
    frame.loc[:9, "close"] *= 7
    assert dataset(frame).notes == ()
    assert "--target adj_close" in dataset(frame, target="close").notes[0]


@pytest.mark.parametrize(
    ("file", "columns", "options", "kind", "tradable"),
    [
        ("acme", ["Close"], {}, "price", True),
        ("acme", ["Open", "Close"], {"target": "open"}, "price", False),
        ("acme", ["Close"], {"resample": "W", "aggregate": "mean"}, "price", False),
        ("acme", ["Close"], {"resample": "W"}, "price", True),
        ("acme", ["sales"], {}, None, False),
        ("acme", ["mid"], {"kind": "price"}, "price", True),
        ("VIX_daily", ["OPEN", "CLOSE"], {}, "level", False),
        ("VIXY", ["Close"], {}, "price", True),
        ("10-Year Bond Yield", ["Price"], {}, "level", False),
        ("dividend_yield_fund", ["Close", "Volume"], {}, "price", True),
        ("spx_and_vix", ["Close", "VIX"], {}, "price", True),
        ("fredgraph", ["DGS10"], {}, "level", False),
        ("fredgraph", ["DEXUSEU"], {}, "price", True),
        ("fredgraph", ["EXUSEU"], {"aggregate": "mean"}, "price", False),
    ],
)
def test_only_a_price_available_at_the_cutoff_is_tradable(file, columns, options, kind, tradable):
    frame = pd.DataFrame({"Date": days(20), **dict.fromkeys(columns, walk(20))})
    frame.to_csv(f"{file}.csv", index=False)
    data = dataset(f"{file}.csv", **options)
    assert (data.kind, data.tradable) == (kind, tradable)


@pytest.mark.parametrize("name", ["^VIX", "DGS10", "US10Y", "SOFR", "VIX Index"])
@pytest.mark.parametrize("volume", [{}, {"volume": [9.0] * 20}])
def test_when_a_level_stands_among_prices_then_the_panel_is_not_tradable(name, volume):
    level = prices(20, close=[1.0, 2.0] * 10)  # doubles, which a price would be flagged for
    frame = panel(**{"AAPL": prices(20, **volume), name: level})
    data = dataset(frame)
    assert not bench.inspect(frame).tradable
    assert {each.name: each.kind or data.kind for each in data.series} == {
        "AAPL": "price",
        name: "level",
    }
    assert [note.split(".")[0] for note in data.notes] == [
        f"Only prices are tradable, which excludes {name}"
    ]
    assert dataset(frame, series="AAPL").tradable
    assert dataset(frame, kind="price").tradable


def test_when_old_bars_are_filled_in_then_zeros_are_missing_and_flat_ones_noted():
    y, is_old = walk(60), np.arange(60) < 25
    frame = prices(60, open=np.where(is_old, 0, y), high=np.where(is_old, y, y + 1), low=y)
    data = dataset(frame)
    np.testing.assert_array_equal(data.series[0].covariates["open"], np.where(is_old, np.nan, y))
    assert data.notes[0].startswith("Zeros of open (25 rows) count as missing.")
    assert list(data.flaws.itertuples(index=False, name=None)) == [("flat", "data", days(1)[0], 25)]


def test_returns_named_after_an_index_are_no_price():
    assert dataset(pd.DataFrame({"ds": days(60), "SP500": np.diff(walk(61))})).kind is None


def test_real_files_have_their_kinds_and_data_issues(real_data):
    assert dataset(real_data / "market/VIX_daily.csv").kind == "level"
    assert dataset(real_data / "market/DEXUSEU.csv").tradable
    flaws = dataset(real_data / "market/panel_wiki_2010_2016.csv.gz").flaws
    found = set(zip(flaws["unique_id"], flaws["ds"].astype(str), strict=True))
    assert {("AAL", "2013-12-09"), ("EXPE", "2011-12-22")} <= found


def test_the_bundled_index_points_to_the_live_one():
    data = dataset("sp500")
    assert "--dataset 'yahoo:^GSPC'" in data.notes[0]
    assert data.reading == (
        "sp500: adj_close (price), 5,031 rows, trading days, 1999-01-04 to 2018-12-31."
    )


def test_inspect_gives_the_checked_rows():
    frame = panel(b=prices(4, volume=5.0, group="x"), a=prices(3, 1, volume=6.0, group="y"))
    seen = bench.inspect(frame[::-1])
    expected = frame.sort_values(["unique_id", "ds"]).reset_index(drop=True)
    pd.testing.assert_frame_equal(seen.frame, expected, check_like=True)
    assert list(seen.series["rows"]) == [3, 4]
    assert "2 series, 7 rows" in repr(seen)
    assert bench.inspect(frame[:1]).to_dict()["series"][0]["rows"] == 1


def test_the_inspect_command_prints_json():
    prices(3, close=[1.5, 4.0, np.nan]).to_csv("acme.csv", index=False)
    told = json.loads(cli("inspect", "acme.csv", "--json").stdout)
    assert told["target"] == "close"
    assert told["series"] == [
        {"name": "acme", "group": None, "rows": 2}
        | {"first_date": "2020-01-01", "last_date": "2020-01-02"}
        | {"first_value": 1.5, "last_value": 4.0}
    ]
    assert [flaw["flaw"] for flaw in told["flaws"]] == ["jump"]
