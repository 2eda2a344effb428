"""A SARIMA-LSTM hybrid on Tesla's weekly mean prices."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

import bench
from bench_replicate import boards, unchecked
from bench_replicate.boards import WALK, Board
from bench_replicate.catalogue import Effort
from bench_replicate.inputs import Data, closes
from bench_replicate.price_net import PRICE_NET
from bench_replicate.replication import Account
from bench_replicate.studies import tesla_page as parts
from bench_replicate.studies.tesla_page import HYBRID, SARIMA

CITATION = "A SARIMA-LSTM study of Tesla's share price. Our copy has no title or author."
# Each with the format that shows its published digits.
PUBLISHED = {
    "ADF of the prices": (0.8309135, ".7f"),
    "ADF of their differences": (-15.4106244, ".7f"),
    "Its p-value": (3.127e-28, ".3e"),
    "Ljung-Box p-value of the differences, lag 1": (2.630e-10, ".3e"),
}
PUBLISHED_ORDER = "ARIMA(0,1,1)(0,1,1)[12]"
TEST_START = "2017-01-01"
SARIMA_CALL = "sarima(order=(0,1,1), seasonal_order=(0,1,1), season=12, bands='analytic')"
MEANS: dict[str, Any] = {"resample": "W-MON", "aggregate": "mean"}
CLOSES: dict[str, Any] = {"resample": "W-MON", "aggregate": "last"}


@dataclass(frozen=True, eq=False)
class Results:
    calls: dict[str, str]
    means: bench.Diagnosis
    closes: bench.Diagnosis
    weeks: pd.DataFrame  # ds, mean and close
    lag_1: pd.DataFrame
    grids: dict[str, pd.DataFrame]  # the candidates and their AIC, best first
    fits: dict[str, bench.Diagnosis]  # on the training weeks
    one_step: Board  # from one fit
    dynamic: Board
    hybrid_loss: Any
    harness: dict[str, Board]  # on means, and on closes


def statistics(diagnosis: bench.Diagnosis) -> dict[str, float]:
    levels, differences = diagnosis.levels.adf, diagnosis.differences.adf
    assert levels is not None
    assert differences is not None
    lag_1 = diagnosis.differences.ljung_box[0]
    values = levels.statistic, differences.statistic, differences.p_value, lag_1.p_value
    return dict(zip(PUBLISHED, values, strict=True))


def lag_1(daily: pd.DataFrame) -> pd.DataFrame:
    """The autocorrelation of weekly changes in dollars, by the day on which weeks end."""
    prices = daily.set_index("ds")["close"]
    weekly = {
        day: prices.resample(f"W-{day[:3].upper()}").agg(["mean", "last"]).diff()
        for day in ("Monday", "Friday")
    }
    return pd.DataFrame({day: changes.apply(pd.Series.autocorr) for day, changes in weekly.items()})


def fit_details(call: str, history: bench.History) -> bench.Details:
    model = bench.member(call, plugins=PRICE_NET)()
    rows = int(history.dates.searchsorted(TEST_START))
    return unchecked.fitted(model, history, rows).details()


def _calls(effort: Effort) -> dict[str, str]:
    net = f"price_net(window=1, steps={effort.steps(1000)})"
    steps = f"steps={effort.steps(300)}"
    calls = {
        SARIMA: SARIMA_CALL,
        HYBRID: f"residual({SARIMA_CALL}, {net}, predicts='value')",
        "its LSTM alone": net,
        "AR(1)": "ar(p=1)",
    }
    cited = {
        "the hybrid on returns": f"residual({SARIMA_CALL}, lstm(window=1), predicts='value')",
        "simple average": "window_mean(window=4)",
        "linear regression": "linear",
        "CNN-LSTM": f"cnn_lstm({steps})",
        "three bidirectional LSTMs": f"bilstm({steps})",
        "ARIMA(2,1,1), Monte Carlo": "arima_mc(order=(2,1,1))",
    }
    return calls if effort.quick else calls | cited


def measure(data: Data, effort: Effort) -> Results:
    daily, calls = closes(data["TSLA"]), _calls(effort)
    means, last = (bench.inspect(daily, **weekly).frame for weekly in (MEANS, CLOSES))
    history = unchecked.history_of(means)
    narrowed = ", p=0, d=1, seasonal_p=0" * effort.quick
    searches = {
        title: f"grid_sarima(season=12, same_rows={same_rows}{narrowed})"
        for title, same_rows in (("each one's own AIC", False), ("AIC on the same weeks", True))
    }
    *grids, hybrid = unchecked.in_parallel(
        fit_details, [(call, history) for call in (*searches.values(), calls[HYBRID])], effort
    )
    training = means[means["ds"] < TEST_START]
    fits = {SARIMA: SARIMA_CALL, "ARIMA(2,1,1)": "arima(order=(2,1,1))"}

    def backtest(models: dict[str, str], **options: Any) -> Board:
        return boards.backtest(models, daily, effort, test_start=TEST_START, **options)

    return Results(
        calls=calls,
        means=bench.diagnose(daily, season=12, **MEANS),
        closes=bench.diagnose(daily, season=12, **CLOSES),
        weeks=last.assign(mean=means["close"]),
        lag_1=lag_1(daily),
        grids={
            title: pd.DataFrame(grid.tables["Candidates"]).set_axis(["model", "AIC"], axis=1)
            for title, grid in zip(searches, grids, strict=True)
        },
        fits={name: boards.diagnosed(training, call, season=12)[0] for name, call in fits.items()},
        one_step=backtest({name: calls[name] for name in (SARIMA, HYBRID)}, refit="never", **MEANS),
        dynamic=backtest({SARIMA: SARIMA_CALL}, horizon=len(means) - len(training), **MEANS),
        hybrid_loss=hybrid.curves["corrector.loss"],
        harness={"means": backtest(calls, **MEANS), "closes": backtest(calls, **CLOSES)},
    )


def describe(results: Results) -> Account:
    page = bench.Page("SARIMA and an LSTM on Tesla's weekly prices")
    page.heading("Side by side")
    ours, on_closes = statistics(results.means), statistics(results.closes)
    picked = next(iter(results.grids.values()))["model"][0]
    shown = {
        "published": {name: value for name, (value, _) in PUBLISHED.items()},
        "ours, weekly means": ours,
        "ours, weekly closes": on_closes,
    }
    texts = {
        title: [format(values[name], style) for name, (_, style) in PUBLISHED.items()]
        for title, values in shown.items()
    }
    page.table({"figure": PUBLISHED, **texts})
    matches = sum(a == b for a, b in zip(*list(texts.values())[:2], strict=True))
    page.text("The study gives no error figures to set beside ours.")
    parts.errors_side_by_side(page, results.one_step, results.dynamic, results.harness["means"])
    parts.forecasts(page, results.weeks, results.one_step, results.dynamic, results.hybrid_loss)
    page.heading("Under the harness's protocol")
    page.text("One week ahead from 2017 on, with a new fit every year.")
    for name, board in results.harness.items():
        page.heading(f"Weekly {name}", 3)
        titles = {"rmse": "RMSE", "nrmse": "NRMSE", "r2": "R²", "pearson": "Pearson"}
        board.add_to(page, titles)
    page.text(boards.VERDICTS)
    parts.averaging(page, results.lag_1)
    page.heading("The study's diagnostics")
    boards.borrow_figures(page, results.means, "autocorrelation")
    parts.grid(page, results.grids)
    parts.fit(page, results.fits)
    return Account(
        citation=CITATION,
        method=(
            "The study averages Tesla's closes over weeks, trains to the end of 2016 and tests "
            "from 2017. An AIC grid picks its SARIMA, and an LSTM then reads last week's price and "
            "SARIMA residual to forecast next week's price. We know of no look-ahead in it."
        ),
        conclusion=[
            f"{matches} of the {len(PUBLISHED)} published test statistics match ours to the digit.",
            f"The AIC grid picks {picked}, "
            + ("as published." if picked == PUBLISHED_ORDER else f"not {PUBLISHED_ORDER}.")
            + " With all candidates scored on the same weeks, it picks "
            f"{results.grids['AIC on the same weeks']['model'][0]}.",
            *_on_forecasts(results),
        ],
        body=page,
        choices=[
            "Weeks end on Monday, and the grid tries 0 and 1 for each of the six orders on the "
            "training weeks.",
            "The hybrid's LSTM has one layer of 50 units, and its inputs are min-max scaled by the "
            "training weeks. It runs with one seed and was not tuned.",
            "Under the harness we add an AR(1), the LSTM without the residual, the hybrid on "
            "returns, and methods that the study cites, in their built-in forms.",
        ],
        models=results.calls,
    )


def _on_forecasts(results: Results) -> list[str]:
    once, dynamic = results.one_step.scores, results.dynamic.scores
    weeks = results.weeks
    from_close = (weeks["mean"] - weeks["close"].shift())[weeks["ds"] >= TEST_START]
    last_close = unchecked.error_sizes(from_close)["rmse"]
    lower = int((results.harness["means"].scores["rmse"][1:] < last_close).sum())
    on_means, on_closes = (
        (board.scores["rel_rmse"][1:] < 1).sum() for board in results.harness.values()
    )
    models, memory = len(results.calls), results.lag_1["Monday"]
    return [
        f"One week ahead, SARIMA has an RMSE of {once['rmse'][SARIMA]:.2f} and the hybrid "
        f"{once['rmse'][HYBRID]:.2f}, beside the random walk's {once['rmse'][WALK]:.2f}. The "
        f"dynamic forecast has {dynamic['rmse'][SARIMA]:.2f}, and the last training week's price "
        f"held flat {dynamic['rmse'][WALK]:.2f}.",
        f"Changes have a lag-1 autocorrelation of {memory['mean']:.2f} in weekly means and "
        f"{memory['last']:.2f} in weekly closes. Of {models} models under the harness, "
        f"{on_means} have a rel_rmse below 1 on means and {on_closes} on closes.",
        f"Last week's final close, taken as the forecast of next week's mean, has an RMSE of "
        f"{last_close:.2f}. Of the models on means, {lower or 'none'} did better.",
        *(f"On weekly {name}, {board.standing()}" for name, board in results.harness.items()),
    ]
