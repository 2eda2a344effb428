"""Gupta (2025): a CNN that predicts a stock's direction, tested shuffled and in time order."""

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
from bench_replicate.replication import Findings
from bench_replicate.shuffled import TEST_SHARE, as_random_walk, shuffled_predictions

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
    *shuffled, control = unchecked.in_parallel(shuffled_predictions, fits, effort)

    ordered: dict[Key, pd.DataFrame] = {}
    three = pd.concat(_as_adjusted(data[name]) for name in STOCKS)
    for days in horizons:
        (table,) = _in_time_order([net(more=", pool='series'")], three, days, effort)
        ordered |= {(str(name), days): rows for name, rows in table.groupby("unique_id")}
    pooled = [net(more=f", pool='{pool}'") for pool in ("group", "all")]
    by_sector, ordered[PORTFOLIO, _LONGEST] = _in_time_order(pooled, panel, _LONGEST, effort)
    for name, rows in by_sector.groupby(by_sector["unique_id"].map(sector_of)):
        ordered[str(name), _LONGEST] = rows
    (curves,) = unchecked.in_parallel(_curves, [(call, stocks[_FEATURED])], effort)
    return Results(call, dict(zip(pools, shuffled, strict=True)), ordered, control, curves)


def _as_adjusted(frame: pd.DataFrame) -> pd.DataFrame:
    """Gives every file an `adj_close`, so that files with and without one form a single panel."""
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
    """The learning curves. A huge patience records the validation loss but never stops early."""
    model: Any = bench.member(call)(patience=10**6)
    model.fit(history, bench.Task(horizon=_LONGEST))
    return model.details().curves


def describe(results: Results) -> Findings:
    page = bench.Page("A CNN that predicts a stock's direction")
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
        "The same network's accuracy under both splits. Black lines show always predicting up.",
        partial(_draw_stocks, stocks),
        3.6,
    )
    page.heading("By stock")
    _table(page, stocks, "stock")
    page.text(
        "Precision, recall and F1 refer to the predictions of a rise. The Sharpe ratio is that of "
        "buying on each predicted rise and holding for the forecast horizon, annualised and before "
        "costs. Nobody could have earned the shuffled ones, as the network was trained on later "
        "days. " + _sample_size_note(results.ordered[_FEATURED, _LONGEST])
    )
    page.heading("By sector, and as a portfolio")
    page.text(
        "One network is fitted for each sector, and one for all the stocks together. "
        + _sample_size_note(results.ordered[PORTFOLIO, _LONGEST])
    )
    _table(page, pools, "pool")
    page.heading("Loss and accuracy")
    page.figure(
        "curves",
        f"Learning curves for {_FEATURED}, {_LONGEST} days ahead, on the training windows and on "
        "the newest windows, which are held out. Tossing a coin has a loss of 0.69.",
        partial(_draw_curves, results.curves),
        3.4,
    )
    return Findings(
        citation=CITATION,
        method=(
            "The study classifies a stock's move as up or down from windows of its raw and "
            "adjusted prices and volumes. The model that it builds on shuffles overlapping windows "
            "before the 80/20 split. How the study itself splits is unknown to us, so we run both."
        ),
        conclusion=_conclusion(stocks, pools, scored(results.control, _LONGEST)),
        body=page,
        choices=[
            f"The network follows the earlier model: {_WINDOW}-day windows, min-max scaled per "
            "window and channel, and convolutions of width 9 and stride 2 with batch "
            "normalisation. We chose its five layers of 16 filters and its training length, and "
            "used one seed.",
            "The network learns the direction for every day up to the horizon. Only the last is "
            "scored.",
            "In time order, each network is fitted once and tested on the newest windows. Their "
            "number is a fifth of the windows of the shortest series.",
            "The sectors are "
            + "; ".join(f"{name}: {', '.join(symbols)}" for name, symbols in SECTORS.items())
            + ". These firms were large in 2017, which favours always predicting up.",
            "The random walk predicts no direction, so the baseline is 'always up'.",
        ],
        models={"CNN": results.call},
    )


def _sample_size_note(predictions: pd.DataFrame) -> str:
    cutoffs = predictions["cutoff"]
    return (
        f"In time order, the cutoffs run from {cutoffs.min():%Y-%m-%d} to "
        f"{cutoffs.max():%Y-%m-%d}. That is only {cutoffs.nunique() // _LONGEST} non-overlapping "
        f"periods of {_LONGEST} days, so those figures are imprecise."
    )


def _paired(scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The shuffled scores and those in time order, each indexed by name and days."""
    indexed = scores.set_index(["name", "days"])
    return indexed[indexed["split"] == SHUFFLED], indexed[indexed["split"] == ORDERED]


def _side_by_side(page: bench.Page, stocks: pd.DataFrame) -> None:
    page.heading("Side by side")
    page.items((f"Published accuracy of {name}", f"{v:.0%}") for name, v in PUBLISHED.items())
    shuffled, ordered = _paired(stocks)
    figures = {
        "shuffled": shuffled["accuracy"],
        "shuffled, copying a neighbour": shuffled["neighbour"],
        "in time order": ordered["accuracy"],
        "in time order, always up": ordered["always up accuracy"],
    }
    names, days = zip(*shuffled.index, strict=True)
    page.table({"stock": names, "days": days, **figures}, dict.fromkeys(figures, ".1%"), keys=2)
    page.text(
        "'In time order' is bench's backtest. 'Copying a neighbour' uses no network: each test "
        "window gets the label of the nearest training window in time, which overlaps most of it."
    )


def _table(page: bench.Page, scores: pd.DataFrame, title: str) -> None:
    shares = ["accuracy", "always up accuracy", "precision", "recall"]
    ratios = ["F1", "always up F1", "Sharpe", "always up Sharpe"]
    shown = scores[["name", "days", "split", "windows", *shares, *ratios]]
    formats = dict.fromkeys(shares, ".1%") | dict.fromkeys(ratios, ".2f")
    page.table(shown.rename(columns={"name": title}), formats, keys=3)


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
    lesson = " So that test can be passed where there is nothing to forecast." if is_leak else ""
    averages = listed(f"{value:.0%} at {ahead} days" for ahead, value in by_days.items())
    return [
        f"On shuffled windows, our best accuracy on {_FEATURED} is {best['accuracy']:.0%}, at "
        f"{days} days; the study reports {max(PUBLISHED.values()):.0%}. Tested in time order, the "
        f"same network scores {later['accuracy']:.0%}, and always predicting up scores "
        f"{later['always up accuracy']:.0%}.",
        f"On shuffled windows, the three stocks' mean accuracy is {averages}. The network beats "
        f"'always up' in {_ahead_of_always_up(shuffled, 'accuracy')}.",
        f"In time order, its accuracy is {span(ordered['accuracy'], '.0%')}. It beats 'always up' "
        f"on accuracy in {_ahead_of_always_up(ordered, 'accuracy')}, and on the Sharpe ratio in "
        f"{_ahead_of_always_up(ordered, 'Sharpe')}.",
        f"On a random walk, made by putting {_FEATURED}'s returns in a random order, the shuffled "
        f"test gives an accuracy of {control['accuracy']:.0%} at {_LONGEST} days, against "
        f"{control['always up accuracy']:.0%} for 'always up'.{lesson}",
        f"By sector and as a portfolio, the accuracy is {span(pools_shuffled['accuracy'], '.0%')} "
        f"on shuffled windows and {span(pools_ordered['accuracy'], '.0%')} in time order, where "
        f"the network beats 'always up' in {_ahead_of_always_up(pools_ordered, 'accuracy')}.",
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
