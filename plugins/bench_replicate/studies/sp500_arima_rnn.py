"""STAT 689's slides: ARIMA against recurrent networks on the S&P 500, with an unstated protocol."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench_replicate import boards, unchecked
from bench_replicate.boards import WALK, Board, span
from bench_replicate.catalogue import Effort
from bench_replicate.inputs import Data, closes
from bench_replicate.price_net import PRICE_NET
from bench_replicate.replication import Findings

CITATION = "Time Series Forecasting of S&P 500 Index, course slides for STAT 689."
ARIMA, RNN, LSTM = "ARIMA", "RNN on prices", "LSTM on prices"
# The slides describe a plain RNN and an LSTM, but give a single figure for "RNN".
PUBLISHED_MSE = {ARIMA: 10835.62, RNN: 6864.68, LSTM: 6864.68}
NEAR = 1.25  # an MSE within this factor of the published one counts as near it
WHOLE = "whole test"
# Each horizon's length in rows, by frequency.
HORIZONS = {
    "daily": {"day": 1, "week": 5, "month": 21, "quarter": 63},
    "weekly": {"week": 1, "month": 4, "quarter": 13},
    "monthly": {"month": 1, "quarter": 3},
}
TEST_SHARES = (0.1, 0.2, 0.3)
_FIFTH = 0.2
_PROTOCOL = ["rows", "test share", "ahead"]


@dataclass(frozen=True, eq=False)
class Results:
    calls: dict[str, str]
    protocols: pd.DataFrame  # each model's MSE under each protocol
    boards: dict[str, Board]  # by frequency
    diagnosis: bench.Diagnosis  # of the monthly closes
    against_gdp: bench.Diagnosis


def at_frequency(frame: pd.DataFrame, frequency: str) -> pd.DataFrame:
    return bench.inspect(frame, resample=frequency).frame


def training_rows(rows: int, test_share: float) -> int:
    return int(rows * (1 - test_share))


def protocol_errors(
    history: bench.History, frequency: str, share: float, calls: dict[str, str]
) -> pd.DataFrame:
    """Each model's MSE at each horizon, from one fit and over every cutoff in the test rows."""
    y, horizons = history.y, HORIZONS[frequency]
    rows = training_rows(len(y), share)
    errors = {}
    for name, call in calls.items():
        model = unchecked.fitted(bench.member(call, plugins=PRICE_NET)(), history, rows)
        rolled = unchecked.points(model, history, np.arange(rows, len(y)), max(horizons.values()))
        each = {ahead: bench.step_errors(y, rolled, rows, h) for ahead, h in horizons.items()}
        each[WHOLE] = y[rows:] - unchecked.points(model, history, np.array([rows]), len(y) - rows)
        errors[name] = {ahead: unchecked.error_sizes(e)["mse"] for ahead, e in each.items()}
    table = pd.DataFrame(errors).reset_index(names="ahead")
    return table.assign(**{"rows": frequency, "test share": share})[[*_PROTOCOL, *calls]]


def _with_gdp(frame: pd.DataFrame, gdp: pd.DataFrame) -> pd.DataFrame:
    quarters = at_frequency(frame, "quarterly")
    by_quarter = gdp.set_index(gdp["ds"].dt.to_period("Q"))["close"]
    periods = quarters["ds"].dt.to_period("Q")
    return quarters.assign(gdp=periods.map(by_quarter), known_gdp=(periods - 1).map(by_quarter))


def measure(data: Data, effort: Effort) -> Results:
    daily = closes(data["GSPC"])
    frequencies = ["monthly"] if effort.quick else list(HORIZONS)
    frames = {frequency: at_frequency(daily, frequency) for frequency in frequencies}
    sizes = f"window=20, hidden=32, steps={effort.steps(600)}, learning_rate=0.005"
    described = {
        ARIMA: "auto_arima",
        RNN: f"price_net(cell='RNN', {sizes})",
        LSTM: f"price_net(cell='LSTM', {sizes})",
    }
    calls = described | {
        f"{cell.upper()} on returns": f"{cell}(window=20, steps={effort.steps(300)})"
        for cell in ("rnn", "lstm")
    }
    fits = [
        (unchecked.history_of(frame), frequency, share, {WALK: "naive"} | described)
        for frequency, frame in frames.items()
        for share in TEST_SHARES
    ]
    tested = {name: len(f) - training_rows(len(f), _FIFTH) for name, f in frames.items()}
    return Results(
        calls,
        pd.concat(unchecked.in_parallel(protocol_errors, fits, effort), ignore_index=True),
        {
            name: boards.backtest(calls, f, effort, origins=tested[name])
            for name, f in frames.items()
        },
        bench.diagnose(frames["monthly"]),
        bench.diagnose(_with_gdp(daily, closes(data["GDP"]))),
    )


def _is_near(protocols: pd.DataFrame) -> pd.DataFrame:
    ratios = protocols[list(PUBLISHED_MSE)] / pd.Series(PUBLISHED_MSE)
    return (ratios < NEAR) & (ratios > 1 / NEAR)


def describe(results: Results) -> Findings:
    page = bench.Page("ARIMA against recurrent networks on the S&P 500")
    _side_by_side(page, results)
    page.heading("Which protocols come near the published figures")
    protocols, near = results.protocols, _is_near(results.protocols)
    page.figure(
        "protocols",
        "The MSE under each protocol, with one dot for each size of the test set. The dashed lines "
        "are the published figures.",
        partial(_draw_protocols, protocols),
        4.8,
    )
    page.text(
        f"'Near' means within a factor of {NEAR} of the published MSE. Among so many protocols "
        "some come near by chance, so we do not claim that the slides used any of them. 'Whole "
        "test' is a single forecast of all the test rows, made from the last training row."
    )
    page.table(
        protocols.assign(near=[", ".join(near.columns[row]) for row in near.to_numpy()]),
        {"test share": ".0%"} | dict.fromkeys((WALK, *PUBLISHED_MSE), ",.0f"),
        keys=3,
        strong_rows=np.flatnonzero(near.any(axis="columns")).tolist(),
    )
    page.heading("In bench's backtest")
    page.text("Forecasts are one step ahead, over the last fifth of the rows, with yearly refits.")
    for frequency, board in results.boards.items():
        page.heading(frequency.capitalize(), 3)
        board.add_to(page, {"mse": "MSE", "mae": "MAE"})
    page.text(boards.HOW_TO_READ)
    page.heading("The study's diagnostics")
    page.text("These figures show the monthly closes.")
    boards.copy_figures(page, results.diagnosis, "decomposition", "rolling", "autocorrelation")
    page.heading("The index against GDP")
    (chart,) = (chart for chart in results.against_gdp.page.charts if chart.name == "covariate-gdp")
    caption = (
        "Each quarter's last close, and its GDP in billions of dollars a year. Two growing series "
        "correlate in levels whether or not they are related."
    )
    page.figure("gdp", caption, chart.draw, chart.height)
    return Findings(
        citation=CITATION,
        method=(
            "The slides forecast the index from 1995 to March 2018 with ARIMA, a plain RNN and an "
            "LSTM. They do not state their protocol (the frequency, the train/test split and the "
            "horizon), so we cannot match them exactly. We try plausible ones, all without "
            "look-ahead."
        ),
        conclusion=_conclusion(results),
        body=page,
        choices=[
            "ARIMA's order is chosen at each fit by AICc, with a drift if that helps.",
            "The networks on prices read 20 closes, min-max scaled on the training rows, through "
            "one layer of 32 units. For later steps they are fed their own forecasts. We did not "
            "tune them and used one seed; with another seed, other protocols may come near.",
            "The slides give one figure for an RNN, and we compare both networks with it.",
            "GDP is today's revised figure. At the end of a quarter, we treat the previous "
            "quarter's GDP as known.",
        ],
        models=results.calls,
    )


def _side_by_side(page: bench.Page, results: Results) -> None:
    page.heading("Side by side")
    protocols = results.protocols.set_index(_PROTOCOL)
    names = [WALK, *results.calls]
    figures = {"published": [PUBLISHED_MSE.get(name) for name in names]}
    for frequency, board in results.boards.items():
        once = protocols.loc[frequency, _FIFTH, next(iter(HORIZONS[frequency]))]
        figures[f"{frequency}, one fit"] = [once.get(name) for name in names]
        figures[f"{frequency}, backtest"] = list(board.scores["mse"])
    page.table({"model": names, **figures}, dict.fromkeys(figures, ",.0f"))
    page.text(
        "The figures are MSEs in squared index points. Ours are one step ahead, over the last "
        "fifth of the rows. 'One fit' is a plain train/test split, and bench's backtest refits "
        "every year."
    )


def _named(protocols: pd.DataFrame) -> str:
    return "; ".join(
        f"{rows} rows, the last {share:.0%}, {ahead if ahead == WHOLE else f'a {ahead} ahead'}"
        for rows, share, ahead in protocols[_PROTOCOL].itertuples(index=False)
    )


def _conclusion(results: Results) -> list[str]:
    protocols, near = results.protocols, _is_near(results.protocols)
    nets = near[RNN] | near[LSTM]
    both = protocols[near[ARIMA] & nets]
    horizons = ", ".join(protocols["ahead"][near[ARIMA]].unique())
    arima_count = f"{near[ARIMA].sum()} (horizon: {horizons})" if horizons else "0"
    both_count = f"{len(both)} ({_named(both)})" if len(both) else "0"
    sentences = [
        f"Across {len(protocols)} plausible protocols, the random walk's own MSE ranges from "
        f"{span(protocols[WALK], ',.0f')}. The published MSEs are {PUBLISHED_MSE[ARIMA]:,.0f} for "
        f"ARIMA and {PUBLISHED_MSE[RNN]:,.0f} for the RNN.",
        f"The number of protocols that come near the published MSE is {arima_count} for ARIMA, "
        f"{nets.sum()} for either network, and {both_count} for ARIMA and a network together.",
        "The slides find that the network beats ARIMA. Our RNN does so under "
        f"{(protocols[RNN] < protocols[ARIMA]).sum()} of the protocols, and our LSTM under "
        f"{(protocols[LSTM] < protocols[ARIMA]).sum()}.",
    ]
    for frequency, board in results.boards.items():
        sentences.append(f"In bench's backtest on {frequency} closes, {board.verdict_sentence()}")
    by_name = {each.name: each for each in results.against_gdp.covariates}
    same, known = by_name["gdp"], by_name["known_gdp"]
    leads = "is evidence" if known.lead_p_value < 0.05 else "is no evidence"
    sentences.append(
        f"The correlation of the index with GDP is {same.levels_correlation:.2f} in levels, and "
        f"{same.changes_correlation:.2f} in the same quarter's changes. The correlation of the "
        f"latest known GDP growth with the next quarter's return is {known.lead_correlation:.2f} "
        f"(p = {known.lead_p_value:.2f}), which {leads} that GDP helps to forecast the index."
    )
    return sentences


def _draw_protocols(protocols: pd.DataFrame, figure: Any) -> None:
    axes = figure.subplots()
    places, labels = pd.factorize(protocols["rows"] + ", " + protocols["ahead"])
    styles = {WALK: "C6", ARIMA: "C0", RNN: "C1", LSTM: "C2"}
    for number, (name, colour) in enumerate(styles.items()):
        shifted = places + 0.16 * (number - 1.5)
        axes.plot(protocols[name], shifted, "o", color=colour, markersize=4, label=name)
    for name, label in ((ARIMA, "published ARIMA"), (RNN, "published RNN")):
        axes.axvline(PUBLISHED_MSE[name], color=styles[name], linestyle="--", label=label)
    axes.set_yticks(range(len(labels)), labels)
    axes.invert_yaxis()
    axes.set(xscale="log", xlabel="MSE")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.legend(loc="outside upper center", ncols=6)
