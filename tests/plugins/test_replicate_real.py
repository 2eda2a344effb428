"""The published and independently recomputed figures that need no net."""

import pytest

import bench
from bench_replicate import boards, directions, inputs, unchecked
from bench_replicate.boards import WALK
from bench_replicate.catalogue import Effort, chosen
from bench_replicate.studies import (
    sp500_arima_lstm,
    sp500_arima_rnn,
    stocks_cnn,
    tesla_sarima_lstm as tesla,
)


@pytest.fixture
def load(real_data):
    def loaded(study, name, file):
        (wanted,) = (each for each in chosen(study)[0].inputs if each.name == name)
        return inputs.closes(inputs.load(wanted, str(real_data / "market" / file)))

    return loaded


def test_when_arima_is_fitted_on_the_test_year_then_it_has_the_published_errors(load):
    y = load("sp500-arima-lstm", "GSPC", "GSPC_1927_2023.csv")["close"].to_numpy()
    assert len(y) == 1259
    sizes = unchecked.error_sizes((y - sp500_arima_lstm.arima_in_sample(y)[0])[-251:])
    assert sizes == pytest.approx({"mae": 42.7936, "mse": 3008.1958, "rmse": 54.8470}, rel=1e-4)


def test_when_arima_is_fitted_before_the_test_year_then_the_random_walk_has_smaller_errors(load):
    frame = load("sp500-arima-lstm", "GSPC", "GSPC_1927_2023.csv")
    calls, period = {"ARIMA": sp500_arima_lstm.ARIMA_CALL}, sp500_arima_lstm.TEST_START
    board = boards.backtest(calls, frame, Effort(jobs=1), test_start=period, refit="never")
    sizes = board.scores[["mae", "mse", "rmse"]]
    assert len(board.of_model(WALK)) == 251
    assert list(sizes.loc[WALK]) == pytest.approx([41.8003, 2959.46, 54.4009], rel=2e-6)
    assert list(sizes.loc["ARIMA"]) == pytest.approx([43.365, 3072.30, 55.428], rel=5e-4)


@pytest.mark.parametrize(
    ("frequency", "mse"), [("daily", 276), ("weekly", 1325), ("monthly", 3836)]
)
def test_when_the_last_fifth_is_tested_then_the_random_walk_has_the_known_mse(load, frequency, mse):
    daily = load("sp500-arima-rnn", "GSPC", "GSPC_1927_2023.csv")
    history = unchecked.history_of(sp500_arima_rnn.at_frequency(daily, frequency))
    table = sp500_arima_rnn.protocol_errors(history, frequency, 0.2, {WALK: "naive"})
    assert round(table[WALK][0]) == mse


def test_when_jpm_is_tested_in_time_order_then_always_up_scores_68_percent(load):
    frame = load("stocks-cnn", "JPM", "eod/EOD-JPM.csv")
    run = bench.run("naive", frame, horizon=30, origins=stocks_cnn.last_fifth(frame, 30), jobs=1)
    scores = directions.scored(directions.last_step(run.forecasts.assign(p_up=0.0)), 30)
    assert scores["always up accuracy"] == pytest.approx(0.68, abs=0.005)


def test_when_teslas_closes_are_averaged_by_week_then_the_statistics_match_to_the_digit(load):
    daily = load("tesla-sarima-lstm", "TSLA", "TSLA_2010_2020_kaggle.csv")
    means = bench.diagnose(daily, **tesla.MEANS)
    assert means.rows == 501
    adf, differenced, p_value, ljung_box = tesla.statistics(means).values()
    assert (round(adf, 7), round(differenced, 7)) == (0.8309135, -15.4106244)
    assert (f"{p_value:.3e}", f"{ljung_box:.3e}") == ("3.127e-28", "2.630e-10")
    assert list(tesla.lag_1(daily)["Friday"].round(2)) == [0.33, 0.13]


def test_when_the_grid_takes_each_candidates_own_aic_then_it_picks_the_published_order(load):
    daily = load("tesla-sarima-lstm", "TSLA", "TSLA_2010_2020_kaggle.csv")
    history = unchecked.history_of(bench.inspect(daily, **tesla.MEANS).frame)
    details = tesla.fit_details("grid_sarima(season=12, same_rows=False)", history)
    assert details.facts["Model"] == "ARIMA(0,1,1)(0,1,1)[12]"
