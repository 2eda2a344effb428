"""The bands of a model that gives none, which are made from its errors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from bench.backtest.error_quantiles import error_quantiles
from bench.backtest.evaluated import EvaluatedSeries
from bench.core.contract import QUANTILES
from support import dataset, prices, walk

SERIES = dataset(prices(10)).series[0]


def naive_bands(y, ends, horizon, kind="price", bias=0.0):
    series = replace(SERIES, y=y, dates=pd.date_range("2000", periods=len(y), freq="h"))
    y_hat = np.repeat(y[ends - 1, None], horizon, axis=1) + bias
    return error_quantiles(EvaluatedSeries(series, ends, kind, True), y_hat)


@given(
    first=st.integers(2, 400),
    step=st.integers(1, 4),
    horizon=st.integers(1, 7),
    origin=st.integers(0, 39),
    kind=st.sampled_from(["price", "level", "stationary"]),
)
def test_when_the_future_changes_or_is_cut_off_then_no_earlier_band_does(
    first, step, horizon, origin, kind
):
    ends = first + step * np.arange(40)
    y = walk(ends[-1] + horizon)
    other = np.concatenate([y[: ends[origin]], -1000 * y[ends[origin] :]])
    expected = naive_bands(y, ends, horizon, kind)[: origin + 1]
    np.testing.assert_array_equal(naive_bands(other, ends, horizon, kind)[: origin + 1], expected)
    known = y[: ends[origin]], ends[: origin + 1]
    np.testing.assert_array_equal(naive_bands(*known, horizon, kind), expected)


def test_when_errors_have_come_in_then_the_band_is_numpys_quantiles_of_the_last_of_them():
    y, ends = walk(1000), np.arange(400, 999)
    bands = naive_bands(y, ends, 2, "level", bias=3.0)
    cutoff = 399 + 505  # 504 errors of step 2 are known, of which 300 count
    errors = (y[2 : cutoff + 1] - y[: cutoff - 1] - 3.0)[-300:]
    expected = y[cutoff] + 3.0 + np.quantile(errors, QUANTILES, method="weibull")
    np.testing.assert_allclose(bands[505, 1], expected)


@pytest.mark.parametrize(("step", "tolerance"), [(1, 0.005), (20, 0.025)])
def test_when_prices_walk_at_random_then_the_bands_cover_what_they_say(step, tolerance):
    inside = []
    for seed in range(30):
        y, ends = walk(3020, seed), np.arange(2000, 3000)
        bands, actual = naive_bands(y, ends, step)[:, -1], y[ends - 1 + step, None]
        inside.append((bands[:, [1, 0]] <= actual) & (actual <= bands[:, [-2, -1]]))
    assert np.mean(inside, axis=(0, 1)) == pytest.approx([0.8, 0.95], abs=tolerance)
