import numpy as np
import pandas as pd
import pytest

import bench
from support import dataset, days, panel, plan, prices, walk, write

TICKERS = ("AAPL", "BRK_B", "NA", "XOM")


def stocks():
    return panel(**{name: prices(5, seed) for seed, name in enumerate(TICKERS)})


def names(**options):
    return [each.name for each in dataset(stocks(), **options).series]


def groups(text):
    return [each.group for each in dataset(stocks(), groups=write("groups.csv", text)).series]


@pytest.mark.parametrize(
    "wanted", ["XOM,BRK_B", "xom, brk.b", "XOM BRK-B", ["XOM", "BRK_B", "XOM"]]
)
def test_series_are_picked_however_they_are_typed(wanted):
    assert names(series=wanted) == ["BRK_B", "XOM"]


def test_a_group_picks_its_series():
    file = write("groups.csv", "ticker,sector\nAAPL,Big Tech\nNA,Big Tech\nXOM,Energy\n")
    assert names(groups=file, series="big tech") == ["AAPL", "NA"]


def test_an_unknown_series_is_refused_with_the_known_ones():
    with pytest.raises(bench.InputError, match=r"no series 'APPL'\. It has AAPL, BRK_B"):
        names(series="XOM,APPL")


@pytest.mark.parametrize(
    "text",
    [
        'Symbol,Name,Sector\nAAPL,"Apple, Inc.",Tech\nBRK.B,B,Finance\nNA,N,Finance\nZ,Z,Other\n',
        "sector;ticker\nTech;aapl\nFinance;brk-b\nFINANCE.;NA\n;XOM\n",
        "AAPL,Tech\nBRK_B,Finance\nNA,Finance\nNA,Finance\n",
    ],
)
def test_groups_are_read_with_or_without_a_header(text):
    assert groups(text) == ["Tech", "Finance", "Finance", None]
    assert dataset(stocks(), groups="groups.csv").notes == ("No group for 1 series: XOM.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,sector\nAAPL,Tech\nAAPL,Food\n", "AAPL in both Tech and Food"),
        ("ticker,sector\nIBM,Tech\n", "names none of the series"),
        ("ticker,a,b\nAAPL,Tech,US\n", "with the header group or sector"),
        ("ticker,name\nAAPL,Apple\n", "with the header group or sector"),
    ],
)
def test_ambiguous_groups_are_refused(text, message):
    with pytest.raises(bench.InputError, match=message):
        groups(text)


def test_the_real_constituents_give_their_sectors(real_data):
    file = real_data / "market/constituents_2017-03.csv"
    listed = pd.read_csv(file, keep_default_na=False)
    frame = pd.DataFrame({"unique_id": listed["Symbol"], "ds": days(1)[0], "close": 1.0})
    found = {each.name: each.group for each in dataset(frame, groups=file).series}
    assert found == dict(zip(listed["Symbol"], listed["Sector"], strict=True))


class PooledMean:
    """Forecasts the mean of all that it was shown, so any later row would show."""

    def fit(self, history, task):
        self.fit_panel([history], task)

    def fit_panel(self, histories, task):
        self.mean = np.concatenate([history.y for history in histories]).mean()

    def predict(self, history, task):
        return bench.Forecast(point=np.full(task.horizon, self.mean))


def test_when_tickers_start_and_end_inside_the_test_period_then_each_is_scored_where_it_exists():
    dates = days(100)
    frame = panel(whole=prices(100), early=prices(70, 1), late=prices(100, 2)[45:])
    model = bench.ModelSpec("pooled", PooledMean, pooled=True)
    run = bench.run(model, frame, test_start=dates[40].to_pydatetime(), refit=10, jobs=1)
    pooled = run.forecasts.query("model == 'pooled'")
    cutoffs = {name: list(rows["cutoff"]) for name, rows in pooled.groupby("unique_id")}
    # The late one joins at the first refit where it has half of the 40 training rows.
    expected = {"whole": dates[39:99], "early": dates[39:69], "late": dates[69:99]}
    assert cutoffs == {name: list(each) for name, each in expected.items()}
    for cutoff, y_hat in zip(pooled["cutoff"], pooled["y_hat"], strict=True):
        fitted_on = dates[39 + (dates.get_loc(cutoff) - 39) // 10 * 10]
        shown = frame[frame["ds"] <= fitted_on].groupby("unique_id").filter(lambda x: len(x) >= 20)
        assert y_hat == pytest.approx(shown["close"].mean())
    assert run.scores["rel_rmse"].notna().all()


def test_when_the_vix_stands_among_prices_then_models_see_it_as_a_level():
    made = plan(panel(**{"SPY": prices(), "^VIX": prices(seed=1)}))
    assert [tested.history.kind for tested in made.tested] == ["price", "level"]


def stock(seed, split, vendor):
    """300 days with a split on row 281 and a dividend on row 50, as a vendor would write them."""
    true, row = walk(300, seed), np.arange(300)
    shares = np.where(row < 281, 1.0, split)
    plain = shares if vendor == "raw" else split  # Yahoo adjusts even its plain columns
    frame = pd.DataFrame(
        {"ds": days(300), "open": 0.99 * true / plain, "close": true / plain}
        | {"volume": (1000.0 + row) * plain, "dividend": (row == 50) * 2.0 / plain}
        | {"adj_close": true / split * np.where(row < 50, 0.98, 1)}
        | {"split": np.where(row == 281, split, 1.0)}
    )
    return frame[["ds", "adj_close", "split"]] if vendor == "adjusted only" else frame


@pytest.mark.parametrize("vendor", ["raw", "yahoo", "adjusted only"])
@pytest.mark.parametrize(
    "options",
    [{}, {"end": "2020-12-31"}, {"resample": "W-MON"}, {"resample": "M", "aggregate": "mean"}],
)
def test_when_a_split_comes_later_then_nothing_that_models_see_before_it_changes(vendor, options):
    def seen(split):
        stock(9, split, vendor).to_csv("peer.csv", index=False)
        frame = panel(a=stock(0, split, vendor), b=stock(1, 1.0, vendor))
        made = plan(frame, covariates=["peer.csv lag=0", "calendar"], origins=3, **options)
        return [tested.history for tested in made.tested]

    for plain, split in zip(seen(1.0), seen(7.0), strict=True):
        before = plain.dates < days(300)[281]
        assert before.sum() > 10
        assert "peer" in plain.covariates
        np.testing.assert_allclose(split.y[before], plain.y[before], rtol=1e-12)
        for name, values in plain.covariates.items():
            np.testing.assert_allclose(split.covariates[name][before], values[before], rtol=1e-12)
