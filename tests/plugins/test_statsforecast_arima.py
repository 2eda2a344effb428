"""Updates, bands, details, models of returns and the exhaustive grid."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, strategies as st
from scipy.signal import lfilter
from statsforecast.models import ARIMA
from statsmodels.tsa.statespace.sarimax import SARIMAX

import bench
from bench_statsforecast.arima_engine.equation import Equation, Orders
from bench_statsforecast.arima_engine.likelihood import Likelihood
from support import block, dataset, fitted, history, rel_rmse, walk, with_analytic_bands

TASK = bench.Task()


def arma(rows, ar=(), ma=(), seed=0):
    shocks = np.random.default_rng(seed).normal(size=rows)
    return lfilter([1, *ma], [1, *-np.array(ar)], shocks)


def airline(rows):
    """ARIMA(0,1,1)(0,1,1)[4] with the coefficients -0.4 and -0.6."""
    return lfilter([1], [1, -1, 0, 0, -1, 1], arma(rows, ma=[-0.4, 0, 0, -0.6, 0.24]))


def estimates(model):
    table = model.details().tables["Coefficients"]
    return dict(zip(table["coefficient"], table["estimate"], strict=True))


inside = st.integers(-95, 95).map(lambda percent: percent / 100)


@example(0.99999, 0.3, 0.0, 0.0)
@example(0.5, -1.2, 0.0, 0.0)
@given(inside, inside, inside, st.sampled_from([-1.0, -0.5, 0.0, 0.3]))
def test_the_likelihood_is_statsmodels(ar, ma, seasonal_ar, seasonal_ma):
    y, values = arma(150), np.array([ar, ma, seasonal_ar, seasonal_ma])
    equation = Equation(Orders(1, 1, 1, 1, 4, 0, 0), (), values, 1.0, np.empty(0))
    theirs = SARIMAX(y, order=(1, 0, 1), seasonal_order=(1, 0, 1, 4), concentrate_scale=True)
    ours = Likelihood(equation, y, np.empty((150, 0))).log_likelihood(values)
    assert ours == pytest.approx(theirs.loglike(values), abs=1e-4)


@pytest.mark.parametrize(
    ("order", "seasonal_order", "y"),
    [
        ((2, 1, 1), (0, 0, 0), arma(900, [0.5, -0.3], [0.4]).cumsum()),
        ((1, 0, 1), (0, 0, 0), 5 + arma(900, [0.8], [-0.3])),
        ((0, 1, 1), (0, 0, 0), arma(900)),  # differenced once too often: the MA root is 1
        ((0, 1, 1), (0, 1, 1), airline(900)),
        ((0, 1, 1), (0, 1, 1), walk(900)),
        ((3, 1, 2), (0, 0, 0), "sp500"),
    ],
)
def test_updates_reach_the_likelihood_of_a_fit_from_scratch(order, seasonal_order, y):
    y = dataset(y, end="2014-12-31").series[0].y if isinstance(y, str) else y
    y = y - y[0]
    model = fitted(f"sarima({order}, {seasonal_order}, 4)", history(y[:-200]))
    stale = model.equation.coefficients
    for end in range(len(y) - 195, len(y) + 1, 5):
        model.update(history(y[:end]), TASK)
    cold = list(ARIMA(order, 4, seasonal_order).fit(y).model_["coef"].values())

    judge = SARIMAX(
        y,
        exog=None if order[1] else np.ones(len(y)),
        order=order,
        seasonal_order=(*seasonal_order, 4),
        simple_differencing=True,
        concentrate_scale=True,
    )
    stale, updated, cold = (
        judge.loglike(np.roll(values, 0 if order[1] else 1))
        for values in (stale, model.equation.coefficients, cold)
    )
    assert updated > cold - 0.02
    assert updated > stale - 1e-6


@pytest.mark.parametrize("call", ["arima(order=(1,1,0))", "sarima((1,1,0), (0,0,1), 4)", "ar(1)"])
def test_updates_follow_a_coefficient_that_shifts(call):
    y = 1000 + np.concatenate([arma(100, [0.6]), arma(700, [-0.6], seed=1)]).cumsum()
    ends = np.arange(100, 800)
    late = (block(call, history(y), ends, update)[400:] for update in (None, 20))
    stale, updated = (rel_rmse(forecast, y, ends[400:]) for forecast in late)
    assert updated < 0.9 < 1.2 < stale  # 0.8 at best

    model = fitted(call, history(y[:100]))
    model.update(history(y), TASK)
    assert estimates(model) == pytest.approx(estimates(fitted(call, history(y))), abs=0.005)


def test_an_update_stays_stationary_when_the_series_explodes():
    y = np.concatenate([arma(100, [0.9]), 1.05 ** np.arange(100)])
    model = fitted("arima(order=(1,0,0))", history(y[:100]))
    model.update(history(y), TASK)
    assert 0.99 < model.equation.coefficients[0] < 1


def test_updates_leave_an_ma_root_of_one_when_the_data_does():
    y = np.concatenate([arma(200), arma(600, seed=1).cumsum()])
    model = fitted("arima(order=(0,1,1))", history(y[:200]))
    assert model.equation.coefficients[0] < -0.999
    for end in range(210, 801, 10):
        model.update(history(y[:end]), TASK)
    cold = fitted("arima(order=(0,1,1))", history(y))
    assert estimates(model) == pytest.approx(estimates(cold), abs=0.005)


@pytest.mark.parametrize("call", ["arima", "arima((0,1,0))", "arma", "auto_arima", "arima_mc"])
def test_a_flat_series_stays_flat_through_updates(call):
    banded = call if call == "arima_mc" else with_analytic_bands(call)
    forecast = block(banded, history(np.full(60, 5.0)), np.arange(55, 60), update=1, horizon=2)
    assert np.allclose(forecast.quantiles, 5)
    assert fitted(call, history(np.full(60, 5.0))).details().facts["Variance of a shock"] < 1e-12


@pytest.mark.parametrize(
    ("call", "returns"),
    [
        ("ar", arma(1500, [0.3, 0, -0.4])),
        ("ma", arma(1500, ma=[0.5, 0, 0.4])),
        ("arma", arma(1500, [0.3], [0.4])),
    ],
)
def test_models_of_returns_have_skill_on_prices_levels_and_returns(call, returns):
    ends, prices = np.arange(1000, 1497), 100 * np.exp((returns / 100 + 0.002).cumsum())
    for y, kind in [(prices, "price"), (returns.cumsum(), "level"), (returns + 3, "stationary")]:
        forecast = block(with_analytic_bands(call), history(y, kind), ends, horizon=3)
        blank = y[:1000].mean() if kind == "stationary" else y[ends - 1]
        assert (y[ends] - forecast.point[:, 0]).std() < 0.92 * (y[ends] - blank).std()
        low, high = forecast.quantiles[:, 2, [1, -2]].T
        assert np.mean((low < y[ends + 2]) & (y[ends + 2] < high)) == pytest.approx(0.8, abs=0.06)


def test_ar_on_prices_is_the_librarys_on_log_returns():
    y = walk(600, autocorrelation=0.4)
    peer = ARIMA(order=(2, 0, 0)).fit(100 * np.diff(np.log(y)))
    expected = y[-1] * np.exp(peer.predict(5)["mean"].cumsum() / 100)
    assert np.allclose(block("ar(2)", history(y), [600], horizon=5).point, expected, rtol=1e-5)
    drift = estimates(fitted("ar(2)", history(y)))["drift"]
    assert drift == pytest.approx(peer.model_["coef"]["intercept"] / 100, abs=1e-5)


def test_with_normal_shocks_monte_carlo_intervals_are_the_analytic_ones():
    data = history(arma(4000, [0.5]).cumsum(), "level")
    exact, drawn = (
        block(call, data, [4000], horizon=8).quantiles
        for call in ("arima((1,1,0), bands='analytic')", "arima_mc((1,1,0))")
    )
    assert (np.abs(drawn - exact) < 0.03 * np.ptp(exact, axis=-1, keepdims=True)).all()


def test_monte_carlo_intervals_take_the_shape_of_the_shocks():
    y = (np.random.default_rng(0).exponential(size=3000) - 1).cumsum()
    ends = np.arange(1500, 3000)
    exact, drawn = (
        (y[ends, None] < block(call, history(y, "level"), ends).quantiles[:, 0]).mean(axis=0)
        for call in ("arima((0,1,1), bands='analytic')", "arima((0,1,1), bands='paths')")
    )
    assert np.abs(drawn - TASK.quantiles).max() < 0.05 < 0.1 < np.abs(exact - TASK.quantiles).max()


def test_monte_carlo_intervals_keep_their_coverage_on_a_price_that_grows_manyfold():
    y, ends = walk(2000) * np.exp(0.002 * np.arange(2000)), np.arange(1000, 2000)
    low, high = block("arima_mc((0,1,0))", history(y), ends).quantiles[:, 0, [1, -2]].T
    assert np.mean((low < y[ends]) & (y[ends] < high)) == pytest.approx(0.8, abs=0.04)


def test_a_cutoffs_draws_depend_on_the_seed_and_on_no_other_cutoff():
    y, task = walk(300), bench.Task(horizon=4, seed=3)
    first, second = (fitted("arima_mc", history(y[:250])) for _ in range(2))
    many = first.predict_many(history(y), np.array([250, 270, 300]), task).quantiles
    assert np.allclose(second.predict(history(y[:270]), task).quantiles, many[1], rtol=1e-12)
    assert not np.allclose(second.predict(history(y), bench.Task(horizon=4)).quantiles, many[2])


@pytest.mark.parametrize("call", ["arima", "statsforecast('ARIMA', order=(0,1,1))"])
def test_by_default_the_intervals_come_from_past_errors(call):
    assert block(call, history(walk(100)), [90]).quantiles is None


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_details_are_statsmodels_in_the_series_own_units(unit):
    y = 5 + arma(500, [0.7], [0.3])
    theirs = SARIMAX(y, exog=np.ones(500), order=(1, 0, 1)).fit(disp=False, cov_type="approx")
    details = fitted("arima(order=(1,0,1))", history(y * unit, "stationary")).details()
    table, units = details.tables["Coefficients"], [1, 1, unit]
    assert (table["coefficient"], details.estimated) == (["ar1", "ma1", "intercept"], 2)
    assert np.allclose(table["estimate"] / units, theirs.params[[1, 2, 0]], rtol=2e-3)
    assert np.allclose(table["standard error"] / units, theirs.bse[[1, 2, 0]], rtol=5e-3)
    assert details.facts["AIC"] == pytest.approx(theirs.aic + 1000 * np.log(unit), abs=0.01)


def test_a_stepwise_search_reports_its_order_and_its_candidates(capsys):
    model = fitted("auto_arima", history(arma(500, ma=[-0.6]).cumsum() + np.arange(500)))
    assert model.chosen == {"order": "(0,1,1) with drift"}
    names, above = model.details().tables["Candidates"].values()
    assert (names[0], above[0]) == ("ARIMA(0,1,1) with drift", 0)
    assert above[names.index("ARIMA(0,1,0) with drift")] > 50
    assert not capsys.readouterr().out


def test_the_grid_finds_the_true_orders_and_forecasts_with_them():
    y, ends = airline(260), np.arange(200, 260)
    model = fitted("grid_sarima(p=0, seasonal_p=0)", history(y[:200], "level"), season=4)
    assert model.chosen == {"order": "(0,1,1)(0,1,1)[4]"}
    names, aics = model.details().tables["Candidates"].values()
    assert (len(names), names[0], aics[0]) == (16, "ARIMA(0,1,1)(0,1,1)[4]", min(aics))
    errors = bench.roll(model, history(y, "level"), ends, TASK).point[:, 0] - y[ends]
    assert errors.std() < 0.5 * (y[ends] - y[ends - 1]).std()


def test_the_grid_compares_differences_on_the_same_rows_and_so_in_any_unit():
    grid, y = "grid_sarima(p=0, d=1, q=0, seasonal_p=0, season=12", walk(200)

    def orders(call):
        return {fitted(call, history(y * unit)).chosen["order"] for unit in (0.01, 1e4)}

    assert orders(f"{grid})") == {"(0,1,0)"}
    assert orders(f"{grid}, same_rows=False)") == {"(0,1,0)", "(0,1,0)(0,1,1)[12]"}

    names, aics = fitted(f"{grid})", history(y)).details().tables["Candidates"].values()
    by_hand = 187 * (np.log(2 * np.pi * np.mean(np.diff(y)[12:] ** 2)) + 1) + 2
    assert aics[names.index("ARIMA(0,1,0)")] == pytest.approx(by_hand)


def test_with_each_candidates_own_aic_the_grid_picks_the_tesla_studys_orders(real_data):
    days = pd.read_csv(
        real_data / "market/TSLA_2010_2020_kaggle.csv", index_col=0, parse_dates=True
    )
    y = days["Close"].resample("W-MON").mean()[:"2016"].to_numpy()
    model = fitted("grid_sarima(p=0, seasonal_p=0, season=12, same_rows=False)", history(y))
    assert model.chosen == {"order": "(0,1,1)(0,1,1)[12]"}


def test_the_grid_needs_a_season_only_for_seasonal_orders_and_has_a_limit():
    data = history(walk(100))
    assert "no season" in block("grid_sarima", data, [90]).reason
    assert "needs 85 rows" in block("grid_sarima(season=24)", data, [60]).reason
    assert block("grid_sarima(0, 1, (0,1), 0, 0, 0)", data, [90]).point.shape == (1, 1)
    orders = list(range(20))
    assert "at most 2,000" in block(f"grid_sarima(p={orders}, q={orders})", data, [90]).reason
