"""Tokyo closes before New York, so New York's close of the same date tells Tokyo's next."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.core.settings import make_settings
from bench.runs.study_files import read_study, study_text
from support import dataset, days, panel, prices, walk

ROWS = 300
NEW_YORK, TOKYO = walk(ROWS + 1)[1:], walk(ROWS + 1)[:-1]


def lead(data, column):
    """The correlation of the column's change with the target's next."""
    (series,) = data.series
    return pd.Series(series.covariates[column]).diff().corr(pd.Series(series.y).diff().shift(-1))


def both(target, other):
    return pd.DataFrame({"Date": days(ROWS), target: TOKYO, other: NEW_YORK})


@pytest.mark.parametrize("frequency", ["B", "h"])
def test_when_a_joined_market_is_ahead_then_it_leaks_only_on_request(frequency):
    dates = pd.date_range("2020", periods=ROWS, freq=frequency)
    pd.DataFrame({"date": dates, "close": NEW_YORK}).to_csv("spx.csv", index=False)
    tokyo = pd.DataFrame({"ds": dates, "close": TOKYO})
    safe, same_day = (dataset(tokyo, covariates=text) for text in ("spx.csv", "spx.csv lag=0"))
    assert abs(lead(safe, "spx")) < 0.15
    assert any(note.startswith("Models see spx a day late") for note in safe.notes)
    assert lead(same_day, "spx") == pytest.approx(1)
    assert "go into spx" in same_day.notes[0]


@pytest.mark.parametrize(
    ("headers", "options", "column"),
    [
        (("^N225", "^GSPC"), {"target": "^N225"}, "gspc"),
        (("tokyo", "new york"), {"target": "tokyo", "series_column": "headers"}, "new_york"),
        (("Close", "SPX"), {"covariates": "* lag=1d"}, "spx"),
        (("Close", "abroad"), {"covariates": "abroad lag=1d"}, "abroad"),
    ],
)
def test_when_another_market_shares_the_file_then_it_is_seen_a_row_later(headers, options, column):
    (series,) = dataset(both(*headers), **options).series
    np.testing.assert_array_equal(series.covariates[column], [np.nan, *NEW_YORK[:-1]])


@pytest.mark.parametrize("covariate", ["SPX lag=0", "* lag=0"])
def test_when_markets_are_said_to_close_together_then_a_study_keeps_that(covariate):
    both("NKY", "SPX").to_csv("both.csv", index=False)
    data = dataset("both.csv", target="NKY", covariates=covariate)
    np.testing.assert_array_equal(data.series[0].covariates["spx"], NEW_YORK)
    Path("study.toml").write_text(study_text(make_settings(data.pinned), Path.cwd()))
    stored = read_study(Path("study.toml"))
    assert (
        dataset(stored.pop("dataset"), target="NKY", **stored).fingerprint() == data.fingerprint()
    )


def test_when_columns_are_the_targets_own_then_they_are_not_delayed():
    frame = prices(9, Volume=walk(9, 1), RSI=walk(9, 2), average_price=walk(9, 3), FOMC=1.0)
    (series,) = dataset(frame, known="FOMC").series
    assert len(series.covariates) == 4
    assert not any(np.isnan(values).any() for values in series.covariates.values())


def test_when_a_panels_column_is_delayed_then_no_series_sees_anothers():
    data = dataset(panel(a=prices(2, VIX=[1, 2]), b=prices(2, VIX=[3, 4])), covariates="VIX lag=1d")
    seen = [series.covariates["vix"] for series in data.series]
    np.testing.assert_array_equal(seen, [[np.nan, 1], [np.nan, 3]])


def test_when_the_target_is_given_a_lag_then_it_is_refused():
    with pytest.raises(bench.InputError, match="the target cannot have a lag"):
        dataset(prices(), covariates="Close lag=1d")
