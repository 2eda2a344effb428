"""Zhang (2023): ARIMA against an LSTM on the S&P 500."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench_replicate import boards, unchecked
from bench_replicate.boards import WALK, Board, listed, span
from bench_replicate.catalogue import Effort
from bench_replicate.inputs import Data, closes
from bench_replicate.price_net import ScaledBeforeSplit
from bench_replicate.replication import Findings

CITATION = (
    "K. Zhang, Evaluating ARIMA and LSTM Approaches for Predicting S&P 500 Index Movements, "
    "DAML 2023, doi:10.5220/0012808700003885."
)
ARIMA, PRICES, RETURNS = "ARIMA(3,1,2)", "LSTM on prices", "LSTM on returns"
PUBLISHED = {
    ARIMA: {"mae": 42.7936, "mse": 3008.1958, "rmse": 54.8470},
    PRICES: {"mae": 74.0982, "mse": 9364.4735, "rmse": 96.7702},
}
AS_PUBLISHED, BACKTEST = "as published", "in bench's backtest"
TEST_START = "2022-05-06"
ARIMA_CALL = "arima(order=(3,1,2))"
_EPOCHS, _BATCH, _WINDOW = 20, 32, 60
_METRICS = {"mae": "MAE", "mse": "MSE", "rmse": "RMSE"}


@dataclass(frozen=True, eq=False)
class Results:
    history: bench.History
    training_rows: int
    diagnosis: bench.Diagnosis  # with the built-in ARIMA, fitted on all rows
    arima_in_sample: bench.Floats  # (test rows,)
    arima_likelihood: float
    lstm_as_published: bench.Floats  # (seeds, test rows)
    calls: dict[str, str]
    board: Board

    @property
    def actual(self) -> bench.Floats:
        return self.history.y[self.training_rows :]


def arima_in_sample(y: bench.Floats) -> tuple[bench.Floats, float]:
    """Looks ahead: the one-step forecasts of a fit to all rows, and that fit's log-likelihood."""
    from statsmodels.tsa.arima.model import ARIMA

    with warnings.catch_warnings(action="ignore"):  # it warns about its starting values
        fit = ARIMA(y, order=(3, 1, 2)).fit()
    return fit.fittedvalues, fit.llf


def lstm_as_published(
    history: bench.History, rows: int, sizes: dict[str, Any], seed: int
) -> bench.Floats:
    net = unchecked.fitted(ScaledBeforeSplit(all_prices=history.y, **sizes), history, rows, seed)
    return unchecked.points(net, history, np.arange(rows, len(history.y)), 1)[:, 0]


def measure(data: Data, effort: Effort) -> Results:
    frame = closes(data["GSPC"])
    history = unchecked.history_of(frame)
    rows = int(history.dates.searchsorted(TEST_START))
    seeds = 2 if effort.quick else 5
    steps = effort.steps(_EPOCHS * (rows - _WINDOW) // _BATCH)
    sizes = {"window": _WINDOW, "layers": 2, "dropout": 0.2, "batch_size": _BATCH, "steps": steps}
    calls = {
        ARIMA: ARIMA_CALL,
        PRICES: f"price_net({', '.join(f'{name}={value}' for name, value in sizes.items())})",
        RETURNS: f"lstm(window={_WINDOW}, steps={effort.steps(300)})",
    }
    fits = [(history, rows, sizes, seed) for seed in range(seeds)]
    in_sample, likelihood = arima_in_sample(history.y)
    return Results(
        history,
        rows,
        boards.diagnosed(frame, ARIMA_CALL),
        in_sample[rows:],
        likelihood,
        np.array(unchecked.in_parallel(lstm_as_published, fits, effort)),
        calls,
        boards.backtest(calls, frame, effort, test_start=TEST_START, refit="never", seeds=seeds),
    )


def _by_seed(results: Results) -> dict[tuple[str, str], pd.DataFrame]:
    """The MAE, MSE and RMSE of each model under each protocol, with a row for each seed."""
    board = results.board
    forecasts = {
        (ARIMA, AS_PUBLISHED): [results.arima_in_sample],
        (PRICES, AS_PUBLISHED): list(results.lstm_as_published),
    }
    for name in board.scores.index:
        repeats = board.repeats[board.repeats["model"] == name].groupby("seed")
        tables = [board.of_model(name), *(rows for _, rows in repeats)]
        forecasts[name, BACKTEST] = [t.sort_values("ds")["y_hat"].to_numpy() for t in tables]
    return {
        key: pd.DataFrame(unchecked.error_sizes(results.actual - each) for each in seeds)
        for key, seeds in forecasts.items()
    }


def describe(results: Results) -> Findings:
    page, sizes = bench.Page("ARIMA against an LSTM on the S&P 500"), _by_seed(results)
    _side_by_side(page, sizes, len(results.actual))
    page.figure(
        "forecasts",
        "The published methods' one-step forecasts of the test year. The LSTM uses its first seed.",
        partial(_draw_forecasts, results),
        5.6,
    )
    page.figure(
        "seeds",
        "RMSE in the test year. Each dot is one seed, and each cross is a published figure.",
        partial(_draw_seeds, sizes),
        3.2,
    )
    page.heading("In bench's backtest")
    page.text("Every model is fitted once, before the test year. Networks use their first seed.")
    results.board.add_to(page, _METRICS)
    page.text(boards.HOW_TO_READ)
    _diagnostics(page, results)
    return Findings(
        citation=CITATION,
        method=(
            "The study forecasts the next day's close for one year. Its ARIMA(3,1,2) is fitted on "
            "the whole period, including the test year, and its LSTM reads 60 closes that were "
            "min-max scaled before the train/test split. It compares them with no baseline."
        ),
        conclusion=_conclusion(results, sizes),
        body=page,
        choices=[
            "The study gives no layer sizes or epochs. We use two LSTM layers of 50 units, dropout "
            f"of 0.2, dense layers of 25 and 1, and the equivalent of {_EPOCHS} epochs in batches "
            f"of {_BATCH}, at Adam's usual learning rate of 0.001. We did not tune them.",
            "We place the LSTM's 80/20 split on the first day of ARIMA's test year.",
            "The in-sample ARIMA is fitted by statsmodels. The backtest uses bench's own arima.",
        ],
        models=results.calls,
    )


def _side_by_side(page: bench.Page, sizes: dict[tuple[str, str], pd.DataFrame], days: int) -> None:
    page.heading("Side by side")
    keys = [(name, metric) for name in (ARIMA, PRICES, RETURNS, WALK) for metric in _METRICS]

    def ours(protocol: str) -> list[float | None]:
        return [sizes[n, protocol][m].median() if (n, protocol) in sizes else None for n, m in keys]

    figures = {
        "published": [PUBLISHED.get(name, {}).get(metric) for name, metric in keys],
        f"our run, {AS_PUBLISHED}": ours(AS_PUBLISHED),
        BACKTEST: ours(BACKTEST),
    }
    page.table(
        {"model": [n for n, _ in keys], "error": [_METRICS[m] for _, m in keys], **figures},
        dict.fromkeys(figures, ",.2f"),
        keys=2,
    )
    page.text(
        f"Errors are in index points, over {days} days. Each LSTM's figure is the median of "
        f"{len(sizes[PRICES, AS_PUBLISHED])} seeds."
    )


def _diagnostics(page: bench.Page, results: Results) -> None:
    found = results.diagnosis
    page.heading("The study's diagnostics")
    tests = {"closes": found.levels.adf, "differences": found.differences.adf}
    done = {name: test for name, test in tests.items() if test}
    page.table(
        {
            "ADF test on": done,
            "statistic": [test.statistic for test in done.values()],
            "p": [test.p_value for test in done.values()],
            "stationary at 5%": [test.rejects for test in done.values()],
        },
        {"statistic": ".4f", "p": ".3g"},
    )
    boards.copy_figures(page, found, "autocorrelation")
    assert found.model is not None
    assert found.residuals is not None
    own = unchecked.error_sizes(found.residuals[TEST_START:])
    page.text(
        "When it is fitted on the whole period, as in the study, bench's own ARIMA(3,1,2) has an "
        f"RMSE of {own['rmse']:.2f} in the test year and a log-likelihood of "
        f"{found.model.facts['Log-likelihood']:,.1f}. The fit by statsmodels reaches "
        f"{results.arima_likelihood:,.1f}. If the two differ, the optimisers found different "
        "coefficients, and the higher likelihood is the better fit."
    )


def _conclusion(results: Results, sizes: dict[tuple[str, str], pd.DataFrame]) -> list[str]:
    rmse = {key: table["rmse"] for key, table in sizes.items()}
    in_sample, held_out = rmse[ARIMA, AS_PUBLISHED][0], rmse[ARIMA, BACKTEST][0]
    walk, lstm = rmse[WALK, BACKTEST][0], rmse[PRICES, AS_PUBLISHED]
    arima_published, lstm_published = (PUBLISHED[name]["rmse"] for name in (ARIMA, PRICES))
    matches = "matches" if abs(in_sample - arima_published) < 0.01 else "differs from"
    seeds = pd.concat([lstm, rmse[PRICES, BACKTEST]])
    place = "within" if seeds.min() <= lstm_published <= seeds.max() else "outside"
    published = {"ARIMA": arima_published, "the LSTM": lstm_published}
    beaten = listed(name for name, value in published.items() if walk < value)
    standing = f"below the published RMSE of {beaten}" if beaten else "above both published RMSEs"
    y, training = results.history.y, results.history.y[: results.training_rows]
    widened = np.ptp(y) / np.ptp(training) - 1
    return [
        f"Fitted on the whole period, ARIMA has an RMSE of {in_sample:.2f}, which {matches} the "
        f"published {arima_published:.2f}. Fitted before the test year, it has {held_out:.2f}.",
        f"The random walk has an RMSE of {walk:.2f}, which is {standing}.",
        f"Over {len(lstm)} seeds, the LSTM has an RMSE of {span(lstm, '.2f')} with the published "
        f"method, and {span(rmse[PRICES, BACKTEST], '.2f')} in bench's backtest. The published "
        f"{lstm_published:.2f} lies {place} the range of these runs. An LSTM that reads returns "
        f"instead of prices has an RMSE of {span(rmse[RETURNS, BACKTEST], '.2f')}.",
        f"Scaling before the split widens the scale by {widened:.1%}, which leaks the test year's "
        "range to the network."
        if widened
        else "Scaling before the split leaks nothing here, as the lowest and the highest close are "
        "both in the training rows. The LSTM's two sets of runs differ only in their seeds.",
        f"In bench's backtest, {results.board.verdict_sentence()}",
    ]


def _draw_forecasts(results: Results, figure: Any) -> None:
    dates = results.history.dates[results.training_rows :]
    shown = {f"{ARIMA}, in sample": results.arima_in_sample, PRICES: results.lstm_as_published[0]}
    for axes, (name, values) in zip(figure.subplots(2, sharex=True), shown.items(), strict=True):
        axes.plot(dates, results.actual, color="C6", label="actual")
        axes.plot(dates, values, color="C0", label="forecast")
        axes.set(title=name, ylabel="index")
        axes.legend(loc="lower right", ncols=2)


def _draw_seeds(sizes: dict[tuple[str, str], pd.DataFrame], figure: Any) -> None:
    axes = figure.subplots()
    axes.axvline(sizes[WALK, BACKTEST]["rmse"][0], color="C6", label=WALK)
    for name, protocol in sorted((key for key in sizes if key[0] != WALK), reverse=True):
        label, values = f"{name}, {protocol}", sizes[name, protocol]["rmse"]
        axes.plot(values, [label] * len(values), "o", color="C0", alpha=0.6)
        if protocol == AS_PUBLISHED:
            axes.plot(PUBLISHED[name]["rmse"], label, "x", color="C1", markersize=10)
    axes.set_xlabel("RMSE, index points")
    axes.legend()
