import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from statsmodels.stats.multitest import multipletests

import bench
from bench.scoring.verdict import diebold_mariano, holm, loss_differences, verdicts
from faulty_plugin import Last
from support import FAULTY, by_model, days, panel, prices, walk


def test_the_forecast_table_has_the_documented_columns_and_rows():
    frame = pd.DataFrame({"ds": days(6), "y": [1.0, 2, 4, 7, 11, 16]})
    table = bench.run("drift", frame, horizon=2, origins=2).forecasts
    assert list(table) == ["model", "unique_id", "cutoff", "ds", "step", "y", "y_cutoff", "y_hat"]
    drift = table.query("model == 'drift'")
    assert list(drift["cutoff"]) == list(days(6)[[2, 2, 3, 3]])
    assert list(drift["ds"]) == list(days(6)[[3, 4, 4, 5]])
    expected = [[1, 7, 4, 5.5], [2, 11, 4, 7], [1, 11, 7, 8.5], [2, 16, 7, 10]]
    assert drift[["step", "y", "y_cutoff", "y_hat"]].to_numpy().tolist() == expected


def test_bands_and_chances_reach_the_table_and_the_metrics():
    class Bands:
        def fit(self, history, task):
            pass

        def predict(self, history, task):
            crossed = history.y[-1] + norm.ppf(task.quantiles)[::-1]
            return bench.Forecast(quantiles=np.tile(crossed, (task.horizon, 1)))

    class Coin(Bands):
        def predict(self, history, task):
            return bench.Forecast(p_up=np.full(task.horizon, 0.25))

    extras = [
        bench.MetricSpec("chance", lambda o: o.p_up.mean(), needs=("p_up",)),
        bench.MetricSpec("width", lambda o: np.ptp(o.quantiles, axis=2).mean(), needs=("bands",)),
    ]
    run = bench.run([Bands, Coin], prices(), horizon=2, plugins=extras)
    bands, scores = run.forecasts.query("model == 'Bands'"), by_model(run)
    assert np.allclose(bands["q0.975"] - bands["y_cutoff"], 1.959964)
    assert np.array_equal(bands["y_hat"], bands["y_cutoff"])
    assert scores["chance"].dropna().to_dict() == {"Coin": 0.25}
    assert scores["width"].dropna().to_dict() == {"Bands": pytest.approx(2 * 1.959964)}
    assert scores.loc["Coin", "status"] == "ok"
    assert scores.loc["Coin", ["rank", "rmse", "verdict"]].isna().all()


def test_a_panels_metrics_are_means_over_series_and_rel_rmse_a_geometric_one():
    frames = {"a": prices(200, seed=1), "b": prices(200, seed=2).eval("close = close * 50")}
    run = bench.run("window_mean", panel(**frames), horizon=3)
    rows = run.forecasts.query("model == 'window_mean'").eval(
        """
        squared = (y - y_hat) ** 2
        model = ((y - y_hat) / y_cutoff) ** 2
        naive = ((y - y_cutoff) / y_cutoff) ** 2
        """
    )
    roots = rows.groupby("unique_id")[["squared", "model", "naive"]].mean() ** 0.5
    scores = by_model(run).loc["window_mean"]
    assert scores["rmse"] == pytest.approx(roots["squared"].mean())
    assert scores["rel_rmse"] == pytest.approx((roots["model"] / roots["naive"]).prod() ** 0.5)


@pytest.mark.parametrize(("column", "lag"), [("close", 1), ("y", 5)])
def test_mase_is_scaled_by_the_history_up_to_each_cutoff(column, lag):
    y = walk(60)
    run = bench.run("naive", pd.DataFrame({"ds": days(60), column: y}), origins=10)
    scaled = [abs(y[n] - y[n - 1]) / np.abs(y[lag:n] - y[: n - lag]).mean() for n in range(50, 60)]
    assert run.scores["mase"][0] == pytest.approx(np.mean(scaled))


def test_when_a_ticker_is_constant_then_its_scaled_errors_are_undefined_and_counted():
    normal = prices(200)
    both = bench.run("window_mean", panel(FLAT=normal.assign(close=0.1), NORMAL=normal))
    alone = bench.run("window_mean", normal)
    scaled = ["rel_rmse", "rel_mae", "mase", "r2", "pearson"]
    assert np.allclose(both.scores[scaled], alone.scores[scaled])
    assert "rel_rmse is undefined on FLAT; its mean leaves out 1 of 2 series" in repr(both)


def test_when_the_only_series_is_constant_then_nothing_is_ranked():
    run = bench.run("drift", prices(200).assign(close=5.0))
    assert run.scores[["rel_rmse", "mase", "rank"]].isna().all().all()
    assert list(run.scores["rmse"]) == [0, 0]
    assert "n/a" in repr(run)


def test_when_the_target_has_zeros_and_negatives_then_only_mape_is_undefined():
    y = np.round(walk(100) - walk(100)[90])
    run = bench.run("drift", pd.DataFrame({"ds": days(100), "close": y}))
    metrics = run.scores.loc[:, "rel_rmse":]
    assert list(metrics.columns[metrics.isna().any()]) == ["mape"]


def test_metrics_pick_the_columns_and_rank_by_the_order():
    run = bench.run("window_mean, seasonal_naive", prices(300), metrics="MAE, smape", rank_by="r2")
    assert list(run.scores.loc[:, "p_value":])[1:] == ["r2", "mae", "smape"]
    assert run.scores["r2"].is_monotonic_decreasing
    assert list(run.scores["rank"]) == [1, 2, 3]


def test_identical_models_share_a_rank_and_a_verdict():
    run = bench.run("window_mean(), last, window_mean", prices(3000), plugins=FAULTY)
    assert list(run.scores["model"]) == ["naive", "last", "window_mean", "window_mean()"]
    assert list(run.scores["rank"]) == [1, 1, 3, 3]
    assert list(run.scores["verdict"]) == ["same", "same", "worse", "worse"]


def test_when_a_model_blows_up_on_one_series_then_it_comes_last():
    class BlowsUp(Last):
        def predict(self, history, task):
            return bench.Forecast(point=history.y[-1:] * (1e200 if history.name == "b" else 1))

    run = bench.run([BlowsUp, "window_mean"], panel(a=prices(300), b=prices(300, seed=1)))
    last = run.scores.iloc[-1]
    assert (last["model"], last["rel_rmse"], last["verdict"]) == ("BlowsUp", np.inf, "worse")
    assert "inf" in repr(run)


def test_when_the_ranking_metric_misses_a_series_for_one_model_then_that_model_has_no_rank():
    class FlatOnB(Last):
        def predict(self, history, task):
            return bench.Forecast(point=np.ones(1) if history.name == "b" else history.y[-1:])

    run = bench.run(FlatOnB, panel(a=prices(), b=prices(seed=1)), rank_by="pearson")
    assert list(run.scores["rank"].isna()) == [False, True]


def test_a_metric_that_raises_or_writes_costs_only_itself():
    def overwrites(outcome):
        outcome.y_hat[:] = outcome.y

    run = bench.run(
        "naive", prices(), plugins=bench.MetricSpec("bad", overwrites), metrics="bad,mae"
    )
    assert np.isnan(run.scores["bad"][0])
    assert run.scores["mae"][0] > 0
    assert "The metric bad failed with ValueError" in repr(run)


def test_with_few_origins_there_is_no_test():
    run = bench.run("window_mean", prices(100))
    assert list(run.scores["verdict"]) == ["same", "same"]
    assert "too little test data" in repr(run)


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(0).uniform(0, 0.2, 9)
    assert np.allclose(holm(pd.Series(p_values)), multipletests(p_values, method="holm")[1])


def test_the_statistic_by_hand():
    """0.1 plus the first cosine, which holds all of the variance of the 8 terms."""
    from scipy.stats import t

    rows = 100
    cosine = np.sqrt(2 / rows) * np.cos(np.pi * (np.arange(rows) + 0.5) / rows)
    statistic = 0.1 / np.sqrt(1 / 8 / rows)
    assert diebold_mariano(0.1 + cosine, overlap=1) == pytest.approx(2 * t.sf(statistic, 8))


def simulated_verdicts(generator, horizon, series=1, r2=0.0, models=10, origins=1000):
    """Each model's signal is twice its true worth, which makes it exactly as good as naive.

    With `r2`, the first model instead forecasts that share of the variance correctly.
    """

    def noise(*shape):
        shared = generator.standard_t(5, (*shape, 1))
        return (0.8 * shared + 0.6 * generator.standard_t(5, (*shape, series))) / np.sqrt(5 / 3)

    rows = origins + horizon
    signals = noise(models, rows) * np.sqrt(r2 or 0.01)
    returns = noise(rows) * np.sqrt(1 - models * (r2 or 0.01)) + signals.sum(axis=0)
    path = np.cumsum(np.vstack([np.zeros(series), returns]), axis=0)
    y = np.stack([path[k : k + origins] - path[:origins] for k in range(1, horizon + 1)], axis=1)
    known = np.cumsum(np.concatenate([np.zeros((models, 1, series)), signals], axis=1), axis=1)
    cutoffs, zero = pd.Series(np.tile(np.arange(origins), series)), np.zeros((origins, 1))
    differences = {}
    for model, sums in enumerate(known):
        moves = [sums[k : k + origins] - sums[:origins] for k in range(1, horizon + 1)]
        y_hat = np.stack(moves, axis=1) * (1 if r2 else 2)
        outcomes = [
            bench.Outcome(
                series="", kind="level", y=y[..., n], y_hat=y_hat[..., n], y_cutoff=zero, scale=zero
            )
            for n in range(series)
        ]
        differences[f"model {model}"] = loss_differences(outcomes, cutoffs)
    return set(verdicts(differences, overlap=horizon)["verdict"])


@pytest.mark.parametrize(("horizon", "series"), [(1, 1), (20, 1), (1, 10)])
def test_of_ten_models_as_good_as_naive_one_is_rarely_called_better(horizon, series):
    generator = np.random.default_rng(0)
    runs = [simulated_verdicts(generator, horizon, series) for _ in range(200)]
    assert np.mean(["better" in found for found in runs]) <= 0.05


def test_a_true_edge_is_found_most_of_the_time():
    generator = np.random.default_rng(0)
    runs = [simulated_verdicts(generator, 1, r2=0.05, models=1) for _ in range(200)]
    assert np.mean(["better" in found for found in runs]) > 0.8
