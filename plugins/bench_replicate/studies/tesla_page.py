"""The tables and figures of the Tesla study's page."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

import bench
from bench_replicate import boards
from bench_replicate.boards import WALK, Board

SARIMA, HYBRID = "SARIMA", "the hybrid"
_ERRORS = {"mae": "MAE", "mse": "MSE", "mape": "MAPE, %", "smape": "sMAPE, %"}
_BEST = 5


def errors_side_by_side(page: bench.Page, one_step: Board, dynamic: Board, backtest: Board) -> None:
    protocols = {
        "one step, as published": (one_step, (SARIMA, HYBRID, WALK)),
        "one step, in bench's backtest": (backtest, (SARIMA, HYBRID, WALK)),
        "dynamic, as published": (dynamic, (SARIMA, WALK)),
    }
    rows = pd.concat(
        board.scores.loc[list(names)].assign(forecast=title)
        for title, (board, names) in protocols.items()
    )
    errors = {title: rows[name] for name, title in _ERRORS.items()}
    page.table(
        {"forecast": rows["forecast"], "model": rows.index, **errors},
        dict.fromkeys(errors, ",.2f"),
        keys=2,
    )
    page.text(
        "Errors are in dollars, on weekly means. The study fits each model once, and bench's "
        "backtest refits it every year. The dynamic forecast covers all the test weeks from the "
        "last training week."
    )


def forecasts(
    page: bench.Page, weeks: pd.DataFrame, one_step: Board, dynamic: Board, loss: Any
) -> None:
    page.heading("The forecasts")
    shown = {"One step": one_step, "Dynamic": dynamic}
    covered = [f"{board.scores['coverage_95'][SARIMA]:.0%}" for board in shown.values()]
    page.figure(
        "sarima",
        f"SARIMA with its 95% prediction interval, which covers {covered[0]} of the test weeks one "
        f"step ahead and {covered[1]} in the dynamic forecast.",
        partial(_draw_sarima, weeks, {t: board.of_model(SARIMA) for t, board in shown.items()}),
        6,
    )
    page.figure(
        "hybrid",
        "The hybrid's one-step forecasts, and its training loss in a fit with another seed.",
        partial(_draw_hybrid, one_step.of_model(HYBRID), loss),
        3.4,
    )


def averaging(page: bench.Page, lag_1: pd.DataFrame) -> None:
    page.heading("Weekly means against weekly closes")
    page.text(
        "A move late in one week lifts that week's mean a little and the next week's fully. So "
        "even for a random walk, changes in weekly means have a lag-1 autocorrelation of about "
        "0.25, which a model can learn but nobody can trade on. For Tesla, that autocorrelation is:"
    )
    figures = {"means": lag_1.loc["mean"], "closes": lag_1.loc["last"]}
    page.table({"weeks ending on": lag_1.columns, **figures}, dict.fromkeys(figures, ".2f"))


def grid(page: bench.Page, grids: Mapping[str, pd.DataFrame]) -> None:
    page.heading("The AIC grid", 3)
    columns: dict[str, Any] = {}
    for title, table in grids.items():
        columns |= {f"best by {title}": table["model"][:_BEST], title: table["AIC"][:_BEST]}
    page.table(columns, dict.fromkeys(grids, ",.1f"))
    page.text(
        "Seasonal differencing drops twelve weeks. A candidate's own AIC sums over the remaining "
        "weeks, so differencing alone lowers it. AICs are only comparable on the same weeks."
    )


def fit(page: bench.Page, fits: Mapping[str, bench.Diagnosis]) -> None:
    page.heading("The fit to the training weeks", 3)
    models: dict[str, Any] = {name: diagnosis.model for name, diagnosis in fits.items()}
    page.table(models[SARIMA].tables["Coefficients"])
    page.text(
        "The study reports its residual test for ARIMA(2,1,1), and not for the SARIMA that it "
        "chose. Here are both. The robust p-value allows for changing volatility."
    )
    tests = [(name, test) for name, model in models.items() for test in model.residuals.ljung_box]
    page.table(
        {
            "residuals of": [name for name, _ in tests],
            "lags": [test.lags for _, test in tests],
            "Ljung-Box": [test.statistic for _, test in tests],
            "p": [test.p_value for _, test in tests],
            "robust p": [test.robust_p_value for _, test in tests],
        },
        {"Ljung-Box": ".2f", "p": ".3f", "robust p": ".3f"},
        keys=2,
    )
    page.heading("SARIMA's residuals", 3)
    boards.copy_figures(page, fits[SARIMA], "residuals")


def _draw_sarima(weeks: pd.DataFrame, tables: Mapping[str, pd.DataFrame], figure: Any) -> None:
    recent = weeks[weeks["ds"] >= "2016"]
    for axes, (title, rows) in zip(figure.subplots(2, sharex=True), tables.items(), strict=True):
        axes.plot(recent["ds"], recent["mean"], color="C6", label="weekly mean")
        axes.plot(rows["ds"], rows["y_hat"], color="C0", label="forecast")
        axes.fill_between(rows["ds"], rows["q0.025"], rows["q0.975"], color="C0", alpha=0.2, lw=0)
        axes.set(title=title, ylabel="dollars")
        axes.legend(loc="upper left")


def _draw_hybrid(rows: pd.DataFrame, loss: Any, figure: Any) -> None:
    prices, curve = figure.subplots(1, 2, width_ratios=[2, 1])
    prices.plot(rows["ds"], rows["y"], color="C6", label="weekly mean")
    prices.plot(rows["ds"], rows["y_hat"], color="C0", label="forecast")
    prices.set(title="The hybrid", ylabel="dollars")
    prices.legend(loc="upper left")
    curve.plot(loss["step"], loss["training"])
    curve.set(title="Loss", xlabel="gradient step", ylabel="MSE of scaled prices", yscale="log")
    curve.yaxis.set_major_formatter("{x:g}")
    curve.yaxis.set_minor_formatter("")
