import json
import subprocess
import sys
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from statsmodels.stats.diagnostic import acorr_ljungbox
from statsmodels.tsa import stattools
from statsmodels.tsa.seasonal import seasonal_decompose

import bench
from bench.commands.diagnose import stationarity
from bench.commands.diagnose.patterns import correlogram, ljung_box
from bench.commands.diagnose.seasons import decompose
from bench.commands.diagnose.subject import Subject
from bench.core.settings import make_settings
from support import dataset, days, panel, prices, walk, write


def noise(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def simulated(step, rows=400, count=100):
    """`count` series, each value made by `step(last value, shock)`."""
    values = noise((rows, count))
    for row in range(1, rows):
        values[row] = step(values[row - 1], values[row])
    return values.T


def clustered(last, shock):
    return shock * np.sqrt(0.3 + 0.6 * last**2)


def table(y, freq="B", **columns):
    dates = pd.date_range("2001-01-01", periods=len(y), freq=freq)
    return pd.DataFrame({"ds": dates, "y": np.asarray(y, dtype=float), **columns})


def words(found):
    return " ".join(repr(found).split())


@pytest.mark.parametrize(
    ("step", "lowest", "highest"),
    [
        (lambda last, shock: 0.6 * last + shock, 0.01, 0.1),
        (clustered, 0.01, 0.1),
        (lambda last, shock: 0.4 * abs(last) + shock, 0.9, 1),
    ],
    ids=["linear", "clustered volatility", "non-linear"],
)
def test_the_nonlinearity_test_rejects_only_a_nonlinear_mean(step, lowest, highest):
    p_values = np.array([bench.nonlinearity_test(each).p_value for each in simulated(step)])
    assert lowest <= np.mean(p_values < 0.05) <= highest


@pytest.mark.parametrize("values", [[], [1, 3, 2], np.ones(99), np.arange(99), [0, 1] * 50])
def test_the_nonlinearity_test_finds_nothing_where_there_is_nothing_to_test(values):
    assert bench.nonlinearity_test(values).p_value == 1


def test_the_nonlinearity_test_refuses_a_missing_value():
    with pytest.raises(bench.InputError, match="missing"):
        bench.nonlinearity_test([1, np.nan, 2])


def test_the_statistics_are_those_of_statsmodels():
    y = walk(300, autocorrelation=0.4)
    found = bench.diagnose(pd.Series(y, days(300), name="close")).to_dict()
    forms = {"levels": y, "differences": np.diff(y), "log_returns": np.diff(np.log(y))}
    for name, values in forms.items():
        ours = found[name]
        for key, test in (("adf", stattools.adfuller), ("kpss", stattools.kpss)):
            with warnings.catch_warnings(action="ignore"):
                theirs = test(values, result_object=True)
            expected = [theirs.statistic, theirs.pvalue, theirs.lags]
            assert list(ours[key].values()) == pytest.approx(expected, rel=1e-6, abs=0)
        box = [[test["statistic"], test["p_value"]] for test in ours["ljung_box"]]
        np.testing.assert_allclose(box, acorr_ljungbox(values, [1, 10, 20]), rtol=1e-6)
        assert ours["correlogram"]["acf"] == pytest.approx(stattools.acf(values, nlags=40))
        assert ours["correlogram"]["pacf"] == pytest.approx(stattools.pacf(values, 40, "ywm"))


def test_the_published_tesla_figures_come_out(real_data):
    file = real_data / "market" / "TSLA_2010_2020_kaggle.csv"
    found = bench.diagnose(file, target="close", resample="W-MON", aggregate="mean")
    assert found.rows == 501
    assert f"{found.levels.adf.statistic:.7f}" == "0.8309135"
    assert f"{found.differences.adf.statistic:.7f}" == "-15.4106244"
    assert f"{found.differences.adf.p_value:.3e}" == "3.127e-28"
    assert f"{found.differences.ljung_box[0].p_value:.3e}" == "2.630e-10"
    assert found.orders[0].order == (0, 1, 1)


def test_autocorrelation_caused_by_averaging_is_pointed_out():
    assert "Averaging alone" in words(bench.diagnose(prices(2500), resample="W", aggregate="mean"))


def test_the_robust_ljung_box_is_not_fooled_by_clustered_volatility():
    tests = [ljung_box(each, [1])[0] for each in simulated(clustered)]
    assert np.mean([test.p_value < 0.05 for test in tests]) > 0.2
    assert np.mean([test.robust_p_value < 0.05 for test in tests]) < 0.1


def test_the_inverse_acf_of_an_autoregression_is_that_of_its_dual():
    values = simulated(lambda last, shock: 0.5 * last + shock, rows=20_000, count=1)[0]
    inverse = correlogram(values, 1).inverse_acf
    assert inverse[:4] == pytest.approx([1, -0.5 / (1 + 0.5**2), 0, 0], abs=0.02)


def test_over_differencing_is_noticed():
    assert "suggests over-differencing" in words(bench.diagnose(table(np.arange(300) + noise(300))))
    assert "suggests over-differencing" not in words(bench.diagnose(prices(300)))


@pytest.mark.parametrize(
    ("y", "order"),
    [
        (noise(1000), (0, 0, 0)),
        (noise(1000).cumsum(), (0, 1, 0)),
        (noise(1000).cumsum().cumsum(), (0, 2, 0)),
        (walk(1000, autocorrelation=0.6), (1, 1, 0)),
        (np.convolve(noise(1000), [1, 0.7], "valid").cumsum(), (0, 1, 1)),
    ],
)
def test_the_first_suggested_order_is_the_one_that_made_the_data(y, order):
    assert bench.diagnose(table(y)).orders[0].order == order


def test_a_price_is_differenced_even_if_it_passes_for_stationary():
    found = bench.diagnose(table(100 + noise(300)), kind="price")
    assert (found.levels.stationary, found.studied) == (True, "log_returns")


def test_the_decomposition_of_months_is_the_classical_one():
    y = noise(144).cumsum() + 8 * np.sin(np.arange(144) * np.pi / 6) - 50
    trend, pattern, remainder = decompose(Subject(dataset(table(y, "MS")), make_settings()))
    theirs = seasonal_decompose(y, period=12)
    np.testing.assert_allclose(trend, theirs.trend)
    np.testing.assert_allclose(pattern, theirs.seasonal[:12])
    np.testing.assert_allclose(remainder, theirs.resid)
    assert bench.diagnose(table(y, "MS")).orders[0].seasonal_order == (0, 1, 1)


def test_holidays_do_not_hide_a_day_of_the_week():
    frame = table(noise(1000))
    frame["y"] += 1.5 * (frame["ds"].dt.dayofweek == 0)
    found = bench.diagnose(frame.sample(frac=0.9, random_state=0)).seasonality
    assert found.share == pytest.approx(0.36 / 1.36, abs=0.06)  # 1.5 ** 2 * 0.2 * 0.8 is 0.36


def test_walks_with_clustered_volatility_raise_few_false_alarms():
    returns = simulated(clustered, rows=200, count=61)
    alarms = []
    for own, other in pairwise(returns):
        found = bench.diagnose(table(100 + own.cumsum(), other=other.cumsum()))
        memory, lead = found.differences.white_noise_p_value, found.covariates[0].lead_p_value
        alarms.append([found.seasonality.p_value, memory, lead])
    assert np.mean(np.array(alarms) < 0.05, axis=0).max() <= 0.12


def test_a_covariate_is_judged_by_its_changes():
    shocks = noise(601)
    frame = table(
        (0.5 + shocks[:-1] + noise(600, 1)).cumsum(),
        unrelated=(0.5 + noise(600, 2)).cumsum(),
        together=shocks[:-1].cumsum(),
        leading=shocks[1:].cumsum(),
        monthly=(1 + noise(30, 3)).cumsum().repeat(20),
        empty=np.nan,
    )
    found = bench.diagnose(frame, covariates="calendar")
    by_name = {each.name: each for each in found.covariates}
    assert list(by_name) == ["unrelated", "together", "leading", "monthly"]
    assert by_name["unrelated"].levels_correlation == pytest.approx(frame.y.corr(frame.unrelated))
    assert by_name["together"].changes_correlation == pytest.approx(0.5**0.5, abs=0.05)
    assert by_name["leading"].lead_correlation == pytest.approx(0.5**0.5, abs=0.05)
    assert by_name["monthly"].rows == 30
    assert "unrelated The levels look related, but the changes show no" in words(found)
    assert words(found).count("It leads the target") == 1


def test_when_a_market_closes_later_then_it_is_linked_on_its_own_dates_and_does_not_lead():
    shocks = noise(601)
    later = (shocks[:-1] + shocks[1:]).cumsum()  # it has seen half of the target's next move
    (found,) = bench.diagnose(
        table(shocks[:-1].cumsum(), SPX=later), covariates="SPX lag=1d"
    ).covariates
    assert found.changes_correlation == pytest.approx(0.5**0.5, abs=0.05)
    assert found.lead_p_value > 0.05


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (table(np.full(50, 3.3)), "Every value is 3.3"),
        (table(0.1 * np.arange(1, 99)), "They are all the same"),
        (table(walk(10)), "under 100 rows"),
        (table(walk(200) - 100).rename(columns={"y": "close"}), "Past differences"),
        (table(np.sin(np.arange(480) * np.pi / 12) + noise(480), "h"), "repeats every 24 rows"),
    ],
    ids=["constant", "straight", "short", "negative", "intraday"],
)
def test_an_unusual_series_is_described_correctly(frame, expected):
    assert expected in words(bench.diagnose(frame))


@settings(max_examples=25)
@given(st.lists(st.integers(-2, 3), min_size=10, max_size=40), st.sampled_from([1e-90, 0.1, 1e90]))
def test_any_series_gives_valid_json_and_no_warning(values, unit):
    frame = table(np.array(values) * unit, other=values[::-1])
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        found = bench.diagnose(frame)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["rows"] == len(values)


def test_a_long_series_takes_its_adf_lags_from_its_last_rows():
    y = walk(26_000, autocorrelation=0.5)
    lags = stattools.adfuller(y[-5000:], result_object=True).lags
    theirs = stattools.adfuller(y, lags, autolag=None, result_object=True)
    assert stationarity.adf(y).statistic == pytest.approx(theirs.statistic)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (panel(a=prices(), b=prices()), {}, r"2 series \(a and b\).*--series"),
        (prices(9), {}, "9 rows, and a diagnosis needs 10"),
        (prices(), {"model": "naive, drift"}, "takes one model"),
        (prices(), {"model": "all"}, "takes one model"),
        (prices(), {"horizon": 5}, "does not take horizon"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(frame, options, message):
    with pytest.raises(bench.InputError, match=message):
        bench.diagnose(frame, **options)


def test_importing_the_diagnosis_loads_no_slow_library():
    code = "import sys, bench.commands.diagnose; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "scipy", "statsmodels"} & set(loaded)


def test_series_picks_one_of_a_panel():
    assert bench.diagnose(panel(a=prices(50), b=prices(60)), series="b").rows == 60


def test_saving_replaces_an_earlier_diagnosis_and_nothing_else():
    found = bench.diagnose(table(np.ones(20)))
    assert not list(Path().iterdir())
    found.save("out")
    assert "Every value is 1" in found.save("out").read_text()
    for name in ("out/figures/mine.png", "other/diagnosis.md"):
        mine = write(name, "mine")
        with pytest.raises(bench.InputError, match="not part of a diagnosis"):
            found.save(name.split("/")[0])
        assert mine.read_text() == "mine"
