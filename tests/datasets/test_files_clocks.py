"""Bars of several markets must be in the order in which they happened."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
from support import dataset, walk, write

ZONES = ["Europe/London", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney"]


def bars(times):
    return pd.DataFrame({"Datetime": times, "Close": walk(len(times)).round(2)})


def session(zone, start="2024-03-04"):
    """From 9:00 to 16:00 on the local clock, for five weeks in which some clocks change."""
    hours = pd.date_range(start, periods=35 * 24, freq="h", tz=zone)
    return hours[(hours.hour >= 9) & (hours.hour <= 16) & (hours.weekday < 5)]


def saved(frames, shape):
    long = pd.concat(frame.astype(object).assign(ticker=name) for name, frame in frames.items())
    if shape == "frame":
        return long
    if shape == "long":
        return write("long.csv", long.to_csv(index=False))
    if shape == "sheets":
        with pd.ExcelWriter("book.xlsx") as book:
            for name, frame in frames.items():
                frame.astype({"Datetime": str}).to_excel(book, sheet_name=name, index=False)
        return "book.xlsx"
    Path(shape).mkdir(exist_ok=True)
    for name, frame in frames.items():
        getattr(frame, f"to_{shape}")(f"{shape}/{name}.{shape}", index=False)
    return shape


def dates(source):
    return [list(series.dates) for series in dataset(source).series]


SHAPES = ["csv", "parquet", "sheets", "long", "frame"]


@pytest.mark.parametrize("shape", SHAPES)
@settings(max_examples=5)
@given(st.lists(st.sampled_from(ZONES), min_size=2, max_size=2, unique=True))
def test_when_series_have_different_offsets_then_all_are_in_utc(shape, zones):
    times = [session(zone) for zone in zones]
    source = saved({"A": bars(times[0]), "B": bars(times[1])}, shape)
    assert dates(source) == [list(each.tz_convert(None)) for each in times]
    assert "converted to UTC" in dataset(source).reading


@pytest.mark.parametrize("shape", SHAPES)
def test_when_series_share_a_zone_then_they_keep_its_clock(shape):
    times = [session("America/New_York", start) for start in ("2024-03-04", "2024-03-18")]
    source = saved({"A": bars(times[0]), "B": bars(times[1])}, shape)
    assert dates(source) == [list(each.tz_localize(None)) for each in times]


@pytest.mark.parametrize("shape", SHAPES)
def test_when_daily_bars_are_stamped_at_local_midnight_then_they_keep_their_dates(shape):
    days = pd.bdate_range("2024-03-04", periods=30)
    with_live_bar = days[:-1].append(days[-1:] + pd.Timedelta(hours=11))
    frames = {"A": bars(days.tz_localize(ZONES[1])), "B": bars(with_live_bar.tz_localize(ZONES[4]))}
    assert dates(saved(frames, shape)) == [list(days), list(with_live_bar)]


def test_when_the_clock_goes_back_in_one_file_then_the_whole_folder_is_in_utc():
    night = pd.date_range("2023-11-05", periods=30, freq="h", tz="America/New_York")
    source = saved({"A": bars(night), "B": bars(night[5:])}, "csv")
    assert dates(source) == [list(night.tz_convert(None)), list(night[5:].tz_convert(None))]


def test_when_unix_times_stand_beside_offsets_then_they_are_utc():
    times = session("America/New_York")
    source = saved({"A": bars(times), "B": bars(times.astype("int64") // 10**9)}, "csv")
    assert dates(source) == [list(times.tz_convert(None))] * 2


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        (("-05:00", ""), "A 2024-01-02 09:30:00 has a UTC offset and B .* has no time zone"),
        ((" US/Eastern", " Europe/London"), "us/eastern and B .* has europe/london"),
    ],
)
def test_when_the_offsets_of_some_files_are_unknown_then_the_folder_is_refused(zones, message):
    for name, zone in zip("AB", zones, strict=True):
        write(f"f/{name}.csv", f"date,close\n2024-01-02 09:30{zone},1\n2024-01-02 10:30{zone},2")
    with pytest.raises(bench.InputError, match=f"different time zones: .*{message}"):
        dataset("f")


@pytest.mark.parametrize(
    ("zone", "day", "hour"),
    [("America/New_York", "2023-11-05", "01"), ("Europe/Berlin", "2023-10-29", "02")],
)
def test_when_an_hour_repeats_without_offsets_then_the_refusal_names_the_clocks(zone, day, hour):
    times = pd.date_range(day, periods=200, freq="15min", tz=zone).tz_localize(None)
    with pytest.raises(bench.InputError, match=f"{day} {hour}:00:00, as when the clocks go back"):
        dataset(bars(times))
    with pytest.raises(bench.InputError, match="--series-column"):
        dataset(bars(times.append(times)))
