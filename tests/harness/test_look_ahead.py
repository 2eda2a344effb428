import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import bench
from bench.backtest.barrier import Revealed
from bench.backtest.fast_path import disturbed
from support import FAULTY, block, by_model, dataset, days, history, plan, prices, walk

Y = walk(300)
DATA = history(Y, volume=walk(300, seed=1))
ENDS = np.arange(260, 290)


class Honest(bench.Batched):
    def fit(self, history, task):
        pass

    def predict_many(self, history, ends, task):
        return bench.Forecast(point=self.values(history, ends)[:, None])

    def values(self, history, ends):
        return history.y[ends - 1]


def following(values, ends):
    return values[np.minimum(ends, len(values) - 1)]


LEAKS = {
    "next value": lambda h, ends: following(h.y, ends),
    "next sign": lambda h, ends: (
        h.y[ends - 1] + 0.01 * np.sign(following(h.y, ends) - h.y[ends - 1])
    ),
    "next covariate": lambda h, ends: (
        h.y[ends - 1] + 1e-3 * following(h.covariates["volume"], ends)
    ),
    "faint global scale": lambda h, ends: h.y[ends - 1] + 1e-5 * h.y.std(),
    "global maximum": lambda h, ends: h.y[ends - 1] + 1e-3 * h.y.max(),
    "global minimum": lambda h, ends: h.y[ends - 1] + 1e-3 * h.y.min(),
    "centred mean": lambda h, ends: (
        pd.Series(h.y).rolling(5, 1, center=True).mean().to_numpy()[ends - 1]
    ),
}


@pytest.mark.parametrize("name", LEAKS)
@pytest.mark.parametrize("origins", [3, 4, 30])
def test_when_a_fast_path_reads_later_rows_then_it_is_a_leak(name, origins):
    leaky = type("Leaky", (Honest,), {"values": staticmethod(LEAKS[name])})
    problem = block(leaky, DATA, ENDS[:origins])
    assert problem.status == "leak"
    assert " on test at cutoff 202" in problem.place


def test_when_a_block_has_two_origins_then_the_first_is_checked():
    leaky = type("Leaky", (Honest,), {"values": staticmethod(LEAKS["next value"])})
    assert block(leaky, DATA, ENDS[:2]).status == "leak"


@pytest.mark.parametrize("seed", range(5))
def test_when_a_leak_acts_on_few_rows_then_it_is_found_where_it_gains_most(seed):
    class FillsBackwards(Honest):
        def values(self, history, ends):
            filled = pd.Series(history.covariates["quote"]).bfill().ffill()
            return filled.to_numpy()[ends - 1]

    y = walk(600, seed)
    quote = np.where(np.random.default_rng(seed).random(600) < 0.03, np.nan, y)
    assert block(FillsBackwards, history(y, quote=quote), np.arange(350, 600)).status == "leak"


def test_when_an_honest_model_refuses_impossible_data_then_it_gets_resampled_rows():
    class Picky(Honest):
        def values(self, history, ends):
            assert (history.covariates["high"] > history.y).all()
            return history.y[ends - 1]

    class PickyLeak(Picky):
        def values(self, history, ends):
            return super().values(history, ends) + 1e-3 * history.y.mean()

    data = history(Y, high=Y * 1.001)
    assert isinstance(block(Picky, data, ENDS), bench.Forecast)
    assert block(PickyLeak, data, ENDS).status == "leak"


def test_when_a_leaky_model_is_a_member_then_the_hybrid_leaks_and_has_no_forecasts():
    class Peek(bench.Batched):
        def fit(self, history, task):
            pass

        def predict_many(self, history, ends, task):
            return bench.Forecast(point=history.y[np.minimum(ends, len(history.y) - 1), None])

    calls = "residual(peek, naive), residual(naive, peek)"
    run = bench.run(calls, prices(200), plugins=bench.ModelSpec("peek", Peek))
    assert list(run.scores["status"]) == ["ok", "leak", "leak"]
    assert set(run.forecasts["model"]) == {"naive"}
    assert not run.ok


def test_when_a_fast_path_only_disagrees_with_predict_then_it_fails():
    class Stale(Honest):
        def predict(self, history, task):
            return bench.Forecast(point=history.y[-2:-1])

    problem = block(Stale, DATA, ENDS)
    assert (problem.status, "disagree" in problem.reason) == ("failed", True)


def test_when_a_fast_path_is_unseeded_then_that_is_named_and_not_called_a_leak():
    class Unseeded(Honest):
        def values(self, history, ends):
            return np.random.default_rng().normal(size=len(ends))

    problem = block(Unseeded, DATA, ENDS)
    assert (problem.status, "two results" in problem.reason) == ("failed", True)


def test_when_a_fast_path_rounds_in_float32_then_it_passes():
    class Rounded(Honest):
        def predict(self, history, task):
            return bench.Forecast(point=history.y[-1:].astype(np.float32))

    assert np.array_equal(block(Rounded, DATA, ENDS).point[:, 0], Y[ENDS - 1])


def test_when_a_fast_path_remembers_its_first_data_then_it_never_got_the_real_future():
    class Remembers(Honest):
        def predict(self, history, task):
            return bench.Forecast(point=history.y[-1:])

        def values(self, history, ends):
            self.first = getattr(self, "first", history.y)
            return following(self.first, ends)

    assert block(Remembers, DATA, ENDS).status == "failed"


def root(array):
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def test_no_later_row_lies_behind_any_array_of_a_history():
    class Digs:
        def fit(self, history, task):
            self.predict(history, task)

        def predict(self, history, task):
            for array in (history.y, history.covariates["volume"], history.dates.values):
                assert pd.notna(root(array)).sum() == len(history.y)
                assert not array.flags.writeable
            assert list(history.ahead.dates) == list(DATA.dates[len(history.y) :][:3])
            return bench.Forecast(point=np.zeros(3))

    assert isinstance(block(Digs, DATA, ENDS, horizon=3), bench.Forecast)


def test_revealing_rows_copies_no_history_per_origin():
    revealed = Revealed(DATA, 20, 1)
    first, second = (root(revealed.until(end).y) for end in (10, 20))
    assert first is second


@given(values=st.lists(st.floats(-1e6, 1e6, width=32), min_size=3, max_size=30), data=st.data())
def test_a_disturbance_changes_every_later_row_and_no_earlier_one(values, data):
    y, end = np.array(values), data.draw(st.integers(1, len(values) - 1))
    changed = disturbed(history(y), end, seed=1).y
    assert np.array_equal(changed[:end], y[:end])
    assert (changed[end:] != y[end:]).all()
    assert y.min() < 0 or (changed[end:] > 0).all()


def with_split(factor):
    """A split on row 90 of 100, adjusted backwards as vendors do."""
    true = walk(100)
    raw = np.where(np.arange(100) < 90, true, true / factor)
    volume = np.where(np.arange(100) < 90, 1000.0, 1000.0 * factor)
    return pd.DataFrame(
        {
            "ds": days(100),
            "close": raw,
            "adj_close": true / factor,
            "adj_open": true / factor * 0.99,
        }
        | {"volume": volume, "adj_volume": 1000.0 * factor}
    )


def test_when_a_split_comes_later_then_models_see_nothing_of_it_before():
    plain, split = (plan(with_split(factor)).tested[0].history for factor in (1, 7))
    assert np.allclose(plain.y[:90], split.y[:90], rtol=1e-14)
    for name, values in plain.covariates.items():
        assert np.allclose(values[:90], split.covariates[name][:90], rtol=1e-14), name


def test_when_models_see_rebased_prices_then_forecasts_are_in_the_files_units():
    frame = with_split(7)
    run = bench.run("last, window_mean(3)", frame, plugins=FAULTY)
    rows = dict(list(run.forecasts.groupby("model")))
    assert np.array_equal(rows["last"]["y"], dataset(frame).series[0].y[80:])
    assert np.array_equal(rows["last"]["y_hat"], rows["last"]["y_cutoff"])
    assert np.allclose(rows["window_mean(3)"]["y_hat"], frame["adj_close"].rolling(3).mean()[79:99])
    assert by_model(run).loc["last", "rel_rmse"] == 1


@pytest.mark.parametrize("gap", [0.0, np.nan])
def test_when_a_raw_column_starts_after_a_split_then_its_adjusted_one_does_not_reveal_it(gap):
    def seen(factor):
        frame = with_split(factor)
        late_open = (frame["close"] * 0.99).where(frame.index >= 95, gap)
        return plan(frame.assign(open=late_open)).tested[0].history

    plain, split = seen(1), seen(7)
    assert np.allclose(plain.covariates["adj_open"][:90], split.covariates["adj_open"][:90])
    assert np.allclose(split.covariates["adj_open"] / split.y, 0.99)


def test_when_only_the_open_is_raw_then_the_adjusted_close_does_not_reveal_a_split():
    def seen(factor):
        frame = with_split(factor).eval("open = close * 0.99")[["ds", "open", "adj_close"]]
        return plan(frame).tested[0].history.y[:90]

    assert np.allclose(seen(1), seen(7))


class ReadsAcross:
    def fit_panel(self, histories, task):
        pass

    def predict_panel(self, histories, task):
        return [bench.Forecast(point=each.y[-1:]) for each in histories]
