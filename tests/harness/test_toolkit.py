import numpy as np
import pytest
from hypothesis import given, strategies as st

import bench
from faulty_plugin import Last
from support import history, walk


@pytest.mark.parametrize(
    ("kind", "y", "expected"),
    [
        ("price", walk(50), np.diff(np.log(walk(50)))),
        ("level", walk(50) - 100, np.diff(walk(50))),
        ("stationary", walk(50), walk(50)[1:]),
    ],
)
def test_learners_get_standardised_returns_differences_or_values(kind, y, expected):
    encoded = bench.Changes.fit(history(y, kind)).encode(y)[1:]
    assert np.allclose(encoded, (expected - expected.mean()) / expected.std())


@given(
    kind=st.sampled_from(["price", "level", "stationary"]),
    offset=st.sampled_from([0.0, -100.0]),
    later=st.lists(st.floats(0.001, 5000), min_size=1, max_size=8),
    sign=st.sampled_from([1, -1]),
)
def test_decoding_the_true_changes_gives_the_true_values(kind, offset, later, sign):
    training, later = walk(40) + offset, sign * np.array([1, *later])
    changes = bench.Changes.fit(history(training, kind))
    encoded = changes.encode(np.concatenate([training, later]))
    assert np.array_equal(encoded[:40], changes.encode(training))
    assert np.allclose(changes.decode(encoded[None, 41:], later[:1]), [later[1:]], atol=1e-6)


@given(st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=8))
def test_a_positive_price_gives_its_log_returns_however_far_it_is_from_training(later):
    returns = np.diff(np.log(walk(40)))
    encoded = bench.Changes.fit(history(walk(40))).encode(np.array(later))[1:]
    assert np.allclose(encoded * returns.std() + returns.mean(), np.diff(np.log(later)))


def test_a_change_through_zero_is_a_share_of_the_training_mean():
    changes = bench.Changes.fit(history([40.0, 60.0, 50.0]))
    encoded = changes.encode(np.array([20.0, -30.0, 0.0, 10.0, 20.0]))[1:]
    assert np.allclose(encoded * changes.deviation + changes.mean, [-1, 0.6, 0.2, np.log(2)])


def test_when_changes_vary_only_by_rounding_then_a_later_step_is_not_blown_up():
    line = np.arange(-5, 95) / 3
    assert not bench.Changes.fit(history(line)).encode(np.append(line, 50)).any()


def test_when_training_data_is_flat_then_any_output_means_no_change():
    changes = bench.Changes.fit(history(np.full(30, 7.3)))
    assert changes.decode(np.array([[3.0, -2.0]]), np.array([9.1])).tolist() == [[9.1, 9.1]]


def test_windows_end_just_before_each_end():
    assert bench.windows(np.arange(9.0), np.array([3, 9]), 3).tolist() == [[0, 1, 2], [6, 7, 8]]
    with pytest.raises(ValueError, match="does not fit"):
        bench.windows(np.arange(9.0), np.array([2]), 3)


def test_step_errors_by_hand():
    y = np.array([1.0, 2, 4, 7, 11])
    points = bench.roll(Last(), history(y), np.arange(2, 6), bench.Task(horizon=2)).point
    assert bench.step_errors(y, points, first_end=2, step=1).tolist() == [2, 3, 4]
    assert bench.step_errors(y, points, first_end=2, step=2).tolist() == [5, 7]


@pytest.mark.parametrize("ends", [[], [0], [6], [3, 2]])
def test_roll_refuses_ends_outside_the_history_or_out_of_order(ends):
    with pytest.raises(ValueError, match="ends must ascend"):
        bench.roll(Last(), history(walk(5)), ends, bench.Task())


def test_early_stopping_waits_and_then_restores_the_best_weights():
    class Net:
        weights = {"w": None}  # noqa: RUF012

        def state_dict(self):
            return self.weights

        def load_state_dict(self, weights):
            self.weights = weights

    net, stopping, stops = Net(), bench.EarlyStopping(patience=2), []
    for loss in (3, 4, 2, float("nan"), 2.5):
        net.weights["w"] = loss
        stops.append(stopping.should_stop(loss, net))
    stopping.restore_best(net)
    assert (stops, net.weights) == ([False, False, False, False, True], {"w": 2})
