import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
from bench.core.contract import date_text
from bench.data.future_dates import exchange_name, next_dates
from support import dataset

DAY = pd.Timedelta(days=1)


@pytest.fixture(autouse=True)
def _few_exchanges(monkeypatch):
    """Building all of the calendars takes seconds."""
    names = ["XAMS", "XETR", "XLON", "XNYS", "LSE"]
    monkeypatch.setattr(exchange_calendars, "get_calendar_names", lambda **_: names)


def after(dates, horizon, exchange=None):
    dating = next_dates(pd.DatetimeIndex(dates), horizon, exchange)
    return " ".join(map(date_text, dating.dates)), dating.rule


def weekdays(first, last, without=""):
    return pd.bdate_range(first, last).drop(pd.to_datetime(without.split()))


def bars(days, first="09:30", last="15:30"):
    return np.concatenate([pd.date_range(f"{d} {first}", f"{d} {last}", freq="h") for d in days])


@pytest.mark.parametrize(
    ("end", "expected"),
    [("2012-10-26", "2012-10-31 2012-11-01"), ("2018-07-02", "2018-07-03 2018-07-05")],
)
def test_when_the_dates_are_new_yorks_then_its_closures_are_skipped(end, expected):
    dates, rule = after(dataset("sp500", end=end).series[0].dates, 2)
    assert (dates, "XNYS" in rule) == (expected, True)


def test_when_the_missing_days_are_english_bank_holidays_then_london_is_recognised():
    holidays = "2018-01-01 2018-03-30 2018-04-02 2018-05-07 2018-05-28"
    dates, rule = after(weekdays("2017-12-28", "2018-08-24", holidays), 1)
    assert (dates, "XLON" in rule) == ("2018-08-28", True)


def test_when_two_exchanges_fit_and_then_disagree_then_neither_is_picked():
    days = weekdays("2018-01-02", "2018-05-18", "2018-03-30 2018-04-02 2018-05-01")
    assert after(days, 1)[1].endswith("any of XAMS and XETR; --exchange names one")
    assert after(days, 1, "XETR")[0] == "2018-05-22"  # Whit Monday


@pytest.mark.parametrize("without", ["", "2018-02-06 2018-03-14 2018-04-11 2018-06-19"])
def test_when_no_exchange_fits_then_weekdays_are_used_and_it_says_so(without):
    dates, rule = after(weekdays("2018-01-02", "2018-07-03", without), 4)
    assert dates == "2018-07-04 2018-07-05 2018-07-06 2018-07-09"
    assert "without any holiday" in rule


def test_when_a_calendars_records_end_then_it_says_so():
    assert "not on record" in after(weekdays("2090-01-02", "2090-03-01"), 1, "XSHG")[1]


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ("2018-03-09 2018-03-16 2018-03-23 2018-03-29", "2018-04-06 2018-04-13"),
        (
            "2018-01-31 2018-02-28 2018-03-29 2018-04-30 2018-06-29 2018-07-31",
            "2018-08-31 2018-09-28",
        ),
        (
            "2018-01-02 2018-02-01 2018-03-01 2018-04-02 2018-07-02 2018-08-01",
            "2018-09-03 2018-10-01",
        ),
        ("2018-01-31 2018-02-28 2018-04-30 2018-05-31 2018-06-29", "2018-07-31 2018-08-31"),
        ("2018-01-15 2018-02-15 2018-03-15", "2018-04-15 2018-05-15"),
        ("2018-01-01 2018-01-15 2018-01-29", "2018-02-12 2018-02-26"),
    ],
)
def test_when_rows_are_far_apart_then_the_steps_keep_their_pattern(dates, expected):
    assert after(dates.split(), 2)[0] == expected


@pytest.mark.parametrize(
    ("rule", "extra", "expected"),
    [
        ("W-MON", "2025-09-26", "2025-09-29 2025-10-06"),
        ("W-MON", "2025-09-28", "2025-09-29 2025-10-06"),
        ("W-SUN", "2025-09-26", "2025-09-28 2025-10-05"),
        ("W-FRI", "2025-09-23", "2025-09-26 2025-10-03"),
        ("MS", "2025-09-30", "2025-10-01 2025-11-01"),
        ("ME", "2025-09-12", "2025-09-30 2025-10-31"),
        ("QS", "2025-08-14", "2025-10-01 2026-01-01"),
        ("QE", "2025-08-14", "2025-09-30 2025-12-31"),
        ("YS", "2025-08-14", "2026-01-01 2027-01-01"),
        ("B", "2025-09-26 15:59:58", "2025-09-29 2025-09-30"),
    ],
)
def test_when_a_vendor_adds_a_row_for_the_latest_day_then_the_next_usual_date_is_step_1(
    rule, extra, expected
):
    usual = pd.date_range(end=pd.Timestamp(extra).normalize() - DAY, periods=40, freq=rule)
    assert after([*usual, extra], 2)[0] == expected


@settings(max_examples=30)
@given(
    st.sampled_from(["D", "B", "W-FRI", "ME", "MS", "BME", "QS", "QE", "YE", "h", "15min"]),
    st.integers(0, 400),
    st.integers(1, 40),
)
def test_when_pandas_made_the_dates_then_the_steps_go_on_as_pandas_does(rule, shift, horizon):
    rows = 400 if rule in ("h", "15min") else 60
    start = pd.Timestamp("1990-01-01") + pd.Timedelta(days=shift)
    dates = pd.date_range(start, periods=rows + horizon, freq=rule)
    if rule in ("h", "15min"):  # long enough to show that weekends trade too
        dates = pd.date_range(end=dates[-1], periods=20 * rows + horizon, freq=rule)
    assert next_dates(dates[:-horizon], horizon).dates.equals(dates[-horizon:])


def test_when_bars_end_at_the_close_then_the_next_step_is_the_next_open():
    two_days = bars(["2018-11-15", "2018-11-16"])
    assert after(two_days, 1)[0] == "2018-11-19 09:30:00"
    assert after(two_days[:-1], 2)[0] == "2018-11-16 15:30:00 2018-11-19 09:30:00"


def test_when_the_exchange_closes_early_then_that_day_has_fewer_bars():
    dates = next_dates(pd.DatetimeIndex(bars(["2018-11-20", "2018-11-21"])), 5, "XNYS").dates
    assert list(dates) == [*bars(["2018-11-23"], last="12:30"), pd.Timestamp("2018-11-26 09:30")]


def exchange_bars(exchange, zone, first):
    """Hourly, from the library's own trading hours."""
    calendar = exchange_calendars.get_calendar(exchange, start=first, end="2025-11-20")
    index = calendar.trading_index(first, "2025-11-20", "1h", intervals=False)
    return index.tz_convert(zone).tz_localize(None)


@pytest.mark.parametrize(
    ("exchange", "zone", "first", "last", "is_named"),
    [
        ("XNYS", "UTC", "2025-01-21", "2025-03-15", True),  # a week after the change
        ("XNYS", "UTC", "2025-01-21", "2025-03-15", False),
        ("XNYS", "UTC", "2025-01-21", "2025-03-08", True),  # before the first change
        ("XNYS", "UTC", "2025-08-01", "2025-11-01", True),
        ("XNYS", "UTC", "2025-08-01", "2025-11-04", False),
        ("XNYS", "UTC", "2025-01-21", "2025-11-01", False),
        ("XNYS", "America/New_York", "2025-01-21", "2025-03-08", True),
        ("XNYS", "America/New_York", "2025-08-01", "2025-11-04", False),
        ("XNYS", "Europe/Berlin", "2025-01-21", "2025-03-29", True),
        ("XETR", "UTC", "2025-01-21", "2025-03-29", True),
        ("XETR", "Europe/Berlin", "2025-01-21", "2025-03-29", True),
        ("XLON", "UTC", "2025-06-02", "2025-10-25", True),
        ("XLON", "Europe/London", "2025-06-02", "2025-10-25", True),
        ("XASX", "UTC", "2025-06-02", "2025-10-04", True),  # its day then spans midnight
    ],
)
def test_when_the_clocks_change_then_the_steps_keep_the_exchanges_hours(
    exchange, zone, first, last, is_named
):
    known = exchange_bars(exchange, zone, first)
    steps = next_dates(known[known < last], 20, exchange if is_named else None)
    assert list(steps.dates) == list(known[known > last][:20])


@pytest.mark.parametrize(
    ("exchange", "zone"), [("XNYS", "America/New_York"), ("XTKS", "Asia/Tokyo")]
)
def test_when_daily_bars_are_dated_by_local_midnight_in_utc_then_so_are_the_steps(exchange, zone):
    days = exchange_calendars.get_calendar(exchange, start="2025-01-06", end="2025-03-31").sessions
    known = days.tz_localize(zone).tz_convert(None)
    past = (days < "2025-03-08").sum()
    assert list(next_dates(known[:past], 12, exchange).dates) == list(known[past:][:12])


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from(["2025-03-09 06:00", "2025-11-02 05:50"]))
def test_when_trades_come_at_any_time_then_the_steps_ascend_through_a_change_of_clocks(seed, end):
    ago = pd.to_timedelta(np.random.default_rng(seed).exponential(20, 900).cumsum(), "min")
    dates = (pd.Timestamp(end) + pd.Timedelta(hours=3 * (seed % 2)) - ago[::-1]).round("s").unique()
    assert (np.diff([dates[-1], *next_dates(dates, 30).dates]) > pd.Timedelta(0)).all()


def test_when_the_samples_are_forecast_then_step_1_is_the_next_bar(real_data):
    def first_step(name, **options):
        data = dataset(real_data / "cases" / name, **options)
        return after(data.series[0].dates, 1, data.exchange)[0]

    assert first_step("weekly_extra_row.csv") == "2025-09-29"
    assert first_step("utc_bars_after_dst.csv", exchange="XNYS") == "2025-03-17 13:30:00"


def test_when_an_exchange_is_named_then_case_and_aliases_do_not_matter():
    assert exchange_name("lse") == "XLON"
    with pytest.raises(bench.InputError, match="Did you mean 'xlon'"):
        exchange_name("XLOM")
