import numpy as np
import pandas as pd
import pytest

import bench
from faulty_plugin import Last
from support import by_model, days, panel, prices, walk

CLOSES = [100.0, 100, 100, 100, 110, 99, 108.9, 130.68, 65.34]  # then +10, -10, +10, +20, -50%
CALLS = {4: 1, 5: 1, 6: -1, 7: 1, 8: -1}  # by the number of rows known
WEALTH = [
    bench.MetricSpec("wealth", lambda held: held.wealth()[-1], topic="money"),
    bench.MetricSpec("late_wealth", lambda held: held.late.wealth()[-1], topic="money"),
]


class Scripted(Last):
    def predict(self, history, task):
        call = CALLS[len(history.y)] if history.name != "idle" else 0
        return bench.Forecast(point=np.full(task.horizon, history.y[-1] + call))


def traded(data=None, **options):
    data = pd.DataFrame({"ds": days(9), "close": CLOSES}) if data is None else data
    run = bench.run(Scripted, data, test_start=str(days(9)[4].date()), plugins=WEALTH, **options)
    return by_model(run).loc["Scripted"], run.record.findings.references["buy and hold"]


def test_long_flat_by_hand():
    model, held = traded(cost_bps=100)
    assert model["wealth"] == pytest.approx(1.09 * 0.9 * 0.99 * 1.19 * 0.99)
    assert model["late_wealth"] == pytest.approx(0.89 * 1.1 * 0.99 * 0.49)
    assert held["wealth"] == pytest.approx(1.09 * 0.9 * 1.1 * 1.2 * 0.5)
    assert held["max_drawdown"] == pytest.approx(0.5)


def test_long_short_by_hand():
    model, _ = traded(cost_bps=100, strategy="long_short")
    assert model["wealth"] == pytest.approx(1.09 * 0.9 * 0.88 * 1.18 * 1.48)


def test_trading_costs_something_by_default():
    assert traded()[0]["wealth"] < traded(cost_bps=0)[0]["wealth"]


def test_when_calls_overlap_then_each_gets_a_part_of_the_capital():
    model, _ = traded(cost_bps=0, horizon=2)
    assert model["wealth"] == pytest.approx(1.1 * 0.9 * 1.05 * 1.1 * 0.5)  # the last is still open


def test_when_origins_are_apart_then_a_position_is_held_until_the_next():
    model, held = traded(cost_bps=0, horizon=2, step=2)
    assert model["wealth"] == pytest.approx(0.99)
    assert held["wealth"] == pytest.approx(1.3068)


def test_a_panel_has_equal_weights():
    one = pd.DataFrame({"ds": days(9), "close": CLOSES})
    model, _ = traded(panel(busy=one, idle=one.assign(close=one["close"] * 50)), cost_bps=0)
    assert model["wealth"] == pytest.approx(1.05 * 0.95 * 1.1)


@pytest.mark.parametrize(("frequency", "per_year"), [("B", 261), ("D", 365), ("W", 52), ("ME", 12)])
def test_returns_are_annualised_by_the_datas_own_frequency(frequency, per_year):
    dates = pd.date_range("1960", periods=600, freq=frequency)
    growing = pd.DataFrame({"ds": dates, "close": 1.1 ** (np.arange(600) / per_year)})
    scores = by_model(bench.run("drift", growing, origins=400, cost_bps=0))
    assert scores.loc["drift", "annual_return"] == pytest.approx(0.1, abs=0.001)


def test_naive_never_trades():
    naive = by_model(bench.run("naive", prices())).loc["naive"]
    assert (naive["annual_return"], naive["turnover"]) == (0, 0)
    assert np.isnan(naive["sharpe"])


@pytest.mark.parametrize(
    "data",
    [
        pd.DataFrame({"ds": days(100), "y": walk(100)}),
        pd.DataFrame({"ds": days(100), "close": walk(100) - walk(100)[90]}),
    ],
    ids=["a level", "a price that turns negative"],
)
def test_when_the_target_cannot_be_traded_then_money_is_left_out(data):
    run = bench.run("drift", data)
    assert run.scores["annual_return"].isna().all()
    assert "Trading" not in repr(run.page())
