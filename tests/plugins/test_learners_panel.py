"""The examples that learners get, on one series and on many, and their updates."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

import bench
from support import block, fitted, history, member, rel_rmse, walk

TASK = bench.Task()
CALENDAR = history(np.ones(1500)).dates


def series(name, y, first=0):
    return replace(history(y[:1]), name=name, y=y, dates=CALENDAR[first : first + len(y)])


class Keeps(bench.Updatable):
    """Keeps its examples, and forecasts the newest change again."""

    window = 3

    def lead(self, task):
        return task.horizon

    def train(self, examples, task):
        self.examples = examples

    def revise(self, examples, new_rows, task):
        self.examples = examples

    def step(self, recent):
        return recent[:, -1, 0]


@given(
    spans=st.lists(st.tuples(st.integers(0, 80), st.integers(3, 60)), max_size=4),
    lead=st.integers(1, 12),
)
def test_windows_stay_in_their_series_and_validation_follows_all_training_labels(spans, lead):
    spans = [(20, 32 + 2 * lead), *spans]  # the first is as short as may be
    panel = [series(str(n), walk(rows, n), first) for n, (first, rows) in enumerate(spans)]
    model = Keeps()
    model.fit_panel(panel, bench.Task(horizon=lead))

    expected = {}
    for one in panel:
        returns = np.diff(np.log(one.y), prepend=np.nan)
        scaled = (returns - np.nanmean(returns)) / np.nanstd(returns)
        for row in range(4, len(one.y) - lead + 1):
            rose = (one.y[row : row + lead] > one.y[row - 1]).tolist()
            dates = one.dates.values[[row, row + lead - 1]]
            expected[tuple(scaled[row - 3 : row + 1].round(7))] = rose, *dates

    def found(examples):
        cut = np.column_stack([examples.inputs[:, :, 0], examples.targets]).round(7)
        return [expected[tuple(row)] for row in cut]

    assert len(model.examples) == len(expected)
    assert [rose for rose, _, _ in found(model.examples)] == model.examples.rises.tolist()
    training, validation = map(found, model.examples.split())
    boundary = min(begins for _, begins, _ in validation)
    assert max(ends for _, _, ends in training) < boundary
    assert len(validation) == sum(begins >= boundary for _, begins, _ in expected.values())


def test_an_update_gets_exactly_the_examples_that_are_new():
    data, model = history(walk(90), x=walk(90, 1)), Keeps(covariates="x")
    model.fit(bench.until(data, 80, 2), bench.Task(horizon=2))
    last_window = model.examples.inputs[-1]
    model.update(data, bench.Task(horizon=2))
    assert len(model.examples) == 10
    assert np.array_equal(model.examples.inputs[0, :-1], last_window[1:])


@pytest.mark.parametrize("call", ["lstm(window=10)", "mlp", "linear", "lightgbm"])
def test_a_pooled_fit_learns_from_short_series_of_any_scale(call):
    whole = [series(str(n), 10.0 ** (n % 7) * walk(120, n, 0.6) ** (1 + n % 4)) for n in range(40)]
    model, ends = member(call)(), np.arange(80, 120)
    ended = series("ended", walk(5, 99))
    model.fit_panel([ended, *(bench.until(one, 80, 1) for one in whole)], TASK)
    scores = [rel_rmse(model.predict_many(one, ends, TASK), one.y, ends) for one in whole]
    assert np.mean(scores) < 0.88


def test_a_series_shorter_than_the_window_is_forecast_in_a_panel_but_not_alone():
    panel, model = (
        [series("old", walk(200)), series("new", walk(40, 1), 160)],
        member("lstm")(steps=2),
    )
    model.fit_panel(panel, TASK)
    assert model.predict(panel[1], TASK).point == pytest.approx(panel[1].y[-1:], rel=0.02)
    with pytest.raises(bench.Decline, match="needs 91 rows of history and has 40"):
        model.fit(panel[1], TASK)


def test_a_pooled_net_holds_rows_and_not_windows():
    panel, model = [series(str(n), walk(1000, n)) for n in range(200)], member("lstm")(steps=2)
    model.fit(panel[0], TASK)  # imports
    tracemalloc.start()
    model.fit_panel(panel, TASK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 1000 * 8 * 15  # the windows alone would take 60 floats a row


def shifting(seed):
    """Returns whose autocorrelation turns from 0.6 to -0.6 after 300 rows."""
    before, after = walk(300, seed, 0.6), walk(1200, seed + 1, -0.6)
    return np.concatenate([before, after * before[-1] / 100])


@pytest.mark.parametrize("call", ["linear", "mlp", "lstm(window=10)", "tcn(window=8)", "nhits"])
def test_updates_follow_a_coefficient_that_shifts(call):
    y, ends = shifting(1), np.arange(300, 1500)

    def late_score(update):
        return rel_rmse(block(call, history(y), ends, update=update)[900:], y, ends[900:])

    assert late_score(update=None) > 1.05
    assert late_score(update=50) < 0.9  # the best possible is 0.8


def test_updates_do_not_teach_a_net_noise():
    y, ends = walk(1500, seed=3), np.arange(900, 1500)
    assert rel_rmse(block("lstm(window=10)", history(y), ends, update=3), y, ends) < 1.015


@pytest.mark.parametrize("call", ["linear", "gru(window=5)"])
def test_pooled_updates_follow_it_too(call):
    whole, model = [series(str(n), shifting(2 * n)) for n in range(3)], member(call)()
    ended = series("ended", walk(200, 9, 0.6))
    model.fit_panel([ended, *(bench.until(one, 300, 1) for one in whole)], TASK)
    for end in range(400, 1201, 100):
        model.update_panel([ended, *(bench.until(one, end, 1) for one in whole)], TASK)
    ends = np.arange(1200, 1500)
    assert rel_rmse(model.predict_many(whole[0], ends, TASK), whole[0].y, ends) < 0.9


def test_updating_the_linear_model_gives_a_new_fit():
    data = replace(history(walk(400, autocorrelation=0.4)), weights=np.linspace(0.1, 3, 400))
    model = fitted("linear", bench.until(data, 300, 1))
    for end in (301, 301, 350, 400):
        model.update(bench.until(data, end, 1), TASK)
    anew = fitted("linear", data).predict(data, TASK).point
    assert model.predict(data, TASK).point == pytest.approx(anew, rel=1e-10)


@pytest.mark.parametrize(("new_rows", "steps"), [(1, 1), (64, 4), (1000, 30)])
def test_an_update_takes_at_most_a_tenth_of_a_fits_steps(new_rows, steps, monkeypatch):
    data, taken = history(walk(1200)), []
    model = fitted("lstm(window=4, hidden=2, patience=1)", bench.until(data, 200, 1))
    monkeypatch.setattr(model._optimizer, "step", lambda: taken.append(1))
    model.update(bench.until(data, 200 + new_rows, 1), TASK)
    assert len(taken) == steps


@pytest.mark.parametrize("call", ["linear", "var", "lightgbm", "mlp", "gru(window=10, steps=3)"])
def test_a_panel_may_hold_series_of_any_length_and_with_empty_columns(call):
    panel = [series(str(rows), walk(rows, rows), 50 - rows) for rows in (50, *range(2, 15))]
    columns = [walk(50), *(np.full(rows, np.nan) for rows in range(2, 15))]
    panel = [replace(one, covariates={"x": x}) for one, x in zip(panel, columns, strict=True)]
    model = member(call)(covariates="x")
    model.fit_panel(panel, bench.Task(horizon=2))
    for one in panel:
        assert model.predict(one, bench.Task(horizon=2)).point == pytest.approx(one.y[-1], rel=0.1)
