import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
from support import dataset, ohlcv, panel, prices, walk


def table(data):
    (only,) = data.series
    return pd.DataFrame({data.target: only.y, **only.covariates}, only.dates)


@given(
    st.sampled_from([("W-MON", "W-MON"), ("week", "W"), ("monthly", "ME"), ("q", "QE")]),
    st.sampled_from(["last", "mean"]),
    st.integers(0, 1000),
)
def test_each_column_is_what_pandas_gives(rules, aggregate, seed):
    frame = prices(200, seed, **ohlcv(walk(200, seed)), rate=walk(200, seed + 1))
    frame = frame.sample(frac=0.8, random_state=seed).sort_values("ds")
    ways = {"open": "first", "high": "max", "low": "min", "volume": "sum", "rate": "last"}
    theirs = frame.set_index("ds").resample(rules[1]).agg({"close": aggregate} | ways).dropna()
    ours = table(dataset(frame, resample=rules[0], aggregate=aggregate))
    assert len(theirs) - 1 <= len(ours) <= len(theirs)
    assert list(ours.index) == list(theirs.index[: len(ours)])
    np.testing.assert_allclose(ours[theirs.columns], theirs[: len(ours)])


def test_dividends_add_up_and_splits_multiply():
    frame = prices(5, start="2020-01-06", dividend=[0, 1, 0, 0.5, 0], split=[1, 2, 1, 3, 1])
    week = table(dataset(frame, resample="W-FRI")).iloc[0]
    assert (week["dividend"], week["split"]) == (1.5, 6)


def test_series_that_end_a_week_on_different_days_share_its_date():
    whole = prices(10, start="2020-01-06")
    full, short = dataset(panel(a=whole, b=whole.drop(index=4)), resample="W-FRI").series
    assert list(short.dates) == list(full.dates) == list(whole["ds"][[4, 9]])
    assert short.y[0] == whole["close"][3]


@pytest.mark.parametrize(
    ("dates", "period", "last"),
    [
        (pd.bdate_range("2018-01-01", "2018-03-29"), "M", "2018-03-31"),  # before Good Friday
        (pd.bdate_range("2018-01-01", "2018-03-28"), "M", "2018-02-28"),
        (pd.date_range("2018-01-01", "2018-03-30"), "M", "2018-02-28"),
        (pd.date_range("2018-01-01", "2018-12-01", freq="MS"), "Q", "2018-12-31"),
        (pd.date_range("2018-01-31", "2018-08-31", freq="ME"), "Q", "2018-06-30"),
        (pd.date_range("2018-01-01", "2018-01-03 23:00", freq="h"), "D", "2018-01-03"),
        (pd.date_range("2018-01-01", "2018-01-03 11:00", freq="h"), "D", "2018-01-02"),
    ],
)
def test_an_unfinished_last_period_is_left_out(dates, period, last):
    data = dataset(pd.DataFrame({"ds": dates, "close": walk(len(dates))}), resample=period)
    assert data.series[0].dates[-1] == pd.Timestamp(last)
    assert any("unfinished" in note for note in data.notes) == (
        dates[-1].date() > pd.Timestamp(last).date()
    )


def test_only_an_averaged_target_gets_the_note_about_predictability():
    assert dataset(prices(23), resample="W").notes == ()
    assert "look predictable" in dataset(prices(23), resample="W", aggregate="mean").notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resample": "fortnight"}, "give day, week"),
        ({"resample": "W"}, "per week of monthly data"),
        ({"resample": "Y"}, "does not finish one year"),
    ],
)
def test_what_cannot_be_resampled_is_refused(options, message):
    frame = pd.DataFrame({"ds": pd.date_range("2020", periods=6, freq="MS"), "y": 1.0})
    with pytest.raises(bench.InputError, match=message):
        dataset(frame, **options)


def test_tesla_has_501_weekly_means(real_data):
    file = real_data / "market/TSLA_2010_2020_kaggle.csv"
    ours = dataset(file, target="close", resample="W-MON", aggregate="mean").series[0].y
    theirs = pd.read_csv(file, index_col=0, parse_dates=True)["Close"].resample("W-MON").mean()
    assert len(ours) == 501
    np.testing.assert_allclose(ours, theirs)
