import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean, norm

import bench
from faulty_plugin import Last
from support import FAULTY, by_model, days, panel, prices, registry, walk, write

SQUARES = """
squared = (y - y_hat) ** 2
model = ((y - y_hat) / y_cutoff) ** 2
naive = ((y - y_cutoff) / y_cutoff) ** 2
"""


def test_the_forecast_table_has_the_documented_columns_and_rows():
    frame = pd.DataFrame({"ds": days(6), "y": [1.0, 2, 4, 7, 11, 16]})
    table = bench.run("drift", frame, horizon=2, origins=2).forecasts
    documented = ["model", "unique_id", "cutoff", "ds", "step", "y", "y_cutoff", "y_hat"]
    assert list(table)[:8] == documented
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
        bench.MetricSpec("span", lambda o: np.ptp(o.quantiles, axis=2).mean(), needs=("bands",)),
    ]
    run = bench.run([Bands, Coin], prices(), horizon=2, plugins=extras)
    bands, scores = run.forecasts.query("model == 'Bands'"), by_model(run)
    assert np.allclose(bands["q0.975"] - bands["y_cutoff"], 1.959964)
    assert np.array_equal(bands["y_hat"], bands["y_cutoff"])
    assert scores["chance"].dropna().to_dict() == {"Coin": 0.25}
    assert scores.loc["Bands", ["span", "width_95"]].tolist() == pytest.approx([2 * 1.959964] * 2)
    assert scores.loc["Coin", "status"] == "ok"
    assert scores.loc["Coin", ["rank", "rmse", "width_95"]].isna().all()
    assert scores.loc["Coin", "verdict"] == "untested"
    assert pd.notna(scores.loc["Coin", "direction_rank"])


def test_a_panels_metrics_are_means_over_series_and_rel_rmse_a_geometric_one():
    frames = {"a": prices(200, seed=1), "b": prices(200, seed=2).eval("close = close * 50")}
    run = bench.run("window_mean", panel(**frames), horizon=3)
    rows = run.forecasts.query("model == 'window_mean'").eval(SQUARES)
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


def test_when_a_ticker_is_constant_then_it_is_left_out_and_named():
    normal = prices(200)
    both = bench.run("window_mean", panel(FLAT=normal.assign(close=0.1), NORMAL=normal))
    alone = bench.run("window_mean", normal)
    scaled = ["rel_rmse", "rel_mae", "mase", "r2", "pearson"]
    assert np.allclose(both.scores[scaled], alone.scores[scaled])
    assert both.record.findings.notes[0].endswith("verdicts: FLAT.")


def test_when_the_only_series_is_constant_then_nothing_is_ranked():
    run = bench.run("drift", prices(200).assign(close=5.0))
    assert run.scores[["rel_rmse", "mase", "rank"]].isna().all().all()
    assert list(run.scores["rmse"]) == [0, 0]
    assert "n/a" in repr(run)


def test_when_the_target_has_zeros_and_negatives_then_only_mape_is_undefined():
    y = np.round(walk(100) - walk(100)[90])
    run = bench.run("drift", pd.DataFrame({"ds": days(100), "close": y}))
    metrics = run.scores[[spec.name for spec in registry().metrics if spec.topic == "errors"]]
    assert list(metrics.columns[metrics.isna().any()]) == ["mape"]


def test_metrics_pick_the_columns_and_rank_by_the_order():
    run = bench.run("window_mean, seasonal_naive", prices(300), metrics="MAE, smape", rank_by="r2")
    assert list(run.scores.loc[:, "p_value":])[1:] == ["r2", "mae", "smape", "rel_rmse"]
    assert run.scores["r2"].is_monotonic_decreasing
    assert list(run.scores["rank"]) == [1, 2, 3]


def test_identical_models_share_a_rank_and_a_verdict():
    run = bench.run("window_mean(), last, window_mean", prices(3000), plugins=FAULTY)
    assert list(run.scores["model"]) == ["naive", "last", "window_mean", "window_mean()"]
    assert list(run.scores["rank"]) == [1, 1, 3, 3]
    assert list(run.scores["verdict"]) == ["baseline", "same", "worse", "worse"]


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


def test_breakdowns_equal_the_scores_of_each_part_alone():
    frames = {name: prices(700, seed=seed) for seed, name in enumerate("abc")}
    write("groups.csv", "symbol,sector\na,x\nb,x\nc,y\n")
    run = bench.run("window_mean", panel(**frames), horizon=3, origins=400, groups="groups.csv")
    rows = run.forecasts.query("model == 'window_mean'").eval(SQUARES)
    parts = {
        "step": rows["step"],
        "year": rows["ds"].dt.year,
        "series": rows["unique_id"],
        "group": rows["unique_id"].map({"a": "x", "b": "x", "c": "y"}),
    }
    found = run.breakdowns.query("model == 'window_mean'").set_index(["by", "part"]).sort_index()
    rows["hit"] = (rows["y"] > rows["y_cutoff"]) == (rows["y_hat"] > rows["y_cutoff"])
    for by, labels in parts.items():
        assert labels.nunique() > 1
        for part, own in rows.groupby(labels.to_numpy()):
            means = own.groupby("unique_id")[["model", "naive", "hit"]].mean()
            expected = gmean(means["model"] / means["naive"]) ** 0.5, means["hit"].mean()
            assert tuple(found.loc[(by, str(part)), ["rel_rmse", "accuracy"]]) == pytest.approx(
                expected
            )


def test_when_seeds_are_asked_for_then_only_random_models_repeat_and_each_equals_its_own_run():
    class Noise(Last):
        def predict(self, history, task):
            shift = np.random.default_rng([task.seed, len(history.y)]).normal(size=1)
            return bench.Forecast(point=history.y[-1] + shift)

    models, data = [bench.ModelSpec("noise", Noise, random=True), "drift"], prices(300)
    run = bench.run(models, data, seeds=3, seed=5)
    spread = run.breakdowns.query("by == 'seed'")
    assert set(spread["model"]) == {"noise"}
    assert spread["rel_rmse"].nunique() == 3
    alone = by_model(bench.run(models, data, seed=7)).loc["noise", "rel_rmse"]
    assert spread.set_index("part").loc["7", "rel_rmse"] == pytest.approx(alone)
    assert "By seed" in repr(run.page())
