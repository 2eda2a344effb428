from dataclasses import replace

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
from hybrid_members import fit, forecast, rmse

import bench
from bench_hybrids.holidays import Holidays

DATES = exchange_calendars.get_calendar("XNYS", start="2008-01-01", end="2016-12-31").sessions
DAYS = DATES.values.astype("M8[D]")
ROWS = len(DATES) - 10
ENDS = np.arange(ROWS - 500, ROWS - 5)
NOISE = np.random.default_rng(0).normal(size=len(DATES))
BEFORE_HOLIDAY = np.append(np.busday_count(DAYS[:-1], DAYS[1:]) > 1, False)
EVENTS = {
    "Wednesday": DATES.weekday == 2,
    "March": DATES.month == 3,
    "days into month": DATES.month != np.roll(DATES.month, 1),
    "days closed before": np.roll(BEFORE_HOLIDAY, 1),
    "days to holiday": BEFORE_HOLIDAY,
}


def series(y, kind="stationary", dates=DATES, **known):
    rows = len(dates) - 10
    return bench.History(
        name="test",
        kind=kind,
        y=y[:rows],
        dates=dates[:rows],
        covariates={name: values[:rows] for name, values in known.items()},
        ahead=bench.Ahead(dates[rows:], {name: values[rows:] for name, values in known.items()}),
    )


def test_next_years_holidays_are_learnt_and_a_storm_is_none():
    """The exchange was closed for a hurricane on 29 and 30 October 2012."""
    holidays = Holidays.fit(DAYS[DATES.year < 2014])
    weekdays = pd.bdate_range("2014-01-01", "2014-12-31")
    expected = weekdays[holidays.among(weekdays.values.astype("M8[D]"))]
    assert list(expected) == list(weekdays.difference(DATES))
    assert len(expected) == 9


@pytest.mark.parametrize("event", EVENTS)
def test_an_event_is_found_and_forecast_at_every_step(event):
    effect = 5.0 * EVENTS[event]
    data = series(effect + NOISE)
    assert fit("calendar_tree", data).chosen["events"].startswith(event)
    point = forecast("calendar_tree", data, ENDS, horizon=3).point
    missed = np.abs(point - effect[ENDS[:, None] + np.arange(3)]) > 2
    assert missed.sum() <= 0.2 * (effect[ENDS] > 0).sum() * 3


def test_noise_grows_no_tree():
    assert fit("calendar_tree", series(NOISE)).details().facts == {"leaves": 1}


def test_a_column_known_in_advance_is_an_event_and_any_other_is_not():
    meeting = (np.random.default_rng(1).random(len(DATES)) < 0.1).astype(float)
    data = series(100 + 0.1 * NOISE.cumsum() + 3 * meeting, "level", meeting=meeting)
    assert (rmse("calendar_tree", data, ENDS, 2) < 0.3 * rmse("naive", data, ENDS, 2)).all()
    past_only = replace(data, ahead=bench.Ahead(data.ahead.dates))
    assert "meeting" not in fit("calendar_tree", past_only).chosen["events"]


@pytest.mark.parametrize(
    ("frequency", "field", "value", "event"),
    [("ME", "month", 12, "December"), ("D", "weekday", 6, "Sunday"), ("h", "hour", 0, "time")],
)
def test_other_frequencies_have_their_own_events(frequency, field, value, event):
    dates = pd.date_range("1960-01-01", periods=400, freq=frequency)
    data = series(5.0 * (getattr(dates, field) == value) + NOISE[:400], dates=dates)
    assert fit("calendar_tree", data).chosen["events"].startswith(event)


def test_sarima_tree_beats_sarima_at_every_step():
    changes = 0.5 * (DATES.weekday == 0) + 4 * EVENTS["days into month"] - 4 * BEFORE_HOLIDAY
    data = series(1000 + (changes + NOISE).cumsum(), "level")
    hybrid, base = (rmse(call, data, ENDS, 5, season=5) for call in ("sarima_tree", "sarima"))
    assert (hybrid < 0.85 * base).all()
