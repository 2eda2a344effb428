"""Panels whose series stand still, end early or are short."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import bench
from faulty_plugin import Last
from support import by_model, days, panel, plan, prices, walk

WEALTH = bench.MetricSpec("wealth", lambda held: held.wealth()[-1], topic="money")


def halted(rows):
    y = walk(rows, seed=77)
    y[rows // 2 :] = y[rows // 2]
    y[-50:] += 0.01
    return y


@pytest.mark.parametrize("header", ["close", "y"])
def test_one_halted_ticker_does_not_turn_a_win_into_a_loss(header):
    frames = {
        f"T{n}": pd.DataFrame({"ds": days(1000), header: walk(1000, n, 0.2)}) for n in range(20)
    }
    still = pd.DataFrame({"ds": days(1000), header: halted(1000)})
    without, beside = (
        bench.run("linear(window=1)", panel(**frames, **more), origins=400, refit="never", jobs=1)
        for more in ({}, {"HALT": still})
    )
    columns = ["model", "verdict", "rel_rmse", "p_value", "accuracy"]
    assert beside.scores["verdict"][0] == "better"
    pd.testing.assert_frame_equal(beside.scores[columns], without.scores[columns], atol=1e-4)
    assert beside.record.findings.notes[-1].endswith("verdicts: HALT.")


def quiet(name):
    y = walk(1000, seed=77)
    if name == "ticks":
        y[600:] = y[599] * (1 + 0.0008 * (np.arange(400) // 8 % 2))
        return y
    return np.concatenate([y[:599], y[598] * np.array([1.2, 1.201, 1.2, 1.201])])


@pytest.mark.parametrize("name", ["ticks", "takeover"])
def test_neither_rare_ticks_nor_a_few_quiet_origins_decide_a_small_panel(name):
    frames = {f"T{n}": prices(1000, close=walk(1000, n, 0.2)) for n in range(5)}
    without, beside = (
        by_model(bench.run("linear(window=1)", panel(**frames, **more), origins=400, refit="never"))
        for more in ({}, {name: prices(len(quiet(name)), close=quiet(name))})
    )
    assert beside["verdict"].iloc[0] == "better"
    assert list(beside["rel_rmse"]) == pytest.approx(list(without["rel_rmse"]), abs=0.003)


def test_returns_that_die_down_do_not_decide_a_panel():
    returns = np.random.default_rng(0).normal(0.001, 0.01, (6, 500))
    returns[0, 400:] /= 1000
    frames = {f"T{n}": pd.DataFrame({"ds": days(500), "y": y}) for n, y in enumerate(returns)}
    naive = by_model(bench.run("naive", panel(**frames), origins=99)).loc["naive"]
    assert naive["rel_rmse"] == pytest.approx(2**0.5, abs=0.1)


def test_one_steadily_accruing_fund_does_not_make_a_win():
    fund = prices(600, close=100 * 1.0001 ** np.arange(600))
    stocks = {f"T{n}": prices(600, n) for n in range(5)}
    drift = by_model(bench.run("drift", panel(**stocks, BILLS=fund), origins=300)).loc["drift"]
    assert (drift["verdict"], drift["rel_rmse"]) == ("same", pytest.approx(1, abs=0.01))


def with_a_collapse(last_row):
    frames = {f"T{n}": prices(300, n) for n in range(5)}
    frames["T0"] = frames["T0"][:last_row].copy()
    frames["T0"].loc[last_row - 15 :, "close"] *= 0.02 ** (np.arange(1, 16) / 15)
    return frames


@pytest.mark.parametrize("last_row", [250, 295, 300])
@pytest.mark.parametrize("horizon", [1, 5, 20])
def test_a_collapse_before_a_delisting_is_scored_and_traded_at_every_horizon(horizon, last_row):
    frames = with_a_collapse(last_row)
    options = {"test_start": str(days(300)[200].date()), "cost_bps": 0, "plugins": [WEALTH]}
    run = bench.run("drift", panel(**frames), horizon=horizon, jobs=1, **options)
    closes = pd.DataFrame({name: each["close"] for name, each in frames.items()})
    expected = (1 + (closes / closes.shift() - 1)[200:].mean(axis=1)).prod()
    assert run.record.findings.references["buy and hold"]["wealth"] == pytest.approx(expected)

    rows = run.forecasts.query("model == 'drift'")
    assert rows.query("unique_id == 'T0'")["ds"].max() == days(300)[last_row - 1]
    assert rows["y"].notna().all()
    squares = (rows["y"] - rows["y_hat"]) ** 2
    by_hand = (squares.groupby(rows["unique_id"]).mean() ** 0.5).mean()
    assert by_model(run).loc["drift", "rmse"] == pytest.approx(by_hand)
    by_series = run.breakdowns.query("by == 'series' and model == 'drift'")["rel_rmse"]
    assert by_model(run).loc["drift", "rel_rmse"] == pytest.approx(np.exp(np.log(by_series).mean()))


@pytest.mark.parametrize(("horizon", "step"), [(1, 20), (20, 20), (20, 7)])
def test_a_collapse_between_two_origins_is_traded(horizon, step):
    frames = with_a_collapse(250)
    both = panel(T0=frames["T0"], CASH=prices(300, close=1 + np.arange(300) * 1e-12))
    options = {"test_start": str(days(300)[200].date()), "cost_bps": 0, "plugins": [WEALTH]}
    run = bench.run("naive", both, horizon=horizon, step=step, jobs=1, **options)
    closes = frames["T0"]["close"][[*range(199, 249, step), 249]]
    expected = (1 + closes.pct_change() / 2).prod()
    assert run.record.findings.references["buy and hold"]["wealth"] == pytest.approx(expected)


class Looks(Last):
    """Its forecast is what it is told of the steps ahead."""

    def predict(self, history, task):
        ahead = history.ahead
        known = ahead.covariates["calendar_day"] + 100 * ahead.covariates["event"]
        return bench.Forecast(point=(ahead.dates - history.dates[-1]).days + 1000 * known)


@settings(max_examples=8)
@given(st.integers(41, 59), st.integers(2, 9))
def test_no_model_can_tell_that_a_series_is_about_to_end(rows, horizon):
    def seen(length):
        dates = pd.date_range("2020-01-01", periods=100)
        coin = pd.DataFrame({"ds": dates, "close": walk(100), "event": 1.0 * (dates.day == 9)})
        stock = coin[dates.dayofweek < 5][:length]
        options = {"test_start": "2020-02-20", "horizon": horizon, "refit": "never"}
        made = plan(panel(coin=coin, stock=stock), known="event", covariates="calendar", **options)
        history = made.tested[1].history
        cut = (bench.until(history, end, horizon) for end in range(37, rows + 1))
        return [Looks().predict(each, None).point.tolist() for each in cut]

    assert seen(rows) == seen(None)


def test_a_model_that_reads_across_series_gets_whole_horizons_for_those_that_end():
    class Counts(Last):
        def fit_panel(self, histories, task):
            pass

        def predict_panel(self, histories, task):
            shortest = min(len(history.ahead.dates) for history in histories)
            return [bench.Forecast(point=np.full(task.horizon, shortest))] * len(histories)

    data = panel(a=prices(100), b=prices(90, 1))
    run = bench.run(bench.ModelSpec("m", Counts, pooled=True), data, horizon=5, origins=20)
    assert set(run.forecasts.query("model == 'm'")["y_hat"]) == {5}


def test_min_history_lets_short_series_in():
    data = panel(long=prices(700), short=prices(700, 1)[620:])
    usual = bench.run("drift", data, origins=50)
    assert set(usual.forecasts["unique_id"]) == {"long"}
    assert "--min-history" in usual.record.notes[0]
    for rows, names in ((30, {"long", "short"}), (31, {"long"})):
        run = bench.run("drift", data, origins=50, min_history=rows)
        assert set(run.forecasts["unique_id"]) == names
