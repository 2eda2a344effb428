"""Boards on data that is not tidy: ragged panels, mixed kinds, steady trends, rounded tables."""

import numpy as np
import pandas as pd
import pytest

import bench
from support import by_model, days, panel, prices, walk


def table(closes, guess, name="a", horizon=1, first=0, step=1):
    """`guess` gets the value at the cutoff, the actual value and the step."""
    cutoffs = np.arange(first, len(closes) - horizon, step)
    cutoffs, steps = np.repeat(cutoffs, horizon), np.tile(np.arange(1, horizon + 1), len(cutoffs))
    last, actual = closes.to_numpy()[cutoffs], closes.to_numpy()[cutoffs + steps]
    dates = {"cutoff": closes.index[cutoffs], "ds": closes.index[cutoffs + steps]}
    values = {"y": actual, "y_cutoff": last, "y_hat": guess(last, actual, steps)}
    return pd.DataFrame({"model": "m", "unique_id": name, **dates, **values})


def closes(rows, seed=0):
    return pd.Series(walk(rows, seed), days(rows), name="close")


def rising(last, actual, steps):
    return last * (1 + 0.002 * steps)


def peeking(last, actual, steps):
    return (last + actual) / 2


def scored(*tables, **options):
    return by_model(bench.score(pd.concat(tables), kind="price", **options)).loc["m"]


def test_when_series_lack_dates_then_the_portfolio_is_that_of_their_last_prices():
    coin = pd.Series(walk(200), pd.date_range("2020-01-01", periods=200))
    series = {"coin": coin, "stock": closes(130, 1), "late": closes(90, 2)[40:]}
    wealth = bench.MetricSpec("wealth", lambda held: held.wealth()[-1], topic="money")
    tables = (table(each, rising, name) for name, each in series.items())
    held = pd.DataFrame(series).ffill(limit_area="inside")
    # A series' last position ends with the period in which it was taken.
    for name in ("stock", "late"):
        assert series[name].index[-1] - series[name].index[-2] == pd.Timedelta(days=1)
    expected = (1 + (held / held.shift() - 1).mean(axis=1)).prod()
    assert scored(*tables, plugins=[wealth], cost_bps=0)["wealth"] == pytest.approx(expected)


@pytest.mark.parametrize("rows", [200, 800])
def test_when_series_take_turns_at_their_origins_then_a_year_is_still_a_year(rows):
    growing = pd.Series(1.1 ** (np.arange(rows) / 261), days(rows))
    tables = (table(growing, rising, f"s{n}", horizon=5, first=n, step=5) for n in range(5))
    assert scored(*tables, cost_bps=0)["annual_return"] == pytest.approx(0.1, abs=0.004)


def test_when_series_take_turns_at_their_origins_then_their_overlap_is_no_more_evidence():
    turns = (table(closes(200), rising, f"s{n}", horizon=20, first=n, step=20) for n in range(20))
    assert np.isnan(scored(table(closes(200), rising, horizon=20))["p_value"])
    assert np.isnan(scored(*turns)["p_value"])


def test_when_a_table_skips_rows_then_returns_are_annualised_by_its_dates():
    growing = pd.Series(1.1 ** (np.arange(200) / 261), days(200))
    found = scored(table(growing, rising, step=5), cost_bps=0)
    assert found["annual_return"] == pytest.approx(0.1, abs=0.001)


def test_when_dates_favour_a_model_and_series_do_not_then_it_is_not_called_better():
    noise = np.random.default_rng(99).normal

    def skilled(last, actual, steps):
        return last + 0.1 * (actual - last + last * noise(0, 0.03, len(last)))

    def noisy(last, actual, steps):
        return last * noise(1, 0.003, len(last))

    short = [table(closes(1200, n)[-60:], noisy, f"s{n}") for n in range(1, 10)]
    run = bench.score(pd.concat([table(closes(1200), skilled), *short]), kind="price")
    found = by_model(run).loc["m"]
    assert found["dm_stat"] < -3
    assert found["rel_rmse"] > 1
    assert list(found[["verdict", "flag"]]) == ["unverified", "few series"]
    assert found["p_value"] < 0.05
    assert "No model is shown to be better" in repr(run)


def test_when_a_model_only_follows_a_steady_rise_then_it_is_not_too_good():
    bull = closes(1000, seed=1) * 1.003 ** np.arange(1000)
    honest = scored(table(bull, rising, horizon=20))
    assert (honest["verdict"], honest["rel_rmse"] < 0.9) == ("better", True)
    assert pd.isna(honest["flag"])
    assert scored(table(bull, peeking, horizon=20))["flag"] == "too good"


@pytest.mark.parametrize(("leaky", "flagged"), [("AAPL", True), ("^VIX", False)])
def test_when_a_level_stands_among_prices_then_only_an_edge_on_the_prices_is_flagged(
    leaky, flagged
):
    data = panel(**{"AAPL": prices(200), "^VIX": prices(200, seed=1)})
    tables = [
        table(rows.set_index("ds")["close"], peeking if name == leaky else rising, name, first=100)
        for name, rows in data.groupby("unique_id")
    ]
    found = by_model(bench.score(pd.concat(tables), data)).loc["m"]
    assert (found["flag"] == "too good") is flagged
    assert np.isnan(found["sharpe"])


def test_when_the_last_value_is_rounded_to_float32_then_it_is_still_no_call():
    rounded = table(closes(300), lambda last, actual, steps: last.astype(np.float32))
    found = scored(rounded)
    assert list(found[["accuracy", "turnover", "dm_stat"]]) == [0.5, 0, 0]


@pytest.mark.parametrize(("row", "warned"), [(50, False), (79, False), (80, True), (99, True)])
def test_when_a_split_is_among_the_scored_values_then_the_board_opens_with_a_warning(row, warned):
    data = prices(100)
    data.loc[row:, "close"] /= 7
    run = bench.run("naive", data, origins=20)
    for board in (run, bench.report(run), bench.score(run.forecasts, data)):
        assert ("The test period holds 1 jump" in repr(board)) is warned
