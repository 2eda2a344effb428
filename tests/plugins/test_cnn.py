from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

import bench
from bench.data.adjustment import rebased
from bench_cnn.scaling import min_max, standardised
from support import block, dataset, days, fitted, history, member, ohlcv, rel_rmse, walk

STUDY = (
    "cnn(window=128, scaling='minmax', layers=5, kernel=9, first_stride=2, batch_norm=True, "
    "weight_decay=0, direction_only=True, patience=None, steps={steps})"
)
ENDS = np.arange(1200, 1499)


def rises(y):
    return np.append(np.diff(y) > 0, False)


def accuracy(forecast, y, ends, step=1):
    return np.mean((forecast.p_up[:, step - 1] > 0.5) == (y[ends + step - 1] > y[ends - 1]))


def ten_channels(y):
    raw = ohlcv(y) | {"close": y}
    return raw | {f"adj_{name}": values for name, values in ohlcv(y).items()}


def with_hint(rows, seed, name="test"):
    """A walk whose high is a little higher, amid noise, on the day before a rise."""
    y = walk(rows, seed)
    columns = ohlcv(y, seed)
    columns["high"] = y * np.exp(0.02 + np.random.default_rng([seed, 1]).normal(0, 0.004, rows))
    columns["high"] *= np.where(rises(y), 1.008, 1)
    return replace(history(y, **columns), name=name)


def pooled(call, histories, **task):
    model = member(call)()
    model.fit_panel(histories, bench.Task(**task))
    return model


def same(first, second):
    return all(np.array_equal(part, second.parts()[name]) for name, part in first.parts().items())


def test_it_finds_the_autocorrelation_and_nothing_in_noise():
    def score(call, name):
        y, ends = dataset(name).series[0].y, np.arange(4000, 5000)
        return rel_rmse(block(call, history(y), ends), y, ends)

    assert score("cnn", "ar1") < 0.98 < score("cnn(steps=1, learning_rate=1e-9)", "ar1")
    assert score("cnn", "random_walk") > 0.99


def test_at_a_long_horizon_step_one_still_uses_the_newest_row():
    y, ends = walk(1500, autocorrelation=0.7), np.arange(1200, 1490)
    forecast = block("cnn", history(y), ends, horizon=10)
    assert rel_rmse(forecast, y, ends, step=1) < 0.8  # the best possible is 0.71
    assert rel_rmse(forecast, y, ends, step=2) < 0.9  # and 0.76


@pytest.mark.parametrize("column", list(ten_channels(walk(2))))
def test_it_learns_from_each_market_column(column):
    y = walk(1500)
    columns = ten_channels(y)
    hint = np.where(rises(y), 1.1, 1 / 1.1)
    columns[column] = columns[column] * hint
    if column.endswith(("close", "volume")):
        columns[column] = 100 * hint.cumprod()
    forecast = block("cnn(steps=75)", history(y, **columns), ENDS)
    assert rel_rmse(forecast, y, ENDS) < 0.8
    assert accuracy(forecast, y, ENDS) > 0.9


def test_it_predicts_the_direction_several_days_ahead():
    y, ends = walk(1500), ENDS[:-5]
    higher_in_five = np.append(y[5:] > y[:-5], [False] * 5)
    data = history(y, high=y * np.where(higher_in_five, 1.03, 1.01))
    forecast = block("cnn(direction_only=True)", data, ends, horizon=5)
    assert forecast.point is None
    assert accuracy(forecast, y, ends, step=5) > 0.9 > accuracy(forecast, y, ends, step=1)


def test_it_gains_nothing_from_a_covariate_equal_to_the_same_days_target():
    y = walk(1500)
    forecast = block("cnn", history(y, close=y * 2, high=y + 1), ENDS)
    assert rel_rmse(forecast, y, ENDS) > 0.98
    assert 0.4 < forecast.p_up.mean() < 0.6


def test_one_negative_price_does_not_make_it_explode():
    y = np.where(np.arange(400) == 385, -37.0, walk(400, autocorrelation=0.3))
    ends = np.arange(387, 400)
    point = block("cnn(steps=30)", history(y), [370, *ends], horizon=3).point[1:]
    assert np.abs(point / y[ends - 1, None] - 1).max() < 0.3


def test_pooling_helps_on_many_short_series():
    series = [with_hint(160, seed, name=str(seed)) for seed in range(30)]
    known, ends, task = [bench.until(s, 70, 1) for s in series], np.arange(70, 160), bench.Task()

    def score(model, data):
        return accuracy(bench.roll(model, data, ends, task), data.y, ends)

    together = pooled("cnn", known)
    alone = np.mean([score(fitted("cnn", known[n]), series[n]) for n in range(6)])
    assert np.mean([score(together, data) for data in series[:6]]) > max(alone + 0.1, 0.75)


def test_a_pool_takes_series_with_other_columns_and_a_new_listing():
    full, task = with_hint(900, 1, "full"), bench.Task()
    bare = replace(history(walk(900, 2) * 1e4), name="bare")
    new = with_hint(60, 3, "new")
    model = pooled(
        "cnn", [bench.until(bare, 700, 1), bench.until(full, 700, 1), bench.until(new, 1, 1)]
    )
    ends = np.arange(700, 900)
    assert accuracy(bench.roll(model, full, ends, task), full.y, ends) > 0.72
    assert 0.97 < rel_rmse(bench.roll(model, bare, ends, task), bare.y, ends) < 1.1
    young = bench.roll(model, new, np.arange(1, 60), task)
    assert np.abs(young.point[:, 0] / new.y[:59] - 1).max() < 0.05
    assert np.allclose(young.p_up[9], model.predict(bench.until(new, 10, 1), task).p_up, atol=1e-6)


def seen_by(call, histories, monkeypatch, **task):
    """The examples that a fit trains on, and those that it validates on."""
    seen = {True: [], False: []}
    model = member(call)()
    measure = model.measure

    def spy(outputs, examples):
        seen[model.module.training].append(examples)
        return measure(outputs, examples)

    monkeypatch.setattr(model, "measure", spy)
    model.fit_panel(histories, bench.Task(**task))
    return seen[True], seen[False]


def label_dates(batches):
    """(examples, horizon)"""
    return np.concatenate([b.dates[b.rows[:, None] + np.arange(b.lead)] for b in batches])


def test_labels_stay_in_their_series_and_training_ends_before_validation(monkeypatch):
    histories = [with_hint(rows, rows, str(rows)) for rows in (150, 90, 200)]
    training, validation = seen_by("cnn(steps=25)", histories, monkeypatch, horizon=7)
    training, validation = label_dates(training), label_dates(validation)
    assert (np.diff(np.concatenate([training, validation])) > np.timedelta64(0)).all()
    assert training.max() < validation.min()
    assert validation.max() == histories[2].dates[-1]


def test_a_weight_of_zero_removes_the_example_whose_label_ends_on_that_row(monkeypatch):
    weights = np.random.default_rng(0).integers(2, size=150).astype(float)
    data = replace(history(walk(150)), weights=weights)
    training, validation = seen_by("cnn(steps=25)", [data], monkeypatch, horizon=4)
    assert set(label_dates(training + validation)[:, -1]) <= set(data.dates.values[weights > 0])
    training, _ = seen_by("cnn(steps=25, patience=None)", [data], monkeypatch, horizon=4)
    first = 32 + 4  # the first row has no change
    assert set(label_dates(training)[:, -1]) == set(data.dates.values[first:][weights[first:] > 0])


def test_weights_tilt_the_chance_of_a_rise():
    y = walk(600)
    data = replace(history(y), weights=np.where(np.diff(y, prepend=0) > 0, 4.0, 1.0))
    forecast = bench.roll(fitted("cnn", data), data, np.arange(100, 600), bench.Task())
    assert forecast.p_up.mean() == pytest.approx(0.8, abs=0.07)


def test_it_declines_when_no_example_has_weight():
    with pytest.raises(bench.Decline, match="positive weight"):
        fitted("cnn", replace(history(walk(200)), weights=np.zeros(200)))


@pytest.mark.parametrize("scaling", ["ratios", "minmax"])
def test_changing_a_windows_targets_leaves_its_scaled_inputs_the_same(scaling, monkeypatch):
    def first_window(y):
        call = f"cnn(steps=25, patience=None, scaling='{scaling}')"
        batches, _ = seen_by(call, [history(y, **ten_channels(y))], monkeypatch, horizon=3)
        window = next(b[b.rows == 33].inputs[:1] for b in batches if 33 in b.rows)
        inputs = []
        model = fitted(f"cnn(steps=1, scaling='{scaling}')", history(y, **ten_channels(y)))
        model.module.body.register_forward_pre_hook(lambda _, given: inputs.append(given[0]))
        model.module(model.tensor(window))
        return inputs[0]

    y = walk(100)
    window = first_window(y)
    assert window.shape == (1, 10, 32)
    assert torch.allclose(
        window, first_window(y * np.where(days(100) < days(100)[33], 1, 1000)), atol=1e-4
    )


@pytest.mark.parametrize("scaling", ["ratios", "minmax"])
def test_a_later_split_or_dividend_changes_no_earlier_forecast(scaling):
    def forecast(split, dividend):
        y, later = walk(300), np.arange(300) >= 280
        prices = {**ohlcv(y), "close": y}
        volume = prices.pop("volume")
        frame = pd.DataFrame({"ds": days(300)})
        for name, values in prices.items():
            frame[name] = values / np.where(later, split * dividend, 1)
            frame[f"adj_{name}"] = values / (split * dividend)
        frame["volume"], frame["adj_volume"] = volume * np.where(later, split, 1), volume * split
        y, columns, _ = rebased(dataset(frame).series[0], "adj_close")
        ends = np.arange(250, 290)
        result = block(f"cnn(steps=40, scaling='{scaling}')", history(y, **columns), ends)
        return np.column_stack([result.point / y[ends - 1, None], result.p_up])

    plain, split = forecast(1, 1), forecast(7, 1.02)
    assert np.allclose(plain[:31], split[:31], atol=1e-6, rtol=0)
    assert not np.allclose(plain[31:], split[31:], atol=1e-6, rtol=0)  # it sees the split itself


def test_a_crash_keeps_its_size_in_a_long_window():
    window = np.append(np.random.default_rng(0).normal(size=127), -25)
    scaled = standardised(torch.from_numpy(window)[None, None])[0, 0]
    assert np.allclose(scaled, window / window.std())


def test_a_halt_in_training_spoils_the_net_unless_its_labels_are_limited(monkeypatch):
    y = walk(1500, autocorrelation=0.5)
    for start in (200, 500, 700):
        y[start : start + 40] = y[start]

    def score():
        return rel_rmse(block("cnn", history(y), ENDS), y, ENDS)

    limited = score()
    monkeypatch.setattr("bench_cnn.network._LARGEST_LABEL", np.inf)
    assert limited < 0.92 < 0.96 < score()


def test_scaling_worked_by_hand():
    windows = torch.tensor([[[1.0, 3.0, 0.0, 4.0], [2.0, 2.0, 2.0, 2.0], [0.0] * 4]])
    assert min_max(windows).tolist() == [[[0, pytest.approx(2 / 3), 0.5, 1], [0.5] * 4, [0.5] * 4]]
    scores = np.array([-1, 1, -2, 2]) / np.sqrt(2.5)
    assert np.allclose(standardised(windows), [[scores + 1, [1] * 4, [0] * 4]])


@given(arrays(np.float32, (3, 2, 8), elements=st.floats(-(2.0**30), 2.0**30, width=32)))
def test_a_scaled_window_is_bounded_and_independent_of_the_others(values):
    windows = torch.from_numpy(values)
    for scale, lowest, highest in (min_max, 0, 1), (standardised, -4, 4):
        scaled = scale(windows)
        assert lowest <= scaled.min() <= scaled.max() <= highest
        assert torch.equal(scaled[:1], scale(windows[:1]))


def test_the_studys_net_scores_on_a_random_walk_only_when_windows_are_shuffled():
    y, horizon = walk(1200), 30
    data, task = history(y, **ohlcv(y)), bench.Task(horizon=horizon)
    ends = np.arange(129, len(y) - horizon + 1)

    def score(tested):
        weights = np.ones(len(y))
        weights[tested + horizon - 1] = 0
        model = fitted(STUDY.format(steps=250), replace(data, weights=weights), horizon=horizon)
        return accuracy(bench.roll(model, data, tested, task), y, tested, horizon)

    assert score(np.sort(np.random.default_rng(0).permutation(ends)[:300])) > 0.8
    assert score(ends[-300:]) < 0.7


def test_updates_learn_a_pattern_that_starts_after_the_fit():
    y, ends = walk(1500), np.arange(300, 1499)
    noise = np.random.default_rng(1).random(1500) < 0.5
    hint = np.where(np.arange(1500) < 300, noise, rises(y))
    data = history(y, high=y * np.where(hint, 1.03, 1.01))
    call = "cnn(batch_size=16)"  # so that an update takes more steps
    frozen, updated = (block(call, data, ends, update=update)[-300:] for update in (None, 100))
    assert accuracy(frozen, y, ends[-300:]) < 0.7 < 0.9 < accuracy(updated, y, ends[-300:])


def test_details_hold_the_channels_and_both_curves():
    details = fitted("cnn(steps=60)", with_hint(1500, 0)).details()
    assert details.facts["channels"] == "target, open, high, low, volume"
    loss, right = details.curves["loss"], details.curves["accuracy"]
    assert loss["step"] == right["step"] == [25, 50, 60]
    assert loss["validation"][-1] < loss["training"][0]
    assert right["validation"][-1] > 0.7


def test_training_stops_early_and_keeps_the_best_weights():
    data = history(walk(200))
    stopped = fitted("cnn(steps=1000, patience=2)", data)
    facts = stopped.details().facts
    assert facts["steps taken"] == facts["step kept"] + 50 < 1000
    best = fitted(f"cnn(steps={facts['step kept']})", data)
    assert same(stopped.predict(data, bench.Task()), best.predict(data, bench.Task()))


@pytest.mark.parametrize(
    "change",
    [
        *("weight_decay=0", "first_stride=2"),
        *("window=9", "batch_size=8", "learning_rate=0.02", "dropout=0.3", "patience=None"),
        *("filters=3", "layers=1", "kernel=1", "stride=3", "batch_norm=True", "scaling='minmax'"),
    ],
)
def test_every_parameter_changes_the_forecast(change):
    def forecast(arguments):
        return block(f"cnn(steps=4, {arguments})", history(walk(200)), [200]).point

    assert forecast(change) != forecast("")


@pytest.mark.parametrize("arguments", ["window=1", "batch_norm=True, batch_size=1"])
def test_parameters_that_cannot_work_are_refused(arguments):
    with pytest.raises(bench.InputError, match="2 or more"):
        member(f"cnn({arguments})")()


def test_a_missing_device_is_named():
    with pytest.raises(bench.InputError, match="no device 'cuda:99'"):
        fitted("cnn", history(walk(200)), device="cuda:99")
