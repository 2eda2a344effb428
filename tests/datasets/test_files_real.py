import json

import pandas as pd
import pytest

from support import dataset


def test_real_exports_give_their_known_values(real_data):
    exports = real_data / "exports"
    known = json.loads((exports / "expected.json").read_text())
    assert len(known) == 23
    for name, expected in known.items():
        every = dataset(exports / name).series
        first = next(s for s in every if s.name == expected.get("first_series", s.name))
        assert (len(every), sum(len(s.y) for s in every)) == (expected["series"], expected["rows"])
        for place, which in ((0, "first"), (-1, "last")):
            assert first.y[place] == expected[f"{which}_value"], name
            assert first.dates[place] == pd.Timestamp(expected[f"{which}_date"]), name


@pytest.mark.parametrize(("folder", "apple"), [("wiki", "AAPL"), ("eod", "EOD-AAPL")])
def test_real_folders_agree_with_pandas(real_data, folder, apple):
    path = real_data / "market" / folder
    every = {series.name: series for series in dataset(path, target="close").series}
    assert every.keys() == {file.stem for file in path.iterdir()}
    for name, series in every.items():
        plain = pd.read_csv(path / f"{name}.csv", index_col="Date", float_precision="round_trip")
        as_traded = series.y / series.shares
        assert list(as_traded) == pytest.approx(list(plain["Close"].sort_index().dropna()), 1e-12)
    assert every[apple].covariates["split"][every[apple].dates.get_loc("2014-06-09")] == 7


@pytest.mark.parametrize(
    ("name", "options", "rows", "last_date"),
    [
        ("unix_before_july_1979.csv", {}, 150, "1979-10-26 14:30"),
        ("unix_ms_then_us.csv", {}, 120, "2025-02-28"),
        ("klines_no_header.csv", {}, 200, "2020-05-01 16:35"),
        ("workbook_with_contents_sheet.xlsx", {}, 150, "2019-07-30"),
        ("monthly_then_annual.csv", {"target": "Mkt-RF"}, 120, "2019-12"),
        ("year_dot_month.xlsx", {"date_format": "%Y.%m"}, 120, "2019-12"),
        ("yyyymm_from_1871.csv", {}, 900, "1945-12"),
        ("crsp_letter_code.csv", {}, 119, "2019-06-18"),
    ],
)
def test_samples_of_academic_sources_are_read_whole(real_data, name, options, rows, last_date):
    (series,) = dataset(real_data / "cases" / name, **options).series
    assert (len(series.y), series.dates[-1]) == (rows, pd.Timestamp(last_date))


def test_the_real_panel_is_read_whole(real_data):
    every = dataset(real_data / "market" / "panel_wiki_2010_2016.csv.gz").series
    assert (len(every), sum(len(series.y) for series in every)) == (490, 856_362)
