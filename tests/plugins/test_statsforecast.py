import numpy as np
import pandas as pd
import pytest
from statsforecast import StatsForecast
from statsforecast.models import ARIMA, AutoARIMA, AutoETS, Theta

import bench
from support import block, dataset, fitted, history, rel_rmse, walk, with_analytic_bands

PEERS = {
    "arima": ARIMA(order=(3, 1, 2)),
    "sarima": ARIMA(order=(0, 1, 1), seasonal_order=(0, 1, 1), season_length=5),
    "auto_arima": AutoARIMA(),
    "auto_ets": AutoETS(season_length=5),
}


@pytest.mark.parametrize(("refit", "peer_refit"), [("never", False), (8, 8)])
def test_forecasts_equal_the_librarys_cross_validation(refit, peer_refit):
    period = {"start": "2008-01-01", "end": "2010-12-31"}
    run = bench.run(list(PEERS), "sp500", horizon=3, origins=20, refit=refit, **period)
    y = dataset("sp500", **period).series[0].y
    for name, model in PEERS.items():
        shift = 0 if name == "auto_ets" else y[0]
        frame = pd.DataFrame({"unique_id": 0, "ds": np.arange(len(y)), "y": y - shift})
        theirs = StatsForecast([model], freq=1).cross_validation(
            h=3, df=frame, n_windows=20, refit=peer_refit
        )
        ours = run.forecasts.query("model == @name")
        assert np.allclose(ours["y"], theirs["y"] + shift, rtol=1e-6)
        assert np.allclose(ours["y_hat"], theirs.iloc[:, -1] + shift, rtol=1e-6), name


def moving_average(rows, coefficient):
    shocks = np.random.default_rng(0).normal(size=rows + 1)
    return np.cumsum(shocks[1:] + coefficient * shocks[:-1])


@pytest.mark.parametrize("call", ["arima(order=(0,1,1))", "sarima", "auto_arima", "auto_sarima"])
def test_a_shift_of_the_series_changes_nothing(call):
    y, ends = moving_average(400, -0.6), np.arange(380, 400)
    near, far = (block(call, history(y + shift), ends, season=5).point for shift in (0, 5000))
    assert np.allclose(far - 5000, near, atol=1e-3)


@pytest.mark.parametrize("call", ["arima(order=(1,0,1))", "auto_arima", "auto_ets", "theta"])
def test_the_unit_of_the_series_hardly_matters(call):
    y, ends = walk(600, seed=3, autocorrelation=0.3), np.arange(500, 599)
    scores = [
        rel_rmse(block(call, history(y * unit), ends), y * unit, ends)
        for unit in (1e-8, 1e-3, 10, 1e9)
    ]
    assert np.ptp(scores) < 0.005


def test_when_the_librarys_start_is_not_stationary_then_arima_still_fits():
    y = dataset("sp500").series[0].y
    for end in range(120, 3500, 20):
        window = y[end - 120 : end]
        try:
            ARIMA(order=(3, 1, 2)).fit(window - window[0])
        except ValueError:
            assert block("arima", history(window), [120]).point == pytest.approx(
                window[-1], rel=0.03
            )
            return
    pytest.fail("the library fitted every window, so the wrapper's second try may be needless")


def test_the_shift_is_needed_and_recovers_the_coefficient():
    y = moving_average(2000, -0.6) + 100
    assert ARIMA(order=(0, 1, 1), method="ML").fit(y).model_["coef"]["ma1"] == pytest.approx(
        0, abs=0.01
    )
    (ours,) = fitted("arima(order=(0,1,1))", history(y)).equation.coefficients
    assert ours == pytest.approx(-0.6, abs=0.04)


def seasonal(rows, noise=0.3):
    time = np.arange(rows)
    wander = np.random.default_rng(0).normal(0, noise, rows).cumsum()
    return (100 + 0.5 * time + wander) * (1 + 0.1 * np.sin(2 * np.pi * time / 12))


@pytest.mark.parametrize(
    ("call", "peer", "y"),
    [
        ("arima(order=(2,0,1))", ARIMA(order=(2, 0, 1)), walk(200)),  # has a mean
        ("arima(order=(1,2,1))", ARIMA(order=(1, 2, 1)), walk(200)),
        ("auto_arima", AutoARIMA(), walk(200) + np.arange(200)),  # has a drift
        ("sarima", ARIMA((0, 1, 1), 12, (0, 1, 1)), seasonal(200)),
        ("sarima((1,0,0), (1,1,0))", ARIMA((1, 0, 0), 12, (1, 1, 0)), seasonal(200)),
        ("auto_ets", AutoETS(12), seasonal(200)),
    ],
)
@pytest.mark.parametrize("first_end", [60, 150])
def test_one_pass_equals_the_librarys_forward_at_every_origin(call, peer, y, first_end):
    y, ends = y - y[0], np.arange(first_end, 201, 10)
    banded = call if call == "auto_ets" else with_analytic_bands(call)
    model, task = fitted(banded, history(y[:150], "level"), season=12), bench.Task(horizon=14)
    ours = bench.roll(model, history(y, "level"), ends, task)
    peer.fit(y[:150])
    theirs = [peer.forward(y[:end], 14, level=[80, 95]) for end in ends]
    assert np.allclose(ours.point, [each["mean"] for each in theirs], rtol=1e-9)
    if call != "auto_ets":
        expected = [[each[name] for name in ("lo-95", "hi-80")] for each in theirs]
        assert np.allclose(ours.quantiles[..., [0, -2]], np.swapaxes(expected, 1, 2), rtol=1e-8)


def test_a_forecast_from_other_rows_than_the_fits_does_not_resume_its_filter():
    y, other = walk(150) - 100, walk(151, seed=1) - 100
    peer = ARIMA(order=(0, 0, 2)).fit(y)
    ours = fitted("arima(order=(0,0,2))", history(y)).predict(history(other), bench.Task())
    assert np.allclose(ours.point, peer.forward(other, 1)["mean"])


def test_smoothing_models_report_their_fitted_form():
    y = 50 + np.arange(300) * 0.5 + moving_average(300, -0.6)
    model = fitted("auto_ets", history(y - 200))
    assert model.chosen == {"form": "ETS(A,A,N)"}
    table = model.details().tables["Coefficients"]
    assert table["coefficient"] == ["alpha", "beta"]
    assert table["estimate"][0] == pytest.approx(0.4, abs=0.1)  # 1 plus the MA coefficient
    _, slope = fitted("theta", history(y)).details().tables["Coefficients"]["estimate"]
    assert slope == pytest.approx(np.polyfit(np.arange(300), y, 1)[0])


@pytest.mark.parametrize("y", [10 * walk(205), seasonal(205), seasonal(205) - 150, seasonal(30)])
@pytest.mark.parametrize("season", [1, 12])
def test_theta_equals_the_librarys_forecast_at_a_fit(y, season):
    theirs = Theta(season_length=season).forecast(y, h=15)["mean"]
    assert np.allclose(
        block("theta", history(y), [len(y)], horizon=15, season=season).point, [theirs]
    )


def test_on_a_long_history_theta_is_the_librarys_on_the_newest_rows():
    y = seasonal(500, noise=3)
    theirs = Theta(season_length=12).forecast(y[-205:], h=15)["mean"]
    ours = block("theta(max_rows=205)", history(y), [500], horizon=15, season=12)
    assert np.allclose(ours.point, [theirs])


@pytest.mark.parametrize("call", ["sarima", "auto_sarima", "auto_ets", "theta"])
def test_seasonal_models_follow_a_season_between_fits(call):
    y, ends = seasonal(200), np.arange(163, 200)
    errors = block(call, history(y, "level"), ends, season=12).point[:, 0] - y[ends]
    assert errors.std() < 0.25 * (y[ends] - y[ends - 1]).std()


@pytest.mark.parametrize(("season", "reason"), [(1, "no season"), (390, "above the limit")])
def test_sarima_declines_a_season_it_cannot_use_unless_given_its_own(season, reason):
    assert reason in block("sarima", history(walk(100)), [90], season=season).reason
    assert isinstance(
        block("sarima(season=4)", history(walk(100)), [90], season=season), bench.Forecast
    )
