from functools import cache

import numpy as np
import pytest
from arch import arch_model
from hypothesis import given, strategies as st

import bench
from support import block, dataset, fitted, history

LEVELS = np.array(bench.Task().quantiles)


@cache
def simulated(rows, seed=0, gamma=0.1):
    """Prices whose returns are GJR-GARCH with t shocks of six degrees of freedom."""
    shocks = np.random.default_rng(seed).standard_t(6, rows) / np.sqrt(1.5)
    variance = 1.0
    for row in range(rows):
        shocks[row] *= np.sqrt(variance)
        variance = 0.02 + (0.05 + gamma * (shocks[row] < 0)) * shocks[row] ** 2 + 0.88 * variance
    return 100 * np.exp(shocks.cumsum() / 100)


def pinball(quantiles, y, ends, step):
    errors = (y[ends + step - 1, None] - quantiles) / y[ends - 1, None]
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean()


def rolling_bands(y, ends, step):
    ratios = y[step:] / y[:-step]
    return np.array(
        [y[e - 1] * np.quantile(ratios[e - step - 250 : e - step], LEVELS) for e in ends]
    )


@pytest.mark.parametrize("source", ["simulated", "sp500"])
def test_it_beats_intervals_from_a_rolling_window_of_errors(source):
    y = simulated(4000) if source == "simulated" else dataset(source, end="2014-12-31").series[0].y
    ends = np.arange(1500, len(y) - 10)
    quantiles = block("garch", history(y), ends, horizon=10).quantiles
    for step in (1, 10):
        ours, theirs = quantiles[:, step - 1], rolling_bands(y, ends, step)
        assert pinball(ours, y, ends, step) < 0.985 * pinball(theirs, y, ends, step)
        actual = y[ends + step - 1]
        coverage = np.mean((ours[:, 0] < actual) & (actual < ours[:, -1]))
        # The index's returns partly reverse within days, so its wider bands cover too much.
        assert 0.92 < coverage < (0.99 if (source, step) == ("sp500", 10) else 0.975)


@pytest.mark.parametrize("distribution", ["skewt", "t", "normal"])
@pytest.mark.parametrize("asymmetric", [True, False])
def test_one_step_equals_arch_called_directly(distribution, asymmetric):
    y, ends = simulated(1200), np.arange(1000, 1200)
    model = arch_model(100 * np.diff(np.log(y)), o=int(asymmetric), dist=distribution)
    result = model.fit(last_obs=999, disp="off")
    theirs = result.forecast(start=998)
    mean, variance = theirs.mean.to_numpy()[:200], theirs.variance.to_numpy()[:200]
    shape = model.distribution.ppf(LEVELS, result.params.to_numpy()[4 + asymmetric :])

    call = f"garch({asymmetric=}, {distribution=})"
    ours, last = block(call, history(y), ends), y[ends - 1, None]
    assert np.allclose(100 * np.log(ours.point / last), mean, atol=1e-3)
    expected = mean + np.sqrt(variance) * shape
    assert np.allclose(100 * np.log(ours.quantiles[:, 0] / last), expected, atol=0.01)

    details = fitted(call, history(y[:1000])).details()
    assert details.facts["AIC"] == pytest.approx(result.aic, abs=0.05)
    table = details.tables["Coefficients"]
    assert table["coefficient"] == list(result.params.index)
    assert np.allclose(table["estimate"], result.params, rtol=0.02, atol=1e-3)
    assert np.allclose(table["standard error"], result.std_err, rtol=0.05)


def assert_bands_are_archs(y, ends):
    """Both are fitted on the rows before the first end. Returns our bands as log returns."""
    model = arch_model(100 * np.diff(np.log(y)), o=1, dist="skewt")
    result = model.fit(last_obs=ends[0] - 1, disp="off")
    theirs = result.forecast(start=ends[0] - 2, reindex=True)
    mean, variance = theirs.mean.to_numpy()[ends - 2], theirs.variance.to_numpy()[ends - 2]
    expected = mean + np.sqrt(variance) * model.distribution.ppf(LEVELS, result.params.iloc[5:])
    ours = 100 * np.log(block("garch", history(y), ends).quantiles[:, 0] / y[ends - 1, None])
    assert np.allclose(ours, expected, rtol=0.01, atol=0.01)
    return ours


@pytest.mark.parametrize("fall", [[0.77], [0.95] * 80], ids=["a crash", "a loss of 98%"])
def test_after_moves_beyond_any_in_training_the_intervals_equal_archs(fall):
    factors = np.ones(1200)
    factors[1050 : 1050 + len(fall)] = fall
    assert_bands_are_archs(simulated(1200) * factors.cumprod(), np.arange(1000, 1200))


def test_on_the_evening_of_the_crash_of_1987_the_interval_equals_archs(real_data):
    file = real_data / "market" / "GSPC_1927_2023.csv"
    y = dataset(file, start="1970-01-01", end="1987-10-19").series[0].y
    low, *_, high = assert_bands_are_archs(y, np.arange(len(y) - 200, len(y) + 1))[-1]
    assert (high - low) / 2 > 10


@pytest.mark.parametrize("kind", ["price", "stationary"])
@pytest.mark.parametrize("end", [1000, 1100])
def test_later_steps_equal_archs_own_simulation(kind, end):
    y = simulated(1200)[:end]
    returns = 100 * np.diff(np.log(y))
    model = arch_model(returns, o=1, dist="t")
    result = model.fit(disp="off")
    generator, degrees = np.random.default_rng(1), result.params["nu"]
    paths = result.forecast(
        horizon=20,
        method="simulation",
        simulations=40_000,
        rng=lambda size: generator.standard_t(degrees, size) * np.sqrt(1 - 2 / degrees),
    ).simulations.values[-1]

    data = history(y) if kind == "price" else history(returns, kind)
    ours = block("garch(distribution='t')", data, [len(data.y)], horizon=20).quantiles[0]
    if kind == "price":
        ours, paths = 100 * np.log(ours / y[-1]), paths.cumsum(axis=1)
    theirs = np.quantile(paths, LEVELS, axis=0).T
    assert (np.abs(ours - theirs) < 0.04 * np.ptp(theirs, axis=1, keepdims=True)).all()


def test_an_update_reaches_the_likelihood_of_a_fit_from_scratch():
    y = simulated(1200)
    model = fitted("garch", history(y[:600]))
    model.update(history(y), bench.Task())
    cold = fitted("garch", history(y)).details().facts["Log-likelihood"]
    assert model.details().facts["Log-likelihood"] == pytest.approx(cold, abs=0.01)


@cache
def one_fit():
    return fitted("garch", history(simulated(1200)[:200]))


@given(st.integers(2, 400), st.floats(0.001, 1000), st.integers(1, 3))
def test_no_later_row_and_no_other_cutoff_changes_a_forecast(end, factor, horizon):
    y, task = simulated(1200)[:401].copy(), bench.Task(horizon=horizon)
    alone = one_fit().predict(history(y[:end]), task)
    y[end:] *= factor
    together = one_fit().predict_many(history(y), np.array([end, 401]), task)
    assert np.array_equal(together.quantiles[0], alone.quantiles)
    assert (np.diff(together.quantiles) > 0).all()


def test_when_most_prices_are_stale_then_the_intervals_do_not_collapse():
    generator = np.random.default_rng(0)
    returns = generator.normal(0, 0.01, 1000) * (generator.random(1000) < 0.3)
    y, ends = 100 * np.exp(returns.cumsum()), np.arange(600, 1000)
    bands = block("garch", history(y), ends).quantiles[:, 0]
    assert np.mean((bands[:, 0] < y[ends]) & (y[ends] < bands[:, -1])) > 0.88
    assert fitted("garch", history(y)).chosen == {"distribution": "normal"}


def test_a_straight_line_is_extrapolated_and_a_short_history_is_declined():
    line = history(np.arange(200.0) - 5, "level")
    forecast = block("garch", line, [150, 151], update=1, horizon=2)
    assert np.array_equal(forecast.quantiles[0, :, 0], [145, 146])
    assert "needs 100 rows" in block("garch", line, [99]).reason
