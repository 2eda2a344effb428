"""Chatterjee: ARIMA against LSTMs and their ensembles, on two indices and two exchange rates."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

import bench
from bench_replicate import boards
from bench_replicate.boards import WALK, Board, listed, span
from bench_replicate.catalogue import Effort
from bench_replicate.duels import Duel, Duels, add_table, duels, held_on, tally
from bench_replicate.inputs import Data, closes
from bench_replicate.replication import Account

CITATION = (
    "S. Chatterjee, ARIMA/SARIMA vs LSTM with Ensemble learning Insights for Time Series Data."
)
PUBLISHED_CUT = (0.84, 0.87)  # of ARIMA's error, by an LSTM
TEST_START, HORIZON = "2017-01-01", 20
ROLLING, ARIMA = "ARIMA, re-estimated daily", "ARIMA"
LSTM, PRICES = "LSTM", "LSTM on prices"
WEIGHTED, STACKED, BOOSTED = "weighted ensemble", "stacked LSTMs", "boosted LSTMs"
MEMBERS = {
    WEIGHTED: (ARIMA, "MLP", "linear regression"),
    STACKED: ("short LSTM", "deep LSTM", "long LSTM"),
    BOOSTED: (LSTM,),
}
EPOCHS = {f"LSTM, {epochs} epoch{'s' * (epochs > 1)}": epochs for epochs in (1, 10, 50)}
_ARIMA_CALL, _BATCH = "arima(order=(5,1,0))", 64


@dataclass(frozen=True, eq=False)
class Results:
    calls: dict[str, str]
    boards: dict[str, Board]  # by series, one step ahead
    by_step: dict[str, pd.DataFrame]  # by series: rel_rmse, steps down and models across
    against_arima: Duels
    over_horizon: Duels
    against_one_epoch: Duels
    against_single: Duels
    against_members: Duels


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
    """The four series share a run, and must not share a net."""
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
        against_arima=duels(first, [LSTM, PRICES], ROLLING),
        over_horizon=duels(first, [LSTM], ROLLING, ", step 1")
        | duels(every, [LSTM], ROLLING, f", steps 1 to {HORIZON}"),
        against_one_epoch=duels(first, more, fewest),
        against_single=duels(first, [STACKED, BOOSTED], LSTM),
        against_members={
            title: row
            for ensemble in (WEIGHTED, STACKED)
            for member in MEMBERS[ensemble]
            for title, row in duels(first, [ensemble], member, f" against {member}").items()
        },
    )


def _by_step(breakdowns: pd.DataFrame) -> pd.DataFrame:
    rows = breakdowns[breakdowns["by"] == "step"].astype({"part": int})
    return rows.pivot(index="part", columns="model", values="rel_rmse")


def claims(results: Results) -> list[str]:
    series, (low, high) = list(results.boards), PUBLISHED_CUT
    cut = {s: any(1 - r[s].ratio >= low for r in results.against_arima.values()) for s in series}
    short, long = results.over_horizon.values()
    crossing = {s: short[s].verdict == "worse" and long[s].verdict == "better" for s in series}
    epochs = results.against_one_epoch
    differing = [
        s for s in series if any(row[s].verdict in ("better", "worse") for row in epochs.values())
    ]
    single = results.against_single
    beats = {s: all(row[s].verdict == "better" for row in single.values()) for s in series}
    return [
        f"That an LSTM cuts ARIMA's error by {low:.0%} to {high:.0%} {held_on(cut)}. Our LSTMs "
        f"have {span((d.ratio for d in results.against_arima[LSTM].values()), '.3f')} times "
        "ARIMA's RMSE on returns, and "
        f"{span((d.ratio for d in results.against_arima[PRICES].values()), '.2f')} on prices.",
        f"That ARIMA wins at short horizons and the LSTM at long ones {held_on(crossing)}. The "
        f"LSTM has {span((d.ratio for d in short.values()), '.3f')} times ARIMA's RMSE at step 1, "
        f"and {span((d.ratio for d in long.values()), '.3f')} over steps 1 to {HORIZON}.",
        "That the number of epochs does not matter is refuted on "
        f"{listed(differing) or 'no series'}. Against one epoch, more are {tally(epochs)}.",
        f"That stacked and boosted LSTMs beat a single one {held_on(beats)}. They are "
        f"{tally(single)}.",
    ]


def _against_walk(results: Results) -> str:
    sides = {
        verdict: [f"{m} on {s}" for s, b in results.boards.items() for m in b.judged(verdict)]
        for verdict in ("better", "worse")
    }
    better = f" ({listed(sides['better'])})" if sides["better"] else ""
    return (
        f"Of {len(results.calls) * len(results.boards)} pairs of a model and a series, "
        f"{len(sides['better']) or 'none'} beat the random walk by more than chance{better}, and "
        f"{len(sides['worse'])} are worse than it."
    )


def describe(results: Results) -> Account:
    page = bench.Page("ARIMA, LSTMs and their ensembles")
    page.heading("Side by side")
    _side_by_side(page, results)
    page.heading("The claims")
    page.text(
        "Each figure is a model's RMSE over its rival's, one step ahead unless it says otherwise. "
        "Better or worse marks a difference beyond chance at the 5% level."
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
        add_table(page, found)
    page.heading("Against the random walk")
    add_table(
        page,
        {
            name: {
                series: Duel(*board.scores.loc[name, ["rel_rmse", "verdict"]])
                for series, board in results.boards.items()
            }
            for name in results.calls
        },
    )
    page.text(
        boards.VERDICTS,
        " Only better and worse are marked. A hybrid that equals its base found nothing "
        "to correct.",
    )
    page.figure(
        "members",
        "Each ensemble (a diamond) above its members, with 95% intervals. The random walk is at 1.",
        partial(_draw_members, results.boards),
        4,
    )
    page.figure(
        "horizons",
        "RMSE over the random walk's at each step.",
        partial(_draw_steps, results.by_step),
        3,
    )
    return Account(
        citation=CITATION,
        method=(
            "The study surveys ARIMA's family, LSTMs and ensembles of them, and makes four claims "
            "that can be tested. We know of no look-ahead in its methods, so each runs under the "
            "harness as it is described."
        ),
        conclusion=[
            *claims(results),
            "Against each of their own members, the weighted and the stacked ensemble are "
            f"{tally(results.against_members)}.",
            _against_walk(results),
        ],
        body=page,
        choices=[
            "The series are ours: the S&P 500 (GSPC), the NASDAQ Composite (IXIC), dollars per "
            "euro (DEXUSEU) and yen per dollar (DEXJPUS), daily from 2009 and tested in 2017 and "
            "2018. The study's figures may come from other series and frequencies.",
            "ARIMA(5,1,0) is re-estimated at every step from its last coefficients, and is the "
            "ARIMA of the claims. Every other model is fitted once, to each series alone.",
            "The nets' sizes are ours and were not tuned. They read returns, except the LSTM on "
            "prices, and stop early on a validation tail unless their epochs are given. The LSTM "
            "on prices is min-max scaled by the training rows, and must extrapolate to new highs.",
            "Each net runs with one seed, so a difference between two nets includes that of their "
            "seeds. A member that runs alone has another seed than in its ensemble.",
            "A difference beyond chance supports a claim of a win, and refutes the claim about "
            "epochs. Two years can hide a small difference, or one that comes from a few days.",
            "VAR and the LSTM that gives only a direction are left out: the exchange rates have no "
            "covariate, and a direction has no RMSE.",
        ],
        models=results.calls,
    )


def _side_by_side(page: bench.Page, results: Results) -> None:
    low, high = PUBLISHED_CUT
    page.text(
        f"Published: an LSTM cuts ARIMA's error on financial series by {low:.0%} to {high:.0%}."
    )
    rmse = {
        f"{name}, RMSE": [board.scores["rmse"][name] for board in results.boards.values()]
        for name in (WALK, ROLLING, LSTM, PRICES)
    }
    cuts = {
        f"cut by the {name}": [1 - duel.ratio for duel in row.values()]
        for name, row in results.against_arima.items()
    }
    page.table(
        {"series": results.boards, **rmse, **cuts},
        dict.fromkeys(rmse, ".4g") | dict.fromkeys(cuts, "+.1%"),
    )
    page.text(
        "One step ahead. A cut takes each error as a share of the price at the cutoff; a negative "
        "one is a larger error than ARIMA's."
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
