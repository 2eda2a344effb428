"""The task `direction`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.stats import lognorm, norm, ttest_1samp
from sklearn.calibration import calibration_curve as sklearn_calibration
from sklearn.metrics import brier_score_loss

import bench
from bench.reports.charts import save_chart
from bench.reports.leaderboard.figures import calibration_curve
from bench_tasks.chances import with_chance_of_rise
from direction_simulation import DirectionContest
from faulty_plugin import Last
from support import block, by_model, days, history, panel, prices, walk

pytestmark = pytest.mark.usefixtures("blank_figures")


class Momentum(Last):
    def predict(self, history, task):
        growth = (history.y[-1] / history.y[-2]) ** 0.3
        return bench.Forecast(point=np.full(task.horizon, history.y[-1] * growth))


class Coin(Last):
    def predict(self, history, task):
        return bench.Forecast(p_up=np.full(task.horizon, 0.5))


def direction(models, data, **options):
    return bench.run(models, data, task="direction", **options)


def trending(rows=1500, seed=0, column="close"):
    return pd.DataFrame({"ds": days(rows), column: walk(rows, seed, autocorrelation=0.3)})


def chances(y, ends, point, kind="price", is_return=False):
    origins = bench.ForecastOrigins(y[: ends[-1]], ends, kind, is_return)
    return with_chance_of_rise(bench.Forecast(point), origins).p_up


def test_the_share_of_rises_worked_by_hand():
    """Over one row the moves are up, down, none, up, up. Over two they are none, down, up, up."""
    y = [1, 2, 1, 1, 3, 4]
    shares = block("share_of_rises", history(y), [2, 3, 4, 6], horizon=2).p_up
    assert shares.tolist() == [[1, 0.5], [0.5, 0.5], [0.5, 0], [3 / 4, 2 / 3]]


def test_the_chance_from_a_true_forecast_is_the_true_chance():
    y, ends = walk(6000, autocorrelation=0.3), np.arange(3000, 6000)
    expected_return = 0.3 * np.log(y[ends - 1] / y[ends - 2])
    found = chances(y, ends, (y[ends - 1] * np.exp(expected_return))[:, None])[:, 0]
    assert np.abs(found - norm.cdf(expected_return / 0.01)).mean() < 0.02


def test_when_a_forecast_is_far_sharper_than_the_moves_then_so_is_its_chance():
    generator, rows = np.random.default_rng(0), np.arange(1000)
    signal = 100 + 5 * np.sin(rows)
    y, ends = signal + generator.normal(0, 0.3, 1000), rows[600:]
    found = chances(y, ends, signal[ends, None], "level")[:, 0]
    assert np.abs(found - norm.cdf((signal[ends] - y[ends - 1]) / 0.3))[100:].mean() < 0.02


@pytest.mark.parametrize("knows_the_drift", [False, True])
def test_the_drift_counts_once_whether_or_not_the_model_knows_it(knows_the_drift):
    y, ends = walk(4000) * np.exp(0.002 * np.arange(4000)), np.arange(3000, 4000)
    point = y[ends - 1, None] * np.exp(0.002 * np.arange(1, 11) * knows_the_drift)
    share = (y[10:3500] > y[:3490]).mean()
    assert chances(y, ends, point)[:, -1].mean() == pytest.approx(share, abs=0.02)


@given(
    first=st.integers(2, 200),
    step=st.integers(1, 4),
    horizon=st.integers(1, 7),
    origin=st.integers(0, 59),
    kind=st.sampled_from(["price", "level", "stationary"]),
)
def test_when_the_future_changes_then_no_earlier_chance_does(first, step, horizon, origin, kind):
    ends = first + step * np.arange(60)
    y = walk(ends[-1])
    point = y[ends - 1, None] + np.random.default_rng(first).normal(size=(60, horizon))
    other_y = np.concatenate([y[: ends[origin]], -1000 * y[ends[origin] :]])
    other_point = np.concatenate([point[: origin + 1], 1e6 * point[origin + 1 :]])
    expected = chances(y, ends, point, kind)
    assert ((expected > 0) & (expected < 1)).all()
    np.testing.assert_array_equal(
        chances(other_y, ends, other_point, kind)[: origin + 1], expected[: origin + 1]
    )


def test_the_scores_and_tests_are_those_of_the_libraries():
    data = trending().assign(close=lambda frame: frame["close"].round(1))  # some do not move
    run = direction([Momentum, Coin], data, origins=1000)
    rows = run.forecasts[run.forecasts["y"] != run.forecasts["y_cutoff"]]
    assert rows["cutoff"].nunique() < 990
    chance = rows.pivot(index="cutoff", columns="model", values="p_up")
    rose = rows[rows["model"] == "naive"].eval("y > y_cutoff").to_numpy()
    scores, brier = by_model(run), {m: brier_score_loss(rose, chance[m]) for m in chance}
    assert scores["brier"].to_dict() == pytest.approx(brier)
    assert list(scores.index) == sorted(brier, key=brier.get)

    best = scores.loc["Momentum"]
    assert best["rel_brier"] == pytest.approx(brier["Momentum"] / brier["share_of_rises"])
    gains = (chance["Momentum"] - rose) ** 2 - (chance["share_of_rises"] - rose) ** 2
    assert best["dm_stat"] == pytest.approx(ttest_1samp(gains, 0).statistic)
    assert (best["verdict"], best["accuracy_verdict"]) == ("better", "better")
    lead = ((chance["Momentum"] > 0.5) == rose) * 1.0 - (rose == (rose.mean() > 0.5))
    assert 3 * ttest_1samp(lead, 0).pvalue <= best["accuracy_p"] * (1 + 1e-9) < 0.05
    assert (chance["Coin"] == 0.5).all()


def test_when_series_are_copies_then_their_accuracy_is_no_more_evidence_than_ones():
    one = trending(700)
    copies = panel(**{f"copy {n}": one.assign(close=one["close"] * n) for n in range(1, 5)})
    alone, together = (by_model(direction(Momentum, d, origins=300)) for d in (one, copies))
    for column in ("p_value", "accuracy_p"):
        assert together.loc["Momentum", column] == pytest.approx(alone.loc["Momentum", column])
    assert alone["pt_p"].notna().any()
    assert together["pt_p"].isna().all()


@pytest.mark.parametrize(("dataset", "verdict"), [("ar1", "better"), ("random_walk", "same")])
def test_learners_are_better_where_there_is_an_edge_and_only_there(dataset, verdict):
    learners = ["linear", "lstm", "lstm_direction", "cnn"]
    scores = by_model(direction(learners, dataset, refit="never"))
    assert list(scores["verdict"][learners]) == [verdict] * len(learners)


@pytest.mark.parametrize(
    "contest",
    [
        DirectionContest(origins=250, training=250),
        DirectionContest(horizon=5, series=5, origins=150, training=250),
    ],
    ids=["one series", "panel"],
)
def test_on_random_walks_a_win_is_rare(contest):
    better, _, accurate = contest.rates(runs=60)
    assert max(better, accurate) <= 0.05


def test_when_a_coin_beats_the_noisy_shares_of_many_short_series_then_it_is_not_better():
    stocks = panel(**{f"s{seed}": prices(130, seed) for seed in range(100)})
    run = direction(Coin, stocks, origins=110, min_history=10)
    assert list(by_model(run).loc["Coin", ["verdict", "flag"]]) == ["unverified", "base rate"]


def test_on_returns_up_means_above_zero():
    returns = pd.DataFrame({"ds": days(1500), "y": np.diff(np.log(walk(1501))) + 0.003})
    run = direction([Coin, "window_mean(100)"], returns)
    scores, rows = by_model(run), run.forecasts.query("model == 'share_of_rises'")
    assert rows["p_up"].iloc[-1] == pytest.approx((returns["y"][:-1] > 0).mean())
    brier = brier_score_loss(rows["y"] > 0, rows["p_up"])
    assert scores.loc["share_of_rises", ["verdict", "brier"]].tolist() == [
        "baseline",
        pytest.approx(brier),
    ]
    assert "better" not in set(scores["verdict"])
    assert scores.loc["Coin", "status"] == "skipped"
    assert "not the chance of a positive return" in scores.loc["Coin", "detail"]


def test_when_skewed_noise_reverts_to_its_mean_then_knowing_its_distribution_is_no_win():
    class Distribution(Last):
        def predict(self, history, task):
            return bench.Forecast(p_up=lognorm.sf(history.y[-1:], 1))

    y = np.random.default_rng(0).lognormal(size=1500)
    run = direction(Distribution, pd.DataFrame({"ds": days(1500), "y": y}))
    known = by_model(run).loc["Distribution"]
    assert known["accuracy"] > 0.7
    assert (known["verdict"], known["accuracy_verdict"]) == ("same", "same")
    last = run.forecasts.query("model == 'share_of_rises'")["p_up"].iloc[-1]
    assert last == pytest.approx((y[:-2] > y[-2]).mean())


def test_when_weekly_averages_of_a_random_walk_are_predicted_then_the_win_is_unverified():
    means = walk(5 * 2500).reshape(-1, 5).mean(axis=1)
    weekly = pd.DataFrame({"ds": pd.date_range("1970", periods=2500, freq="W"), "y": means})
    best = by_model(direction(Momentum, weekly, origins=2000)).loc["Momentum"]
    assert list(best[["verdict", "accuracy_verdict", "flag"]]) == [*["unverified"] * 2, "average"]


def test_when_a_chance_knows_the_future_then_it_is_too_good():
    data = prices(600)
    rises = (data["close"].diff().shift(-1) > 0).to_numpy()

    class Oracle(Last):
        def predict(self, history, task):
            return bench.Forecast(p_up=np.array([0.8 if rises[len(history.y) - 1] else 0.2]))

    best = by_model(direction(Oracle, data)).loc["Oracle"]
    assert list(best[["verdict", "accuracy_verdict", "flag"]]) == [*["unverified"] * 2, "too good"]


def test_the_calibration_curve_is_scikit_learns():
    generator = np.random.default_rng(0)
    chance = generator.uniform(0.2, 0.8, (1000, 1))
    y, zero = np.where(generator.random((1000, 1)) < chance, 1.0, -1.0), np.zeros((1000, 1))
    outcome = bench.Outcome(
        series="", kind="level", y=y, y_hat=y, y_cutoff=zero, scale=zero, p_up=chance
    )
    shares, means = sklearn_calibration(y[:, 0] > 0, chance[:, 0], n_bins=10, strategy="quantile")
    np.testing.assert_allclose(calibration_curve([outcome]), [means, shares], atol=0.011)


def test_a_value_runs_forecasts_scored_for_direction_give_the_direction_run():
    data = trending(800)
    options = {"horizon": 3, "origins": 300}
    own = direction([Momentum, Coin], data, **options)
    table = bench.run([Momentum, Coin], data, **options).forecasts
    external = bench.score(table, data, task="direction")
    columns = ["model", "verdict", "rel_brier", "p_value", "accuracy_p"]
    pd.testing.assert_frame_equal(external.scores[columns], own.scores[columns])


def test_without_the_history_external_forecasts_are_refused():
    table = bench.run("drift", prices(100)).forecasts
    with pytest.raises(bench.InputError, match="Give it with --dataset"):
        bench.score(table, task="direction")


def test_a_window_does_not_weaken_the_baseline():
    whole, windowed = (direction("naive", prices(400), window=rows) for rows in (None, 20))
    pd.testing.assert_frame_equal(whole.forecasts, windowed.forecasts)


def test_a_panel_of_prices_and_returns_is_scored():
    returns = pd.DataFrame({"ds": days(400), "y": np.diff(np.log(walk(401)))})
    mixed = panel(price=prices(400).rename(columns={"close": "y"}), returns=returns)
    run = direction("drift", mixed)
    assert run.record.test.kinds == ["level", "stationary"]
    assert by_model(run).loc["share_of_rises", "verdict"] == "baseline"
    assert by_model(run)["p_value"].drop("share_of_rises").notna().all()


@pytest.mark.parametrize("task", ["value", "direction"])
def test_when_nothing_moves_then_the_board_says_so_and_can_be_published(task, monkeypatch):
    monkeypatch.setattr("bench.reports.charts.save_chart", save_chart)
    run = bench.run("drift", prices(200, close=5.0), task=task, out="run")
    assert "No model could be compared" in repr(run)
    assert bench.publish("run")[0].exists()


def test_on_a_short_series_of_returns_a_constant_is_no_better():
    returns = pd.DataFrame({"ds": days(130), "y": np.diff(np.log(walk(131)))})
    for task in ("value", "direction"):
        run = bench.run("window_mean(25)", returns, task=task, origins=100)
        assert run.record.test.kinds == ["stationary"]
        assert "better" not in set(run.scores["verdict"])


def test_the_next_chance_is_the_one_that_a_longer_backtest_gives():
    data = trending(500)
    options = {"test_start": data["ds"][400], "task": "direction"}
    ahead = bench.forecast(Momentum, data[:-1], **options).forecasts.set_index("model")["p_up"]
    rows = bench.run(Momentum, data, **options).forecasts
    last = rows[rows["cutoff"] == data["ds"][498]].set_index("model")["p_up"]
    assert ahead.to_dict() == pytest.approx(last.to_dict())


def test_a_direction_board_is_published_beside_the_value_board():
    runs = [bench.run("drift", "ar1", task=task, origins=100) for task in ("value", "direction")]
    pages = bench.publish(*runs)
    assert [page.parent.name for page in pages] == ["ar1", "ar1-direction"]
    assert Path("results/ar1-direction/figures/calibration.png").exists()
    assert bench.check_published() == []
    with pytest.raises(bench.InputError, match=r"differ in .*--task"):
        bench.publish(*runs, name="both")
