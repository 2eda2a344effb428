"""The published procedures, and the sentences made of their results."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
from bench_replicate import directions, pairwise, shuffled, unchecked
from bench_replicate.boards import WALK, Board
from bench_replicate.pairwise import PairwiseTest
from bench_replicate.price_net import PriceNet, ScaledBeforeSplit
from bench_replicate.studies import ensembles, sp500_arima_rnn
from support import days, history, walk


@given(st.integers(60, 300), st.integers(1, 30), st.integers(0, 99))
def test_when_windows_are_shuffled_then_each_is_in_one_part_and_has_a_neighbour(rows, ahead, seed):
    trained, tested = shuffled.split(rows, 10, ahead, seed)
    assert sorted([*trained, *tested]) == list(range(10, rows - ahead + 1))
    assert len(tested) == (len(trained) + len(tested)) // 5
    by_search = [min(trained, key=lambda other: abs(other - end)) for end in tested]
    assert list(shuffled.nearest(trained, tested)) == by_search


class Memory:
    """Says up exactly where it was given the window's label to learn from."""

    warmup = 10

    def fit_panel(self, histories, task):
        self.weights = histories[0].weights

    def predict(self, history, task):
        label_row = len(history.y) - 1 + task.horizon
        return bench.Forecast(p_up=np.full(task.horizon, self.weights[label_row]))


def test_when_windows_are_shuffled_then_no_test_label_is_trained_on(monkeypatch):
    monkeypatch.setattr(bench, "member", lambda call: Memory, raising=False)
    data = history(walk(200))
    predictions = shuffled.shuffled_predictions("memory", [data], 5)
    assert len(predictions) == 37
    assert not predictions["p_up"].any()
    y = pd.Series(data.y, data.dates)
    np.testing.assert_allclose(predictions["move"], (y.shift(-5) / y - 1)[predictions["cutoff"]])


def test_when_returns_are_put_in_a_random_order_then_their_pattern_is_gone():
    y = walk(2000, autocorrelation=0.8)
    returns = np.diff(np.log(shuffled.as_random_walk(history(y)).y))
    np.testing.assert_allclose(np.sort(returns), np.sort(np.diff(np.log(y))), atol=1e-12)
    assert abs(pd.Series(returns).autocorr()) < 0.07


def test_when_predicted_directions_are_scored_then_they_match_a_case_worked_by_hand():
    moves, p_up = [0.02, 0.04, -0.03, 0.01, 0.05, 0.0], [0.9, 0.6, 0.7, 0.2, 0.4, 0.9]
    scores = directions.scored(pd.DataFrame({"move": moves, "p_up": p_up}), days=7)
    # The trades earn 2, 4, -3, 0, 0 and 0 percent: a mean of 0.5 and a variance of 5.5.
    expected = {"accuracy": 2 / 5, "precision": 2 / 3, "recall": 1 / 2, "F1": 4 / 7}
    expected |= {"Sharpe": 0.5 / 5.5**0.5 * 6, "always up accuracy": 4 / 5, "always up F1": 8 / 9}
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_when_a_later_price_changes_then_only_the_net_scaled_before_the_split_notices():
    data = history(walk(120))
    spiked = replace(data, y=np.r_[data.y[:-1], 500])
    sizes = {"window": 5, "hidden": 4, "steps": 3}

    def forecast(net, series):
        return unchecked.points(unchecked.fitted(net, series, 100), series, np.array([100]), 1)

    assert forecast(PriceNet(**sizes), data) == forecast(PriceNet(**sizes), spiked)
    plain, leaked = (
        forecast(ScaledBeforeSplit(all_prices=s.y, **sizes), s) for s in (data, spiked)
    )
    assert abs(plain - leaked) > 1


def test_when_the_price_net_reads_a_wave_then_it_forecasts_it_in_the_series_units():
    data = history(1000 + 50 * np.sin(np.arange(300) / 2))
    net = PriceNet(window=4, hidden=16, steps=200, learning_rate=0.02)
    ends = np.arange(250, 300)
    errors = data.y[ends] - unchecked.points(unchecked.fitted(net, data, 250), data, ends, 1)[:, 0]
    assert np.abs(errors).mean() < 0.2 * np.abs(np.diff(data.y)).mean()


def test_when_a_series_rises_by_one_a_row_then_each_protocols_mse_is_known():
    line = history(np.arange(100.0, 200))
    table = sp500_arima_rnn.protocol_errors(line, "weekly", 0.2, {WALK: "naive"})
    assert list(table[WALK]) == [1, 4**2, 13**2, np.mean(np.arange(1, 21) ** 2)]


@pytest.mark.parametrize(
    ("verdicts", "sentence"),
    [
        (["same", "same"], "no model is significantly better than the random walk."),
        (["better", "better"], "A and B are significantly better than the random walk."),
        (
            ["worse", "better"],
            "B is significantly better than the random walk, and A is significantly worse.",
        ),
    ],
)
def test_when_the_verdicts_change_then_the_sentence_does(verdicts, sentence):
    scores = pd.DataFrame({"verdict": ["same", *verdicts]}, [WALK, "A", "B"])
    assert Board(scores, None, None, None).verdict_sentence() == sentence


def test_when_a_model_halves_anothers_errors_then_the_pairwise_test_says_so():
    y, dates = walk(301), days(301)
    shared = {"unique_id": "s", "cutoff": dates[:-1], "ds": dates[1:], "step": 1, "y": y[1:]}
    noise = np.random.default_rng(1).normal(size=300)
    table = pd.concat(
        pd.DataFrame({"model": name, **shared, "y_cutoff": y[:-1], "y_hat": y[1:] + size * noise})
        for name, size in (("good", 100), ("bad", 200))
    )
    assert pairwise.compare({"s": table}, ["good"], "bad")["good"]["s"] == PairwiseTest(
        pytest.approx(0.5), "better"
    )


def test_when_the_claims_hold_on_one_series_of_two_then_each_verdict_names_it():
    tie, win, loss = (
        PairwiseTest(1.0, "same"),
        PairwiseTest(0.15, "better"),
        PairwiseTest(1.2, "worse"),
    )
    results = ensembles.Results(
        calls={},
        boards={"A": None, "B": None},
        by_step={},
        against_arima={
            ensembles.LSTM: {"A": win, "B": tie},
            ensembles.PRICES: {"A": loss, "B": loss},
        },
        over_horizon={"short": {"A": loss, "B": win}, "long": {"A": win, "B": win}},
        against_one_epoch={"more": {"A": tie, "B": tie}, "most": {"A": tie, "B": loss}},
        against_single={"stacked": {"A": win, "B": win}, "boosted": {"A": win, "B": tie}},
        against_members={},
    )
    cut, crossing, epochs, single = ensembles.claims(results)
    assert all("holds on A only." in claim for claim in (cut, crossing, single))
    assert "is refuted on B." in epochs
