"""Tasks that a third party adds. Nothing in the harness knows of these."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr, ttest_1samp

import bench
from bench_tasks.value import VALUE
from faulty_plugin import Last
from support import by_model, cli, panel, prices, walk, write

pytestmark = pytest.mark.usefixtures("blank_figures")

ABSOLUTE = """
    import numpy as np
    import bench

    def loss(panel):
        return panel.stack(lambda each: np.abs(each.y - each.y_hat) / each.unit)

    @bench.hookimpl
    def bench_tasks():
        baseline = bench.Baseline("naive", "the last value")
        words = {"score": "mae_ratio", "loss_name": "absolute error", "mean_name": "MAE"}
        return [bench.TaskSpec("absolute", loss, [baseline], **words)]
"""


class Momentum(Last):
    def predict(self, history, task):
        growth = (history.y[-1] / history.y[-2]) ** 0.3
        return bench.Forecast(point=np.full(task.horizon, history.y[-1] * growth))


def trending(rows=1100, seed=0):
    return prices(rows, close=walk(rows, seed, autocorrelation=0.3))


def minus_rank_correlation(panel):
    returns = {
        name: panel.stack(lambda each, name=name: (getattr(each, name) / each.y_cutoff)[:, -1])
        for name in ("y", "y_hat")
    }
    ranks = pd.DataFrame(returns).groupby(panel.date).rank()
    return -ranks.groupby(panel.date).corr().xs("y", level=1)["y_hat"].fillna(0).to_numpy()


RANKING = bench.TaskSpec(
    "order",
    minus_rank_correlation,
    [bench.Baseline("naive", "chance")],
    score="minus_ic",
    comparison="difference",
)


def test_a_third_partys_task_gets_its_own_score_test_and_words():
    plugin = write("absolute.py", ABSOLUTE)
    run = bench.run(
        [Momentum, "window_mean"], trending(), task="absolute", plugins=plugin, origins=1000
    )
    scores, rows = by_model(run), run.forecasts
    errors = rows.assign(e=(rows["y"] - rows["y_hat"]).abs() / rows["y_cutoff"])
    errors = errors.pivot(index="cutoff", columns="model", values="e")
    best = scores.loc["Momentum"]
    assert best["mae_ratio"] == pytest.approx(errors["Momentum"].mean() / errors["naive"].mean())
    assert best["mae_ratio_low"] < best["mae_ratio"] < best["mae_ratio_high"] < 1
    expected = ttest_1samp(errors["Momentum"] - errors["naive"], 0)
    assert [best["dm_stat"], best["dm_p"]] == pytest.approx(list(expected))
    assert list(scores["verdict"]) == ["better", "baseline", "worse"]
    board = " ".join(run.page().markdown().split())
    assert "Momentum is significantly better than the last value" in board
    assert "only if its absolute error differs" in board
    assert "squared error of the last value" not in board


def test_a_third_partys_board_is_saved_rebuilt_rerun_and_published_without_its_plugin():
    write("absolute.py", ABSOLUTE)
    trending(400).to_csv("prices.csv", index=False)
    arguments = ["--plugin", "absolute.py", "--task", "absolute", "--models", "drift"]
    assert cli("run", "prices.csv", *arguments, "--out", "run").returncode == 0
    page = Path("run/leaderboard.md").read_text("utf-8")
    Path("run/figures/advantage.png").unlink()
    assert cli("report", "run").returncode == 0
    assert Path("run/leaderboard.md").read_text("utf-8") == page
    assert Path("run/figures/advantage.png").stat().st_size

    again = bench.run(study="run/study.toml")
    assert list(again.scores["mae_ratio"]) == list(bench.load("run").scores["mae_ratio"])
    assert bench.publish("run") == [Path("results/prices-absolute/leaderboard.md")]
    assert bench.check_published() == []
    with pytest.raises(bench.InputError, match="no task called 'absolute'"):
        bench.report("run", rank_by="mae")


def test_a_loss_per_date_such_as_a_rank_correlation_gets_a_verdict():
    stocks = panel(**{f"s{seed}": trending(400, seed) for seed in range(8)})
    run = bench.run(Momentum, stocks, task="order", plugins=RANKING, origins=140, out="run")
    rows = run.forecasts[run.forecasts["model"] == "Momentum"]
    correlations = [
        spearmanr(day["y"] / day["y_cutoff"], day["y_hat"] / day["y_cutoff"]).statistic
        for _, day in rows.groupby("cutoff")
    ]
    best = by_model(run).loc["Momentum"]
    assert best["minus_ic"] == pytest.approx(-np.mean(correlations))
    assert best["dm_stat"] == pytest.approx(-ttest_1samp(correlations, 0).statistic)
    assert best["minus_ic_low"] < best["minus_ic"] < best["minus_ic_high"] < 0
    assert (best["rank"], best["verdict"]) == (1, "better")
    assert list(run.losses.query("model == 'Momentum'")["loss"]) == pytest.approx(
        -np.array(correlations)
    )
    by_series = run.breakdowns[run.breakdowns["by"] == "series"]
    assert by_series["minus_ic"].isna().all()


def test_the_score_of_value_is_the_metric_of_that_name():
    stocks = panel(A=prices(400, 1), B=prices(380, 2), C=prices(400, 3))
    options = {"models": "drift, window_mean", "dataset": stocks, "horizon": 5}
    renamed = replace(VALUE, name="renamed", score="from_loss")
    scores = bench.run(task="renamed", plugins=renamed, **options).scores
    assert list(scores["from_loss"]) == pytest.approx(list(scores["rel_rmse"]), rel=1e-12)


def test_a_model_is_told_the_task():
    class Telling(Last):
        def fit(self, history, task):
            self.chosen = {"task": task.name}

    for task in ("value", "direction"):
        assert set(bench.run(Telling, prices(100), task=task).choices["value"]) == {task}


def test_when_a_saved_study_is_run_on_another_task_then_it_is_ranked_by_that_tasks_score():
    bench.run("drift", "random_walk", origins=50, out="run")
    run = bench.run(study="run/study.toml", task="direction")
    assert run.settings.rank_by == "rel_brier"
    assert run.scores["rank"].notna().all()


def centred(forecast, origins):
    return replace(forecast, point=forecast.point - forecast.point.mean() + origins.y[0])


def declining(forecast, origins):
    if np.ptp(forecast.point - origins.y[origins.ends - 1, None]):
        raise bench.Decline("it predicts a change")
    return forecast


def failing(forecast, origins):
    return (
        declining(forecast, origins)
        if forecast.point[0] == origins.y[origins.ends[0] - 1]
        else 1 / 0
    )


@pytest.mark.parametrize(
    ("adapt", "status", "detail"),
    [(declining, "skipped", "it predicts a change"), (failing, "failed", "ZeroDivisionError")],
)
def test_when_a_task_cannot_adapt_one_model_then_the_others_are_scored(adapt, status, detail):
    task = replace(VALUE, name="picky", adapt=adapt)
    scores = by_model(bench.run("window_mean", prices(100), task="picky", plugins=task))
    assert scores["status"].to_dict() == {"naive": "ok", "window_mean": status}
    assert detail in scores.loc["window_mean", "detail"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adapt": centred}, "makes its point from later rows"),
        ({"loss": lambda panel: np.ones(3)}, r"shape \(3,\). It must be \(20,\)"),
        ({"loss": lambda panel: panel.missing}, "loss failed with AttributeError"),
        ({"loss": lambda panel: panel.stack(lambda o: o.y - o.y_hat)}, "can be negative"),
        ({"baselines": [bench.Baseline("niave", "")]}, "Did you mean 'naive'"),
        ({"score": "rank"}, "column of every board"),
    ],
)
def test_when_a_task_is_faulty_then_the_error_names_the_cause(changes, message):
    with pytest.raises(bench.InputError, match=message):
        bench.run("drift", prices(100), task="bad", plugins=replace(VALUE, name="bad", **changes))


def test_a_task_needs_a_baseline_for_every_kind():
    with pytest.raises(bench.InputError, match="a Baseline for every kind"):
        bench.TaskSpec("bad", np.abs, [bench.Baseline("naive", "", kinds=("price",))])


def test_when_a_task_is_misspelt_then_the_nearest_is_named():
    with pytest.raises(bench.InputError, match="Did you mean 'direction'"):
        bench.run("drift", "sp500", task="Directon")


def test_when_the_baseline_does_not_finish_then_no_model_is_tested():
    task = replace(VALUE, name="long", baselines=[bench.Baseline("window_mean(500)", "the mean")])
    run = bench.run("drift", prices(300), task="long", plugins=task, out="run")
    assert by_model(run)["verdict"].dropna().to_dict() == {"drift": "untested", "naive": "untested"}
    assert "No model could be compared with the mean" in repr(run)
