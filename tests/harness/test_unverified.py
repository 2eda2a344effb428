"""A win is `better` only on data that can bear it."""

import dataclasses
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import bench
from bench.backtest.barrier import WatchedColumns
from bench.reports.leaderboard.sections import board_json
from faulty_plugin import Last
from support import by_model, dataset, days, ohlcv, panel, prices, walk

ROWS = 2000
OPTIONS = {"origins": 1500, "refit": "never", "jobs": 1}


def follower(leader, seed=9, share=0.3):
    """A price of which each return takes a share of the leader's return of the row before."""
    moves = np.random.default_rng(seed).normal(0, 0.01, len(leader))
    moves[2:] += share * np.diff(np.log(leader))[:-1]
    return 100 * np.exp(moves.cumsum())


NEW_YORK = walk(ROWS, seed=1)
TOKYO = follower(NEW_YORK)


class Follows(Last):
    def __init__(self, column: str):
        self.column = column

    def predict(self, history, task):
        leader = history.covariates[self.column]
        return bench.Forecast(point=history.y[-1:] * np.nan_to_num(leader[-1] / leader[-2]) ** 0.3)


class Momentum(Last):
    def predict(self, history, task):
        return bench.Forecast(point=history.y[-1:] * (history.y[-1] / history.y[-2]) ** 0.25)


class FollowsSeries(Last):
    """Forecasts series `b` from the last return of series `a`."""

    def fit_panel(self, histories, task):
        pass

    def predict_panel(self, histories, task):
        a, b = histories
        points = a.y[-1:], b.y[-1:] * (a.y[-1] / a.y[-2]) ** 0.3
        return [bench.Forecast(point=point) for point in points]


def judged(model, data, **options):
    """The model's verdict and flag."""
    scores = by_model(bench.run({"m": model}, data, **OPTIONS | options))
    return scores.loc["m", "verdict"], scores["flag"].fillna("")["m"]


BETTER = "better", ""


@pytest.mark.parametrize("header", ["us_close", "SPX"])
def test_a_win_from_a_column_of_unknown_timing_is_unverified_until_its_lag_is_stated(header):
    data = pd.DataFrame({"Date": days(ROWS), "Close": TOKYO, header: NEW_YORK})
    assert judged("var", data) == ("unverified", "timing")
    assert judged("var", data, covariates=f"{header} lag=0") == BETTER
    assert judged("var", data, covariates="* lag=0") == BETTER
    assert judged("var", data, covariates=f"{header} lag=1d") in (("same", ""), ("worse", ""))


def test_every_output_says_the_same_word_and_gives_the_cause(blank_figures):
    data = pd.DataFrame({"ds": days(ROWS), "close": TOKYO, "us_close": NEW_YORK})
    bench.run("var", data, **OPTIONS)
    run = bench.run("var", data, out="run", **OPTIONS)  # from the cache
    words = {"var": "unverified", "naive": "baseline"}
    printed = json.loads(board_json(run))["scores"]
    for scores in (
        pd.read_csv("run/scores.csv"),
        pd.DataFrame(printed),
        bench.report("run").scores,
    ):
        assert dict(zip(scores["model"], scores["verdict"], strict=True)) == words
        assert "us_close" in scores["detail"][0]
    for board in (repr(run), run.page().markdown().replace("|", "").replace("\\", "")):
        text = " ".join(board.split())
        assert "The lead of var is unverified" in text
        assert "var unverified" in text
        assert "draw on us_close" in text
        assert "lag=0" in text


@pytest.mark.parametrize("model", [Momentum, "ar", "linear", "residual(naive, linear)"])
def test_a_true_win_stays_better_beside_a_column_that_the_model_does_not_read(model):
    data = pd.DataFrame({"ds": days(ROWS), "close": walk(ROWS, 3, 0.3), "us_close": NEW_YORK})
    assert judged(model, data) == BETTER


def test_a_composite_reads_what_its_member_reads():
    data = pd.DataFrame({"ds": days(ROWS), "close": TOKYO, "us_close": NEW_YORK})
    assert judged("residual(naive, linear(covariates='us_close'))", data) == (
        "unverified",
        "timing",
    )


@pytest.mark.parametrize(
    ("use", "read"),
    [
        *((use, {"a", "b"}) for use in (dict, pd.DataFrame, pickle.dumps)),
        (lambda columns: {**columns}, {"a", "b"}),
        (lambda columns: dataclasses.asdict(bench.Ahead(None, columns)), {"a", "b"}),
        (lambda columns: columns.copy(), {"a", "b"}),
        (lambda columns: columns | {}, {"a", "b"}),
        (lambda columns: [*columns.values()], {"a", "b"}),
        (lambda columns: [*columns.items()], {"a", "b"}),
        (lambda columns: (columns.get("a"), columns.get("c")), {"a"}),
        (lambda columns: (list(columns), "a" in columns, len(columns)), set()),
    ],
)
def test_each_way_to_a_columns_values_counts_as_reading_it(use, read):
    columns = WatchedColumns({"a": np.ones(2), "b": np.ones(2)}, set())
    use(columns)
    assert columns.read == read


def test_a_column_from_a_centred_average_is_named_and_wins_nothing():
    y = pd.Series(walk(ROWS, 4))
    averages = {"trend": y.rolling(61, center=True).mean(), "past": y.rolling(61).mean()}
    data = pd.DataFrame({"ds": days(ROWS), "close": y, **averages})

    class TowardsTrend(Last):
        def predict(self, history, task):
            gap = np.nan_to_num(history.covariates["trend"][-1] - history.y[-1])
            return bench.Forecast(point=history.y[-1:] + 0.1 * gap)

    assert judged(TowardsTrend, data) == ("unverified", "hindsight")
    assert judged(TowardsTrend, data, covariates="* lag=0") == ("unverified", "hindsight")
    (note,) = bench.inspect(data).notes
    assert "go into trend, as" in note
    assert "leaks the future" in note
    with pytest.raises(bench.InputError, match="computed from the target's later rows"):
        bench.inspect(data, known="trend")


@pytest.mark.parametrize(
    ("header", "code", "options", "expected"),
    [
        ("observation_date", "USEPUINDXD", "", ("unverified", "timing")),
        *(
            ("Date", code, "", ("unverified", "timing"))
            for code in ("DEXUSEU", "DTWEXBGS", "USRECD")
        ),
        ("observation_date", "DEXUSEU", " lag=1d", BETTER),
        ("Date", "Close", "", BETTER),
    ],
)
def test_a_statistic_of_freds_is_not_taken_as_public_on_the_next_day(
    header, code, options, expected
):
    pd.DataFrame({header: days(ROWS), code: NEW_YORK}).to_csv("rate.csv", index=False)
    data = pd.DataFrame({"ds": days(ROWS), "close": follower(np.roll(NEW_YORK, 1))})[5:]
    assert judged(Follows("x"), data, covariates=f"rate.csv name=x{options}") == expected


def test_the_distance_from_a_centred_average_is_named_and_no_trailing_indicator_is():
    y = pd.Series(walk(ROWS, 4))
    centred, trailing = y.rolling(61, center=True).mean(), y.rolling(61).mean()
    later = {"gap": y - centred, "ratio": y / centred, "smooth": np.log(centred)}
    past = {"lead": y - trailing, "ema": y.ewm(span=200).mean(), "drawdown": y / y.cummax()}
    assert dataset(prices(ROWS, close=y, **later, **past)).hindsight == tuple(later)


def test_a_close_beside_another_target_is_of_unknown_timing():
    data = pd.DataFrame({"ds": days(ROWS), "y": TOKYO, "close": NEW_YORK})
    assert dataset(data).untimed == ("close",)
    assert dataset(data.assign(close=TOKYO, volume=1.0)).untimed == ()


@pytest.mark.parametrize(
    ("is_seasonal", "kind", "verdict"),
    [(False, None, "unverified"), (False, "level", "better"), (True, None, "better")],
)
def test_external_forecasts_that_halve_the_error_of_what_moves_as_a_price(
    is_seasonal, kind, verdict
):
    y, dates = walk(300) * (1 + 0.05 * is_seasonal * np.sin(np.arange(300))), days(300)
    values = {"y": y[1:], "y_cutoff": y[:-1], "y_hat": (y[1:] + y[:-1]) / 2}
    table = pd.DataFrame({"cutoff": dates[:-1], "ds": dates[1:], **values})
    assert by_model(bench.score(table, kind=kind))["verdict"]["model"] == verdict


def test_a_source_of_statistics_says_so_for_all_its_series():
    frame = pd.DataFrame({"ds": days(ROWS), "nfci": NEW_YORK})
    source = bench.SourceSpec("stats", lambda symbol: frame, revised=True)
    data = pd.DataFrame({"ds": days(ROWS), "close": follower(np.roll(NEW_YORK, 1))})[5:]
    found = judged(Follows("nfci"), data, covariates="stats:NFCI", plugins=[source])
    assert found == ("unverified", "timing")


@pytest.mark.parametrize("weekends", [False, True])
def test_a_win_across_series_is_unverified_until_their_exchange_is_named(weekends):
    dates = pd.date_range("2015", periods=ROWS) if weekends else days(ROWS)
    later = pd.DataFrame({"ds": dates, "close": NEW_YORK})
    earlier = pd.DataFrame({"ds": dates, "close": TOKYO})[dates.dayofweek < 5]
    spec, data = bench.ModelSpec("m", FollowsSeries, pooled=True), panel(a=later, b=earlier)
    for options, verdict in (({}, "unverified"), ({"exchange": "XNYS"}, "better")):
        assert by_model(bench.run(spec, data, **OPTIONS | options))["verdict"]["m"] == verdict


def test_a_pooled_model_that_is_updated_at_every_origin_has_seen_the_other_series():
    class Remembers(Last):
        def fit_panel(self, histories, task):
            self.ratio = histories[0].y[-1] / histories[0].y[-2]

        update_panel = fit_panel

        def predict(self, history, task):
            return bench.Forecast(
                point=history.y[-1:] * self.ratio ** (0.3 * (history.name == "b"))
            )

    data = panel(a=prices(ROWS, close=NEW_YORK), b=prices(ROWS, close=TOKYO))
    run = bench.run(bench.ModelSpec("m", Remembers, pooled=True), data, update=1, **OPTIONS)
    assert by_model(run)["verdict"]["m"] == "unverified"


def test_when_the_close_is_the_open_then_the_days_range_comes_a_row_later():
    path = walk(ROWS * 24 + 1, seed=5) ** 0.1
    hours = np.lib.stride_tricks.sliding_window_view(path, 25)[::24]
    bars = {"Open": hours[:, 0], "High": hours.max(axis=1), "Low": hours.min(axis=1)}
    frame = pd.DataFrame({"Date": days(ROWS), **bars, "Close": hours[:, 0] * 1.00001})
    frame.to_csv("EURUSD=X.csv", index=False)
    scores = by_model(bench.run("var", "EURUSD=X.csv", **OPTIONS))
    assert scores.loc["var", "rel_rmse"] > 0.99
    assert list(bench.inspect("EURUSD=X.csv").frame["high"][50:]) == list(frame["High"][49:-1])
    honest = frame.assign(Close=hours[:, -1])
    assert list(bench.inspect(honest).frame["high"]) == list(frame["High"])


def test_when_the_target_is_the_open_then_the_rest_of_the_bar_is_of_unknown_timing():
    y = walk(ROWS)
    verdict, flag = judged("var", prices(ROWS, **ohlcv(y)), target="open")
    assert (verdict, flag) == ("unverified", "timing")


def weekly(values, header, date="Date"):
    return pd.DataFrame({date: pd.date_range("1970", periods=ROWS, freq="W-FRI"), header: values})


AVERAGES = walk(ROWS * 5).reshape(ROWS, 5).mean(axis=1)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (weekly(AVERAGES, "WGS10YR", "observation_date"), {}),
        (weekly(AVERAGES, "rate"), {}),
        (weekly(AVERAGES, "Close").assign(Open=AVERAGES * 0.999), {}),
        (weekly(pd.Series(AVERAGES).pct_change(), "ret"), {}),
        (prices(ROWS * 5, start="1970-01-05"), {"resample": "W", "aggregate": "mean"}),
    ],
    ids=["FRED's file", "any name", "averaged bars", "returns", "resampled"],
)
def test_a_win_on_averages_of_a_random_walk_is_unverified(data, options):
    assert judged("ar", data, **options) == ("unverified", "average")


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (weekly(walk(ROWS, 3, 0.3), "Close").assign(Open=lambda t: t["Close"].shift()), {}),
        (weekly(walk(ROWS, 3, 0.3), "rate"), {"aggregate": "last"}),
        (weekly(walk(ROWS, 3, 0.6), "sales"), {}),
    ],
    ids=["whole bars", "said to be last values", "more than averaging explains"],
)
def test_a_true_win_on_weekly_rows_stays_better(data, options):
    assert judged("ar", data, **options) == BETTER


@pytest.mark.parametrize("size", [1.1, 1.2])
def test_a_win_from_small_spikes_is_unverified_under_any_header(size):
    y = walk(ROWS) * np.where(np.arange(ROWS) % 25 == 10, size, 1)
    assert judged("ar", pd.DataFrame({"ds": days(ROWS), "Acme": y})) == (
        "unverified",
        "suspect rows",
    )


def test_a_win_that_rests_on_bad_ticks_is_unverified_and_a_true_one_survives_them():
    class Filtered(Momentum):
        def predict(self, history, task):
            y = history.y
            if y[-1] < y[-2] / 2:
                return bench.Forecast(point=y[-2:-1])
            return (
                Last().predict(history, task)
                if y[-1] > 2 * y[-2]
                else super().predict(history, task)
            )

    def with_bad_ticks(autocorrelation):
        y = walk(ROWS, 3, autocorrelation)
        return pd.DataFrame({"ds": days(ROWS), "y": np.where(np.arange(ROWS) % 40 == 9, y / 3, y)})

    assert judged(Filtered, with_bad_ticks(0), kind="level") == ("unverified", "suspect rows")
    assert judged(Filtered, with_bad_ticks(0.3), kind="level") == BETTER
