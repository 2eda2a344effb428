"""Gupta (2025): a CNN that calls a stock's direction, on shuffled windows and in time order."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench_replicate import boards, unchecked
from bench_replicate.boards import listed, span
from bench_replicate.catalogue import SECTORS, Effort
from bench_replicate.directions import last_step, scored
from bench_replicate.inputs import Data, target_of
from bench_replicate.replication import Account
from bench_replicate.shuffled import TEST_SHARE, as_random_walk, shuffled_calls

CITATION = (
    "R. Gupta, S&P 500 Stock's Movement Prediction using CNN, arXiv:2512.21804. We had only its "
    "abstract, excerpts and a review."
)
PUBLISHED = {"the study at its best, on JPM": 0.91, "the model that it builds on (Xu, 2017)": 0.69}
STOCKS, DAYS = ("AAPL", "MSFT", "JPM"), (2, 5, 30)
SHUFFLED, ORDERED, PORTFOLIO = "shuffled", "in time order", "Portfolio"
_FEATURED, _LONGEST, _WINDOW = "JPM", DAYS[-1], 128
_NET = (
    f"cnn(window={_WINDOW}, scaling='minmax', layers=5, kernel=9, first_stride=2, batch_norm=True, "
    "weight_decay=0, direction_only=True, patience=None, steps={steps}{more})"
)

Key = tuple[str, int]  # a stock or a pool of stocks, and the days ahead


@dataclass(frozen=True, eq=False)
class Results:
    call: str
    shuffled: dict[Key, pd.DataFrame]
    ordered: dict[Key, pd.DataFrame]
    control: pd.DataFrame  # shuffled windows of a random walk
    curves: Any


def measure(data: Data, effort: Effort) -> Results:
    net = partial(_NET.format, steps=effort.steps(2000))
    call, horizons = net(more=""), DAYS[-1:] if effort.quick else DAYS
    sector_of = {symbol: sector for sector, symbols in SECTORS.items() for symbol in symbols}
    panel = data["panel"].assign(group=data["panel"]["unique_id"].map(sector_of))
    members = {name: unchecked.history_of(rows) for name, rows in panel.groupby("unique_id")}
    stocks = {name: unchecked.history_of(data[name]) for name in STOCKS}
    pools = {(name, days): [stocks[name]] for name in STOCKS for days in horizons}
    for name, symbols in (SECTORS | {PORTFOLIO: tuple(members)}).items():
        pools[name, _LONGEST] = [members[symbol] for symbol in symbols]
    fits = [(call, histories, days) for (_, days), histories in pools.items()]
    fits.append((call, [as_random_walk(stocks[_FEATURED])], _LONGEST))
    *shuffled, control = unchecked.in_parallel(shuffled_calls, fits, effort)

    ordered: dict[Key, pd.DataFrame] = {}
    three = pd.concat(_as_adjusted(data[name]) for name in STOCKS)
    for days in horizons:
        (calls,) = _in_time_order([net(more=", pool='series'")], three, days, effort)
        ordered |= {(str(name), days): rows for name, rows in calls.groupby("unique_id")}
    pooled = [net(more=f", pool='{pool}'") for pool in ("group", "all")]
    by_sector, ordered[PORTFOLIO, _LONGEST] = _in_time_order(pooled, panel, _LONGEST, effort)
    for name, rows in by_sector.groupby(by_sector["unique_id"].map(sector_of)):
        ordered[str(name), _LONGEST] = rows
    (curves,) = unchecked.in_parallel(_curves, [(call, stocks[_FEATURED])], effort)
    return Results(call, dict(zip(pools, shuffled, strict=True)), ordered, control, curves)


def _as_adjusted(frame: pd.DataFrame) -> pd.DataFrame:
    """So that files with and without adjusted prices make one panel."""
    return frame.assign(adj_close=frame[target_of(frame)])


def last_fifth(frame: pd.DataFrame, days: int) -> int:
    """The number of test windows of the shortest series."""
    return int(TEST_SHARE * (frame["unique_id"].value_counts().min() - _WINDOW - days))


def _in_time_order(
    calls: list[str], frame: pd.DataFrame, days: int, effort: Effort
) -> list[pd.DataFrame]:
    options = {"horizon": days, "origins": last_fifth(frame, days), "metrics": "accuracy"}
    board = boards.backtest({call: call for call in calls}, frame, effort, refit="never", **options)
    return [last_step(board.of_model(call)) for call in calls]


def _curves(call: str, history: bench.History) -> Any:
    """A patience that never runs out has the newest windows checked at every stage."""
    model: Any = bench.member(call)(patience=10**6)
    model.fit(history, bench.Task(horizon=_LONGEST))
    return model.details().curves


def describe(results: Results) -> Account:
    page = bench.Page("A CNN that calls a stock's direction")
    splits = {SHUFFLED: results.shuffled, ORDERED: results.ordered}
    scores = pd.DataFrame(
        {"name": name, "days": days, "split": split, **scored(tables[name, days], days)}
        for name, days in results.shuffled
        for split, tables in splits.items()
    )
    is_stock = scores["name"].isin(STOCKS)
    stocks, pools = scores[is_stock], scores[~is_stock]
    _side_by_side(page, stocks)
    page.figure(
        "accuracy",
        "Accuracy of the same net under the two splits. A black line marks always saying up.",
        partial(_draw_stocks, stocks),
        3.6,
    )
    page.heading("By stock")
    _table(page, stocks, "stock")
    page.text(
        "Precision, recall and F1 are those of the calls of up. The Sharpe ratio is of buying at "
        "each call of up and holding for the days ahead, annualised and before costs. Shuffled, "
        "nobody could have earned it: the net was trained on the days that follow. "
        + _evidence(results.ordered[_FEATURED, _LONGEST])
    )
    page.heading("By sector, and as a portfolio")
    page.text(
        "One net is fitted for each sector, and one for all the stocks together. "
        + _evidence(results.ordered[PORTFOLIO, _LONGEST])
    )
    _table(page, pools, "pool")
    page.heading("Loss and accuracy")
    page.figure(
        "curves",
        f"{_FEATURED}, {_LONGEST} days ahead: the training windows, and the newest windows, which "
        "are held out in time order. A coin has a loss of 0.69.",
        partial(_draw_curves, results.curves),
        3.4,
    )
    return Account(
        citation=CITATION,
        method=(
            "The study classifies a stock's move as up or down from windows of its raw and "
            "adjusted prices and volumes. The model that it builds on shuffles overlapping windows "
            "before the 80/20 split. How the study itself splits is unknown to us, so we run both."
        ),
        conclusion=_conclusion(stocks, pools, scored(results.control, _LONGEST)),
        body=page,
        choices=[
            f"The net has the form of the earlier model: {_WINDOW}-day windows, min-max scaled per "
            "window and channel, and convolutions of width 9 and stride 2 with batch norm. Its "
            "five layers of 16 filters and its training length are ours. It runs with one seed.",
            "The net learns the direction of every day up to the one that is scored.",
            "In time order, each net is fitted once, and tested on as many of the newest windows "
            "as make a fifth of the shortest series'.",
            "The sectors are "
            + "; ".join(f"{name}: {', '.join(symbols)}" for name, symbols in SECTORS.items())
            + ". These firms were large in 2017, which favours always saying up.",
            "The random walk calls no direction, so the baseline is always saying up.",
        ],
        models={"CNN": results.call},
    )


def _evidence(calls: pd.DataFrame) -> str:
    first, last = (f"{date:%Y-%m-%d}" for date in calls["cutoff"].agg(["min", "max"]))
    return (
        f"In time order the cutoffs run from {first} to {last}, which holds only "
        f"{calls['cutoff'].nunique() // _LONGEST} separate spans of {_LONGEST} days, so those "
        "figures are rough."
    )


def _paired(scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    shuffled, ordered = (
        scores[scores["split"] == split].set_index(["name", "days"])
        for split in (SHUFFLED, ORDERED)
    )
    return shuffled, ordered


def _side_by_side(page: bench.Page, stocks: pd.DataFrame) -> None:
    page.heading("Side by side")
    page.items((f"Published accuracy of {name}", f"{v:.0%}") for name, v in PUBLISHED.items())
    shuffled, ordered = _paired(stocks)
    figures = {
        "shuffled": shuffled["accuracy"],
        "shuffled, copying a neighbour": shuffled["neighbour"],
        "in time order, under the harness": ordered["accuracy"],
        "in time order, always up": ordered["always up accuracy"],
    }
    names, days = zip(*shuffled.index, strict=True)
    page.table({"stock": names, "days": days, **figures}, dict.fromkeys(figures, ".1%"), keys=2)
    page.text(
        "Copying a neighbour needs no net: a test window gets the label of the training window "
        "nearest in time, with which it shares most of its days."
    )


def _table(page: bench.Page, scores: pd.DataFrame, title: str) -> None:
    shares = ["accuracy", "always up accuracy", "precision", "recall"]
    ratios = ["F1", "always up F1", "Sharpe", "always up Sharpe"]
    page.table(
        scores[["name", "days", "split", "windows", *shares, *ratios]].rename(
            columns={"name": title}
        ),
        dict.fromkeys(shares, ".1%") | dict.fromkeys(ratios, ".2f"),
        keys=3,
    )


def _ahead_of_always_up(scores: pd.DataFrame, measure: str) -> str:
    ahead = scores.index[scores[measure] > scores[f"always up {measure}"]]
    cases = [f"{name} at {days} days" for name, days in ahead]
    named = f" ({listed(cases)})" if 0 < len(cases) <= 3 else ""
    return f"{len(cases)} of {len(scores)} cases{named}"


def _conclusion(stocks: pd.DataFrame, pools: pd.DataFrame, control: dict[str, float]) -> list[str]:
    shuffled, ordered = _paired(stocks)
    pools_shuffled, pools_ordered = _paired(pools)
    days = shuffled["accuracy"][_FEATURED].idxmax()
    best, later = shuffled.loc[_FEATURED, days], ordered.loc[_FEATURED, days]
    by_days = shuffled.groupby("days")["accuracy"].mean()
    is_leak = control["accuracy"] > max(control["always up accuracy"], 0.5) + 0.05
    return [
        f"On shuffled windows our best accuracy on {_FEATURED} is {best['accuracy']:.0%}, at "
        f"{days} days, beside the published {max(PUBLISHED.values()):.0%}. In time order the same "
        f"net has {later['accuracy']:.0%}, and always saying up {later['always up accuracy']:.0%}.",
        "Shuffled, the three stocks average "
        f"{listed(f'{value:.0%} at {ahead} days' for ahead, value in by_days.items())}, and the "
        f"net is ahead of always-up in {_ahead_of_always_up(shuffled, 'accuracy')}.",
        f"In time order it has {span(ordered['accuracy'], '.0%')}. It is ahead of always-up on "
        f"accuracy in {_ahead_of_always_up(ordered, 'accuracy')}, and on the Sharpe ratio in "
        f"{_ahead_of_always_up(ordered, 'Sharpe')}.",
        f"On a random walk made of {_FEATURED}'s returns in a random order, the shuffled test "
        f"gives {control['accuracy']:.0%} at {_LONGEST} days, against always-up's "
        f"{control['always up accuracy']:.0%}."
        + " So that test can be passed where there is nothing to forecast."
        * is_leak,
        f"By sector and as a portfolio, the net has {span(pools_shuffled['accuracy'], '.0%')} "
        f"shuffled and {span(pools_ordered['accuracy'], '.0%')} in time order, where it is ahead "
        f"of always-up in {_ahead_of_always_up(pools_ordered, 'accuracy')}.",
    ]


def _draw_stocks(stocks: pd.DataFrame, figure: Any) -> None:
    panels = figure.subplots(1, len(STOCKS), sharey=True)
    for axes, name in zip(panels, STOCKS, strict=True):
        for side, split in ((-0.2, SHUFFLED), (0.2, ORDERED)):
            rows = stocks[(stocks["name"] == name) & (stocks["split"] == split)]
            places = np.arange(len(rows)) + side
            axes.bar(places, 100 * rows["accuracy"], 0.38, label=split)
            axes.hlines(100 * rows["always up accuracy"], places - 0.19, places + 0.19, "black")
        axes.set_xticks(np.arange(len(rows)), [f"{days} days" for days in rows["days"]])
        axes.set(title=name, ylim=(0, 100))
    panels[0].set_ylabel("accuracy, %")
    panels[0].legend(loc="upper left")


def _draw_curves(curves: Any, figure: Any) -> None:
    for axes, name in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        axes.plot(curves[name]["step"], curves[name]["training"], label="training")
        axes.plot(curves[name]["step"], curves[name]["validation"], label="later windows")
        axes.set(title=name.capitalize(), xlabel="gradient step")
    axes.legend()
