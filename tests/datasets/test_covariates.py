from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
from bench.core.settings import make_settings
from bench.runs.study_files import read_study, study_text
from support import dataset, days, panel, prices, walk


def save(name, dates, **columns):
    """A covariate file, whose values are 1, 2, 3 and so on unless given."""
    columns = columns or {"x": np.arange(1.0, len(dates) + 1)}
    pd.DataFrame({"date": dates, **columns}).to_csv(name, index=False)
    return name


def every(frequency, start, periods):
    return pd.date_range(start, periods=periods, freq=frequency)


def joined(dates, covariate, **options):
    frame = pd.DataFrame({"ds": dates, "close": walk(len(dates))})
    (only,) = dataset(frame, covariates=covariate, **options).series
    return pd.Series(only.covariates["x"], only.dates)


@pytest.mark.parametrize(
    ("frequency", "first", "option", "known"),
    [
        ("B", "2020-01-06", "", "2020-01-07"),
        ("B", "2020-01-06", " lag=0", "2020-01-06"),
        ("h", "2020-01-06 09:00", "", "2020-01-07"),
        ("W-MON", "2020-01-06", "", "2020-01-20"),
        ("MS", "2020-01-01", "", "2020-04-01"),
        ("ME", "2020-01-31", "", "2020-04-01"),
        ("MS", "2020-01-01", " lag=45d", "2020-02-15"),
        ("QS", "2020-01-01", "", "2020-07-01"),
        ("QE", "2020-03-31", "", "2020-07-01"),
        ("QS", "2020-01-01", " lag=4m", "2020-05-01"),
        ("YS", "2020-01-01", "", "2022-01-01"),
    ],
)
def test_a_value_is_first_seen_when_it_was_published(frequency, first, option, known):
    file = save("x.csv", every(frequency, first, 8))
    assert joined(every("D", "2020", 800), file + option).first_valid_index() == pd.Timestamp(known)


def test_a_holiday_of_the_covariate_takes_its_last_value_and_never_its_next():
    save("x.csv", days(5), x=[1, np.nan, np.nan, 4, 5])
    assert list(joined(days(5), "x.csv lag=0")) == [1, 1, 1, 4, 5]


def test_bars_see_a_days_value_only_on_the_next_day():
    bars, file = every("h", "2020-01-02", 48), save("x.csv", days(3))
    assert list(joined(bars, file)) == list(joined(bars, "x.csv lag=0")) == [1] * 24 + [2] * 24
    assert list(joined(bars, "x.csv lag=9h")[8:10]) == [1, 2]


def test_short_bars_see_a_long_bar_only_once_it_has_ended():
    save("x.csv", every("h", "2020-01-02 09:00", 3))
    seen = joined(every("15min", "2020-01-02 10:00", 8), "x.csv lag=0")
    assert list(seen) == [1, 1, 1, 2, 2, 2, 2, 3]  # the bar of 10:45 ends with that of 10:00


def test_a_resampled_row_holds_nothing_from_after_its_last_observation():
    file = save("x.csv", every("D", "2020-01-06", 14))
    assert list(joined(days(10, "2020-01-06"), f"{file} lag=0", resample="W-SUN")) == [5, 12]


@settings(max_examples=15)
@given(
    st.sampled_from(["6h", "B", "W", "MS", "QE"]),
    st.sampled_from([None, "W-MON", "M"]),
    st.integers(200, 299),
)
def test_later_values_change_no_earlier_row(frequency, resample, row):
    dates, cutoff = pd.date_range("2019", "2021-06", freq=frequency), days(300)[row]

    def seen(factor):
        file = save("x.csv", dates, x=walk(len(dates)) * np.where(dates > cutoff, factor, 1))
        return joined(days(300), file, resample=resample)[:cutoff]

    assert seen(1).notna().all()
    pd.testing.assert_series_equal(seen(1), seen(1000))


def test_real_gdp_is_not_seen_before_it_was_published(real_data):
    file = real_data / "market/GDP.csv"
    gdp = pd.read_csv(file, index_col=0, parse_dates=True)["GDP"]
    (index,) = dataset("sp500", covariates=file).series
    quarters = pd.Series(gdp.index, gdp.to_numpy())[index.covariates["gdp"]]
    assert (pd.DatetimeIndex(quarters) + pd.DateOffset(months=4) <= index.dates).all()


def test_columns_are_named_after_their_dataset_column_or_series():
    save("factors.csv", days(5), smb=1.0, hml=2.0)
    save("peer.csv", days(5), close=3.0, volume=4.0)
    panel(p=prices(5, close=5.0), q=prices(5, close=6.0)).to_csv("pair.csv", index=False)
    given = ["factors.csv,pair.csv", "peer.csv", "peer.csv column=Volume", "peer.csv name=again"]
    covariates = dataset(prices(5), covariates=given).series[0].covariates
    expected = {"smb": 1, "hml": 2, "peer": 3, "peer_volume": 4, "again": 3, "p": 5, "q": 6}
    assert {name: values[-1] for name, values in covariates.items()} == expected


def test_a_panel_of_the_same_series_is_joined_by_name():
    save("mood.csv", [*days(2)] * 2, ticker=list("BBAA"), mood=[1, 2, 3, 4])
    data = dataset(panel(A=prices(2), B=prices(2), C=prices(2)), covariates="mood.csv lag=0")
    seen = [each.covariates["mood"] for each in data.series]
    np.testing.assert_array_equal(seen, [[3, 4], [1, 2], [np.nan, np.nan]])


def test_late_starts_early_ends_and_leading_columns_are_noted():
    y = walk(300)
    short, ahead = (
        save("a.csv", days(300)[10:200]),
        save("b.csv", days(299), b=y[1:] + walk(299, seed=1)),
    )
    notes = dataset(prices(300), covariates=[f"{short} lag=0", f"{ahead} lag=0"]).notes
    assert notes[:2] == (
        "Some rows come before a covariate's first value, and so lack it: x in 10 rows.",
        "Some rows come long after a covariate's last value, and keep that value: x in 90 rows.",
    )
    assert notes[2].startswith("A change in b predicts")


@pytest.mark.parametrize(
    ("dates", "option", "message"),
    [
        (days(9), " lag=-1", "is not a lag"),
        (days(9), " lag=9999y", "too long"),
        (days(9), " name=close", "'close' is taken"),
        (days(9), " column=z", "no numeric column 'z'"),
        (days(9, "2030-01-01"), "", "outside the data"),
        (every("6MS", "2015", 12), "", "irregular"),
        (["01/02/2020", "02/03/2020", "03/01/2020"], "", "date-format="),
    ],
)
def test_an_unusable_covariate_is_refused(dates, option, message):
    with pytest.raises(bench.InputError, match=message):
        joined(days(20), save("x.csv", dates) + option)


def test_the_calendar_and_declared_columns_are_known_in_advance():
    file = save("x.csv", every("MS", "2020", 3))
    frame = prices(3, start="2020-01-30", Earnings=[0, 1, 0], other=1.0)
    data = dataset(frame, covariates=f"calendar,{file}", known="earnings, x")
    assert {name: list(data.series[0].covariates[name]) for name in data.known} == {
        "earnings": [0, 1, 0],
        "x": [1, 1, 2],
        "calendar_month": [1, 1, 2],
        "calendar_day": [30, 31, 3],
        "calendar_weekday": [3, 4, 0],
    }


@pytest.mark.parametrize(
    "copy",
    [
        "close",
        "3 * close + 1",
        "log(close)",
        "close.shift(-1)",
        "close.shift(1)",
        "close.diff()",
        "(100 * close.pct_change()).round(2)",
        "close.diff() > 0",
        "volume",
    ],
)
def test_a_copy_of_the_target_cannot_be_known(copy):
    frame = prices(200, volume=walk(200, 5))
    frame["x"] = eval(copy, {"log": np.log}, dict(frame.items())).astype(float)
    with pytest.raises(bench.InputError, match="x cannot be known in advance, as it is a copy"):
        dataset(frame, known="x")


@pytest.mark.parametrize(
    ("name", "message"),
    [("Close", "the target"), ("open", "market data"), ("vix", "market data"), ("z", "no numeric")],
)
def test_market_columns_cannot_be_known(name, message):
    with pytest.raises(bench.InputError, match=message):
        dataset(prices(20, start="2015-01-01", open=1.0), covariates="vix", known=name)


def test_a_scheduled_event_with_a_strong_effect_may_be_known():
    event = np.random.default_rng(0).integers(0, 2, 200)
    frame = pd.DataFrame({"ds": days(200), "y": 5 * event + walk(200) / 20, "event": event})
    assert dataset(frame, known="event").known == ("event",)


def test_a_study_finds_its_files_after_a_move(monkeypatch):
    Path("old/runs").mkdir(parents=True)
    panel(A=prices(9), B=prices(9)).to_csv("old/p.csv", index=False)
    Path("old/g.csv").write_text("ticker,sector\nA,x\nB,y\n")
    options = {
        "groups": "old/g.csv",
        "covariates": [save("old/my x.csv", days(9)) + " lag=1", "calendar"],
    }
    first = dataset("old/p.csv", **options)
    text = study_text(make_settings(first.pinned), Path("old/runs").resolve())
    assert str(Path.cwd()) not in text
    Path("old/runs/study.toml").write_text(text)
    Path("old").rename("new")
    monkeypatch.chdir("new")
    stored = read_study(Path("runs/study.toml"))
    assert dataset(stored.pop("dataset"), **stored).fingerprint() == first.fingerprint()
