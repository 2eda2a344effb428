"""Chatterjee: ARIMA against LSTMs and their ensembles, on two indices and two exchange rates."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

import bench
from bench_replicate import boards, pairwise
from bench_replicate.boards import WALK, Board, listed
from bench_replicate.catalogue import Effort
from bench_replicate.inputs import Data, closes
from bench_replicate.pairwise import PairwiseTest, PairwiseTests, compare, ratio_range
from bench_replicate.replication import Findings

CITATION = (
    "S. Chatterjee, ARIMA/SARIMA vs LSTM with Ensemble learning Insights for Time Series Data."
)
PUBLISHED_REDUCTION = (0.84, 0.87)  # by how much an LSTM is said to reduce ARIMA's error
TEST_START, HORIZON = "2017-01-01", 20
ROLLING, ARIMA = "ARIMA, re-estimated daily", "ARIMA"
LSTM, PRICES = "LSTM", "LSTM on prices"
WEIGHTED, STACKED, BOOSTED = "weighted ensemble", "stacked LSTMs", "boosted LSTMs"
MEMBERS = {
    WEIGHTED: (ARIMA, "MLP", "linear regression"),
    STACKED: ("short LSTM", "deep LSTM", "long LSTM"),
    BOOSTED: (LSTM,),
}
EPOCHS = {"LSTM, 1 epoch": 1, "LSTM, 10 epochs": 10, "LSTM, 50 epochs": 50}
_ARIMA_CALL, _BATCH = "arima(order=(5,1,0))", 64


@dataclass(frozen=True, eq=False)
class Results:
    calls: dict[str, str]
    boards: dict[str, Board]  # by series, one step ahead
    by_step: dict[
        str, pd.DataFrame
    ]  # by series: rel_rmse, with a row per step and a column per model
    against_arima: PairwiseTests
    over_horizon: PairwiseTests
    against_one_epoch: PairwiseTests
    against_single: PairwiseTests
    against_members: PairwiseTests


def _calls(rows: int, effort: Effort) -> dict[str, str]:
    def lstm(sizes: str) -> str:
        return f"lstm({sizes}, steps={effort.steps(300)})"

    shapes = ("window=10, hidden=16", "window=20, layers=2", "window=40")
    stack = dict(zip(MEMBERS[STACKED], map(lstm, shapes), strict=True))
    mlp, single = f"mlp(steps={effort.steps(100)})", lstm("window=20")
    calls = {
        WEIGHTED: f"ensemble({_ARIMA_CALL}, {mlp}, linear, method='weighted')",
        **dict(zip(MEMBERS[WEIGHTED], (_ARIMA_CALL, mlp, "linear"), strict=True)),
        STACKED: f"ensemble({', '.join(stack.values())}, method='stacking', refit=False)",
        **stack,
        BOOSTED: f"boosted({single}, rounds=5)",
        LSTM: single,
        PRICES: f"price_net(window=20, steps={effort.steps(20 * rows // 32)})",
    }
    for name, epochs in EPOCHS.items():
        calls[name] = (
            f"lstm(window=20, patience=None, steps={effort.steps(epochs * rows // _BATCH)})"
        )
    others = {
        "AR": "ar",
        "MA": "ma",
        "ARMA": "arma",
        "SARIMA": "sarima",
        "ETS": "auto_ets",
        "Theta": "theta",
        "ARIMA after Box-Cox": f"boxcox({_ARIMA_CALL})",
        "ARIMA, then an RNN if non-linear": (
            f"residual({_ARIMA_CALL}, rnn(window=20), if_nonlinear=True)"
        ),
        "SARIMA with a calendar tree": "sarima_tree",
    }
    return calls if effort.quick else calls | others


def _unpooled(call: str) -> str:
    """The four series are backtested together, but each needs a network of its own."""
    return f"{call[:-1]}, pool='series')" if call.startswith(("lstm(", "mlp(")) else call


def measure(data: Data, effort: Effort) -> Results:
    panel = pd.concat(map(closes, data.values()))
    rows = min(int((frame["ds"] < TEST_START).sum()) for frame in data.values())
    calls = {name: _unpooled(call) for name, call in _calls(rows, effort).items()}
    period = {"origins": 40} if effort.quick else {"test_start": TEST_START}
    runs = [
        boards.backtest(
            models, panel, effort, horizon=HORIZON, refit="never", update=every, **period
        )
        for models, every in (({ROLLING: _ARIMA_CALL}, 1), (calls, None))
    ]
    calls = {ROLLING: _ARIMA_CALL} | calls
    table = pd.concat(board.forecasts for board in runs)
    every = {name: table[table["unique_id"] == name] for name in data}
    first = {name: rows[rows["step"] == 1] for name, rows in every.items()}
    steps = {name: boards.rescored(r, [ROLLING, LSTM]).breakdowns for name, r in every.items()}
    fewest, *more = EPOCHS
    return Results(
        calls=calls,
        boards={name: boards.rescored(rows, list(calls)) for name, rows in first.items()},
        by_step={name: _by_step(breakdowns) for name, breakdowns in steps.items()},
        against_arima=compare(first, [LSTM, PRICES], ROLLING),
        over_horizon=compare(first, [LSTM], ROLLING, ", step 1")
        | compare(every, [LSTM], ROLLING, f", steps 1 to {HORIZON}"),
        against_one_epoch=compare(first, more, fewest),
        against_single=compare(first, [STACKED, BOOSTED], LSTM),
        against_members={
            title: row
            for ensemble in (WEIGHTED, STACKED)
            for member in MEMBERS[ensemble]
            for title, row in compare(first, [ensemble], member, f" against {member}").items()
        },
    )


def _by_step(breakdowns: pd.DataFrame) -> pd.DataFrame:
    rows = breakdowns[breakdowns["by"] == "step"].astype({"part": int})
    return rows.pivot(index="part", columns="model", values="rel_rmse")


def claims(results: Results) -> list[str]:
    series, (low, high) = list(results.boards), PUBLISHED_REDUCTION
    cut = {s: any(1 - r[s].ratio >= low for r in results.against_arima.values()) for s in series}
    short, long = results.over_horizon.values()
    crossing = {s: short[s].verdict == "worse" and long[s].verdict == "better" for s in series}
    epochs = results.against_one_epoch
    differing = [
        s for s in series if any(row[s].verdict in ("better", "worse") for row in epochs.values())
    ]
    single = results.against_single
    beats = {s: all(row[s].verdict == "better" for row in single.values()) for s in series}
    on_returns, on_prices = results.against_arima[LSTM], results.against_arima[PRICES]
    return [
        f"The claim that an LSTM reduces ARIMA's error by {low:.0%} to {high:.0%} "
        f"{pairwise.held_on(cut)}. Our LSTM on returns has {ratio_range(on_returns)} times ARIMA's "
        f"RMSE, and our LSTM on prices {ratio_range(on_prices, style='.2f')} times.",
        "The claim that ARIMA wins at short horizons and the LSTM at long ones "
        f"{pairwise.held_on(crossing)}. The LSTM has {ratio_range(short)} times ARIMA's RMSE at "
        f"step 1, and {ratio_range(long)} times over steps 1 to {HORIZON}.",
        "The claim that the number of epochs does not matter is refuted on "
        f"{listed(differing) or 'none of the series'}. Compared with one epoch, longer training is "
        f"{pairwise.tally(epochs)}.",
        f"The claim that stacked and boosted LSTMs beat a single LSTM {pairwise.held_on(beats)}. "
        f"They are {pairwise.tally(single)}.",
    ]


def _against_walk(results: Results) -> str:
    better, worse = (
        [f"{m} on {s}" for s, board in results.boards.items() for m in board.with_verdict(verdict)]
        for verdict in ("better", "worse")
    )
    wins = f"{len(better)} ({listed(better)})" if better else "none"
    return (
        f"Of {len(results.calls) * len(results.boards)} pairs of a model and a series, the model "
        f"is significantly better than the random walk in {wins}, and significantly worse in "
        f"{len(worse) or 'none'}."
    )


def describe(results: Results) -> Findings:
    page = bench.Page("ARIMA, LSTMs and their ensembles")
    page.heading("Side by side")
    _side_by_side(page, results)
    page.heading("The claims")
    page.text(
        "Each figure is a model's RMSE divided by that of the model it is compared with, one step "
        "ahead unless stated otherwise. 'Better' or 'worse' marks a difference that is significant "
        "at the 5% level."
    )
    sections = {
        "An LSTM against ARIMA": results.against_arima,
        "Short and long horizons, against ARIMA": results.over_horizon,
        "More epochs against one": results.against_one_epoch,
        "Stacked and boosted LSTMs against a single one": results.against_single,
        "Ensembles against their members": results.against_members,
    }
    for title, found in sections.items():
        page.heading(title, 3)
        pairwise.add_table(page, found)
    page.heading("Against the random walk")
    against_walk = {
        name: {series: PairwiseTest.of(board, name) for series, board in results.boards.items()}
        for name in results.calls
    }
    pairwise.add_table(page, against_walk)
    page.text(
        boards.HOW_TO_READ,
        " The table marks only 'better' and 'worse'. Where a hybrid has the same figure as its "
        "base model, its second stage found nothing to correct.",
    )
    page.figure(
        "members",
        "Each ensemble (a diamond) is shown above its members, with 95% confidence intervals. The "
        "random walk is at 1.",
        partial(_draw_members, results.boards),
        4,
    )
    page.figure(
        "horizons",
        "The RMSE at each step, divided by the random walk's.",
        partial(_draw_steps, results.by_step),
        3,
    )
    return Findings(
        citation=CITATION,
        method=(
            "The study surveys ARIMA models, LSTMs and ensembles of them, and makes four testable "
            "claims. We know of no look-ahead in its methods, so we backtest each as it is "
            "described."
        ),
        conclusion=[
            *claims(results),
            "Compared with each of their own members, the weighted and the stacked ensemble are "
            f"{pairwise.tally(results.against_members)}.",
            _against_walk(results),
        ],
        body=page,
        choices=[
            "We chose the series: the S&P 500 (GSPC), the NASDAQ Composite (IXIC), dollars per "
            "euro (DEXUSEU) and yen per dollar (DEXJPUS), daily from 2009 and tested in 2017 and "
            "2018. The study's figures may come from other series and frequencies.",
            "The claims are tested against an ARIMA(5,1,0) that is re-estimated every day, "
            "starting from its last coefficients. Every other model is fitted once, to each series "
            "separately.",
            "We chose the networks' sizes and did not tune them. They read returns and, unless a "
            "number of epochs is given, stop early on a validation period. The LSTM on prices "
            "instead reads prices, min-max scaled on the training rows, so it must extrapolate to "
            "new highs.",
            "Each network is trained with one seed, so part of any difference between two networks "
            "is due to their seeds. A member has a different seed alone than inside its ensemble.",
            "Only a significant difference supports a claimed win, or refutes the claim about "
            "epochs. A two-year test can miss a small difference, or one that comes from a few "
            "days.",
            "VAR is left out because the exchange rates have no covariate. The LSTM that predicts "
            "only a direction is left out because a direction has no RMSE.",
        ],
        models=results.calls,
    )


def _side_by_side(page: bench.Page, results: Results) -> None:
    low, high = PUBLISHED_REDUCTION
    page.text(f"The study reports that an LSTM reduces ARIMA's error by {low:.0%} to {high:.0%}.")
    rmse = {
        f"{name}, RMSE": [board.scores["rmse"][name] for board in results.boards.values()]
        for name in (WALK, ROLLING, LSTM, PRICES)
    }
    cuts = {
        f"reduction, {name}": [1 - test.ratio for test in row.values()]
        for name, row in results.against_arima.items()
    }
    page.table(
        {"series": results.boards, **rmse, **cuts},
        dict.fromkeys(rmse, ".4g") | dict.fromkeys(cuts, "+.1%"),
    )
    page.text(
        "Forecasts are one step ahead. The reduction is of ARIMA's RMSE, with each error measured "
        "relative to the price at the cutoff. A negative reduction means a larger error than "
        "ARIMA's."
    )


def _draw_members(by_series: dict[str, Board], figure: Any) -> None:
    panels = figure.subplots(1, len(by_series), sharey=True)
    for axes, (series, board) in zip(panels, by_series.items(), strict=True):
        axes.axvline(1, color="C6")
        for number, (ensemble, members) in enumerate(MEMBERS.items()):
            for name in (ensemble, *members):
                score, colour = board.scores.loc[name], f"C{number}"
                axes.plot(score[["rel_rmse_low", "rel_rmse_high"]], [name] * 2, color=colour)
                axes.plot(score["rel_rmse"], name, "D" if name == ensemble else ".", color=colour)
        axes.set(title=series, xlabel="rel_rmse")
        axes.locator_params(axis="x", nbins=3)
    panels[0].invert_yaxis()


def _draw_steps(by_series: dict[str, pd.DataFrame], figure: Any) -> None:
    panels = figure.subplots(1, len(by_series), sharey=True)
    for axes, (series, table) in zip(panels, by_series.items(), strict=True):
        axes.axhline(1, color="C6")
        lines = axes.plot(table[[ROLLING, LSTM]])
        axes.set(title=series, xlabel="step")
    figure.legend(lines, (ROLLING, LSTM), loc="outside upper center", ncols=2)
