from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t, ttest_1samp
from statsmodels.stats.multitest import multipletests

import bench
from bench.scoring.verdict import diebold_mariano, p_value, verdicts
from faulty_plugin import Last
from simulation import Contest
from support import FAULTY, by_model, days, panel, prices, walk


class Momentum(Last):
    def predict(self, history, task):
        return bench.Forecast(point=history.y[-1:] * (history.y[-1] / history.y[-2]) ** 0.4)


def trending(autocorrelation=0.3, column="close"):
    return pd.DataFrame({"ds": days(1100), column: walk(1100, autocorrelation=autocorrelation)})


def test_the_test_gives_the_figures_of_r(real_data):
    first, second = pd.read_csv(real_data / "reference" / "dm_errors.csv").to_numpy().T
    statistic, squared = diebold_mariano(first**2 - second**2, overlap=1)
    assert (round(statistic, 5), round(squared, 4)) == (-0.14392, 0.8871)
    assert round(diebold_mariano(abs(first) - abs(second), overlap=1)[1], 4) == 0.7818


def test_at_horizon_1_the_corrected_test_is_students():
    differences = np.random.default_rng(0).normal(0.2, 1, 50)
    assert diebold_mariano(differences, 1) == pytest.approx(tuple(ttest_1samp(differences, 0)))


def test_when_losses_persist_then_the_cosine_variance_decides():
    """The first cosine holds all of the variance of the 8 terms."""
    rows = 100
    differences = 0.1 + np.sqrt(2 / rows) * np.cos(np.pi * (np.arange(rows) + 0.5) / rows)
    expected = 2 * t.sf(0.1 / np.sqrt(1 / 8 / rows), 8)
    assert diebold_mariano(differences, 1)[1] < expected / 100
    assert p_value(differences, 1) == pytest.approx(expected)


def test_holm_agrees_with_statsmodels():
    generator = np.random.default_rng(0)
    differences = {model: generator.normal(-0.02 * model, 1, 400) for model in range(9)}
    expected = multipletests([p_value(each, 1) for each in differences.values()], method="holm")[1]
    assert list(verdicts(differences, 1, {})["p_value"]) == pytest.approx(expected)


@pytest.mark.parametrize(("horizon", "series"), [(1, 1), (20, 1), (1, 10)])
def test_of_ten_models_as_good_as_naive_one_is_rarely_called_better(horizon, series):
    assert Contest(horizon, series).rates(runs=150)[0] <= 0.05


def test_a_true_edge_is_found_most_of_the_time():
    assert Contest(models=1, r2=0.05, boldness=1).rates(runs=200)[0] > 0.8


@pytest.mark.parametrize(("horizon", "series"), [(1, 1), (20, 1), (1, 10)])
def test_the_interval_holds_the_true_rel_rmse(horizon, series):
    assert 0.9 <= Contest(horizon, series, models=1).coverage(runs=200) <= 0.99


@pytest.mark.parametrize(("horizon", "series"), [(1, 1), (20, 1), (1, 10)])
def test_an_edge_of_the_stated_size_is_seen_about_half_of_the_time(horizon, series):
    assert 0.35 <= Contest(horizon, series).power_at_the_stated_edge(runs=200)[1] <= 0.7


def test_when_a_model_has_an_edge_then_the_board_says_so_first():
    run = bench.run([Momentum, "window_mean"], trending(), origins=1000)
    scores = by_model(run)
    assert scores["verdict"].to_dict() == {
        "Momentum": "better",
        "naive": "baseline",
        "window_mean": "worse",
    }
    assert list(scores["mcs_p"] >= 0.05) == [True, False, False]
    best = scores.loc["Momentum"]
    assert best["rel_rmse_low"] < best["rel_rmse"] < best["rel_rmse_high"] < 1
    board = " ".join(repr(run).split())
    assert "Momentum is significantly better than the random walk, and 1 model is" in board
    assert f"The RMSE of Momentum is {1 - best['rel_rmse']:.1%} lower." in board


def test_when_series_are_copies_then_they_are_no_more_evidence_than_one():
    one = trending(0.2)
    copies = panel(**{f"copy {n}": one.assign(close=one["close"] * n) for n in range(1, 6)})
    columns = ["dm_stat", "p_value", "rel_rmse_low", "rel_rmse_high"]
    alone, together = (by_model(bench.run(Momentum, data)) for data in (one, copies))
    assert list(together.loc["Momentum", columns]) == pytest.approx(
        list(alone.loc["Momentum", columns])
    )


def test_when_two_models_are_identical_then_both_tests_finish_and_treat_them_alike():
    run = bench.run("drift, drift(), last, window_mean", prices(1000), plugins=FAULTY)
    tests = by_model(run)[["verdict", "dm_stat", "p_value", "mcs_p"]]
    assert tests.loc["drift"].notna().all()
    assert list(tests.loc["drift"]) == list(tests.loc["drift()"])
    assert list(tests.loc["last"]) == ["same", 0, 1, tests.loc["naive", "mcs_p"]]


@pytest.mark.parametrize("options", [{"origins": 29}, {"origins": 100, "horizon": 10}])
def test_when_origins_are_too_few_then_there_is_no_test_and_the_board_says_so(options):
    run = bench.run("window_mean", prices(300), **options)
    assert list(run.scores["verdict"]) == ["baseline", "untested"]
    assert run.scores["p_value"].isna().all()
    assert "too little test data" in repr(run)


def test_when_the_baseline_is_swapped_then_errors_and_verdicts_are_relative_to_it():
    usual = bench.run("window_mean", prices(1000))
    swapped = bench.run("naive", prices(1000), baseline="window_mean")
    for run in (swapped, bench.report(usual, baseline="window_mean")):
        naive = by_model(run).loc["naive"]
        assert naive["rel_rmse"] == pytest.approx(1 / by_model(usual)["rel_rmse"]["window_mean"])
        assert naive["verdict"] == "better"
        assert pd.isna(naive["flag"])
        assert "naive is significantly better than window_mean" in repr(run)


def test_when_the_series_is_of_returns_then_the_historical_mean_is_the_baseline():
    returns = pd.DataFrame({"ds": days(1000), "y": np.diff(np.log(walk(1001)))})
    run = bench.run("window_mean(200)", returns)
    scores = by_model(run)
    assert scores.loc["naive", "verdict"] == "worse"
    assert scores.loc["naive", "rel_rmse"] == pytest.approx(np.sqrt(2), rel=0.1)
    assert scores.loc["window_mean(200)", "verdict"] == "same"
    assert "No model is significantly better than the historical mean" in repr(run)
    assert scores["sharpe"].isna().all()


@pytest.mark.parametrize(("column", "flagged"), [("close", True), ("y", False)])
def test_when_an_edge_is_too_large_for_a_traded_price_then_it_is_flagged(column, flagged):
    run = bench.run(Momentum, trending(0.6, column), origins=1000)
    assert (by_model(run).loc["Momentum", "flag"] == "too good") is flagged
    assert by_model(run).loc["Momentum", "verdict"] == ("unverified" if flagged else "better")
    assert ("too good to be credible" in repr(run)) is flagged


@pytest.mark.parametrize(("year", "verdict"), [(2019, "better"), (2023, "unverified")])
def test_when_pretraining_may_have_seen_the_test_then_better_is_withheld(year, verdict):
    spec = bench.ModelSpec("big", Momentum, pretrained_until=date(year, 12, 31))
    run = bench.run(spec, trending(), origins=1000)
    assert by_model(run).loc["big", "verdict"] == verdict
    board = " ".join(repr(run).split())
    for sentence in ("may have seen the test period", "The lead of big is unverified"):
        assert (sentence in board) is (verdict == "unverified")


def test_when_models_are_equal_and_horizons_overlap_then_the_confidence_set_keeps_them():
    assert Contest(horizon=20, origins=250, models=4).dropped(runs=50) <= 0.1


def test_when_volatility_shifts_then_a_plainly_poor_model_is_still_worse():
    moves = np.diff(np.log(walk(401))) * np.where(np.arange(400) < 370, 1, 4)
    data = pd.DataFrame({"ds": days(400), "close": 100 * np.exp(moves.cumsum())})
    scores = by_model(bench.run("window_mean, drift", data, origins=200))
    assert scores.loc["window_mean", "verdict"] == "worse"
