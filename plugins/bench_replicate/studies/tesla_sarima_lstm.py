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
from bench_replicate.replication import Findings
from bench_replicate.studies import tesla_page as parts
from bench_replicate.studies.tesla_page import HYBRID, SARIMA

CITATION = "A SARIMA-LSTM study of Tesla's share price. Our copy has no title or author."
# Each published statistic, with the format that shows as many digits as the study does.
PUBLISHED = {
    "ADF of the prices": (0.8309135, ".7f"),
    "ADF of their differences": (-15.4106244, ".7f"),
    "ADF p-value of the differences": (3.127e-28, ".3e"),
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
    backtests: dict[str, Board]  # on means, and on closes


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
    narrowed = ", p=0, d=1, seasonal_p=0" if effort.quick else ""
    searches = {
        title: f"grid_sarima(season=12, same_rows={same_rows}{narrowed})"
        for title, same_rows in (("own AIC", False), ("AIC on the same weeks", True))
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
        fits={name: boards.diagnosed(training, call, season=12) for name, call in fits.items()},
        one_step=backtest({name: calls[name] for name in (SARIMA, HYBRID)}, refit="never", **MEANS),
        dynamic=backtest({SARIMA: SARIMA_CALL}, horizon=len(means) - len(training), **MEANS),
        hybrid_loss=hybrid.curves["corrector.loss"],
        backtests={"means": backtest(calls, **MEANS), "closes": backtest(calls, **CLOSES)},
    )


def describe(results: Results) -> Findings:
    page = bench.Page("SARIMA and an LSTM on Tesla's weekly prices")
    page.heading("Side by side")
    ours, on_closes = statistics(results.means), statistics(results.closes)
    picked = next(iter(results.grids.values()))["model"][0]
    agreement = "as published" if picked == PUBLISHED_ORDER else f"not {PUBLISHED_ORDER}"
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
    page.text("The study gives no error figures to compare with ours.")
    parts.errors_side_by_side(page, results.one_step, results.dynamic, results.backtests["means"])
    parts.forecasts(page, results.weeks, results.one_step, results.dynamic, results.hybrid_loss)
    page.heading("In bench's backtest")
    page.text("Forecasts are one week ahead, from 2017 on, with yearly refits.")
    for name, board in results.backtests.items():
        page.heading(f"Weekly {name}", 3)
        titles = {"rmse": "RMSE", "nrmse": "NRMSE", "r2": "R²", "pearson": "Pearson"}
        board.add_to(page, titles)
    page.text(boards.HOW_TO_READ)
    parts.averaging(page, results.lag_1)
    page.heading("The study's diagnostics")
    boards.copy_figures(page, results.means, "autocorrelation")
    parts.grid(page, results.grids)
    parts.fit(page, results.fits)
    return Findings(
        citation=CITATION,
        method=(
            "The study averages Tesla's closes over weeks, trains to the end of 2016 and tests "
            "from 2017. An AIC grid picks its SARIMA, and an LSTM then reads last week's price and "
            "SARIMA residual to forecast next week's price. We know of no look-ahead in it."
        ),
        conclusion=[
            f"{matches} of the {len(PUBLISHED)} published test statistics match ours in every "
            "digit.",
            f"The AIC grid search picks {picked}, {agreement}. When all candidates are scored on "
            f"the same weeks, it picks {results.grids['AIC on the same weeks']['model'][0]}.",
            *_on_forecasts(results),
        ],
        body=page,
        choices=[
            "Weeks end on Monday, and the grid tries 0 and 1 for each of the six orders on the "
            "training weeks.",
            "The hybrid's LSTM has one layer of 50 units, and its inputs are min-max scaled on the "
            "training weeks. We used one seed and did not tune it.",
            "In bench's backtest we add an AR(1), the LSTM without SARIMA's residual, the hybrid "
            "on returns, and bench's versions of the other methods that the study cites.",
        ],
        models=results.calls,
    )


def _on_forecasts(results: Results) -> list[str]:
    once, dynamic = results.one_step.scores, results.dynamic.scores
    weeks = results.weeks
    from_close = (weeks["mean"] - weeks["close"].shift())[weeks["ds"] >= TEST_START]
    last_close = unchecked.error_sizes(from_close)["rmse"]
    lower = int((results.backtests["means"].scores["rmse"][1:] < last_close).sum())
    on_means, on_closes = (
        (board.scores["rel_rmse"][1:] < 1).sum() for board in results.backtests.values()
    )
    models, lagged = len(results.calls), results.lag_1["Monday"]
    return [
        f"One week ahead, the RMSE is {once['rmse'][SARIMA]:.2f} for SARIMA, "
        f"{once['rmse'][HYBRID]:.2f} for the hybrid and {once['rmse'][WALK]:.2f} for the random "
        f"walk. Forecasting all test weeks at once, it is {dynamic['rmse'][SARIMA]:.2f} for SARIMA "
        f"and {dynamic['rmse'][WALK]:.2f} for the random walk.",
        f"The lag-1 autocorrelation of weekly changes is {lagged['mean']:.2f} for means and "
        f"{lagged['last']:.2f} for closes. Of the {models} models in bench's backtest, {on_means} "
        f"have a smaller error than the random walk (rel_rmse below 1) on means, and {on_closes} "
        "on closes.",
        "Simply using last week's final close as the forecast of next week's mean gives an RMSE of "
        f"{last_close:.2f}. Of the models fitted to weekly means, {lower or 'none'} did better.",
        *(f"On weekly {name}, {b.verdict_sentence()}" for name, b in results.backtests.items()),
    ]
