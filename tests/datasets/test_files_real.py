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


def test_the_real_panel_is_read_whole(real_data):
    every = dataset(real_data / "market" / "panel_wiki_2010_2016.csv.gz").series
    assert (len(every), sum(len(series.y) for series in every)) == (490, 856_362)
