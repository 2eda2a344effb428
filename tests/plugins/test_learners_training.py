"""The nets' training loop and parameters."""

from types import SimpleNamespace

import numpy as np
import pytest

import bench
from support import fitted, history, walk

DATA = history(walk(200, autocorrelation=0.5))
SHARED = ["window=9", "steps=30", "batch_size=8", "learning_rate=0.02", "dropout=0.3"]
OWN = {
    "lstm": [*SHARED, "patience=None", "hidden=5", "layers=2"],
    "nhits": [*SHARED, "hidden=5"],
    "tcn": [*SHARED, "filters=3", "filters=1"],
    "bilstm": [*SHARED, "hidden=5", "layers=2"],
    "cnn_lstm": [*SHARED, "hidden=5", "filters=3"],
    "lstm_direction": [*SHARED, "hidden=5"],
    "mlp": ["window=9", "steps=30", "hidden=5", "layers=2", "penalties=(0.01,)"],
    "lightgbm": ["window=3", "trees=2", "leaves=2", "learning_rate=0.2"],
}


@pytest.mark.parametrize("name", OWN)
def test_every_parameter_changes_the_forecast(name):
    short = "trees=8" if name == "lightgbm" else "steps=8"

    def forecast(change):
        arguments = {one.partition("=")[0]: one for one in (short, change)}
        model = fitted(f"{name}({', '.join(arguments.values())})", DATA)
        return [*model.predict(DATA, bench.Task()).parts().values()]

    unchanged = forecast(short)
    assert [change for change in OWN[name] if forecast(change) == unchanged] == []


def descend(validation_losses, weights=None, **parameters):
    """Trains a weight that falls by 1 at each step. Gives it, the details and the batches."""
    import torch

    module, batches, losses = torch.nn.Linear(1, 1, bias=False), [], iter(validation_losses or ())
    torch.nn.init.zeros_(module.weight)

    def loss(batch):
        batches.append(batch)
        return module.weight.sum()

    details = bench.Net(**parameters).optimise(
        module,
        torch.optim.SGD(module.parameters(), lr=1),
        loss,
        validation_losses and (lambda: next(losses)),
        examples=4,
        seed=0,
        weights=weights,
    )
    return module.weight.item(), details, np.concatenate(batches)


def test_training_stops_early_and_keeps_the_best_weights():
    weight, details, _ = descend([2.0, 1.0, 3.0, 4.0], steps=1000, patience=2)
    assert weight == -50
    assert details.facts == {"steps taken": 100, "step kept": 50}
    assert details.curves["loss"] == {
        "step": [25, 50, 75, 100],
        "training": [-12, -37, -62, -87],
        "validation": [2, 1, 3, 4],
    }


def test_the_steps_after_the_last_regular_check_are_validated_too():
    assert descend([3.0, 2.0, 1.0], steps=60)[0] == -60


def test_examples_are_drawn_in_proportion_to_their_weights():
    batches = descend(None, weights=np.array([0, 1.0, 3.0, 0]), steps=100)[2]
    assert np.bincount(batches, minlength=4) / 6400 == pytest.approx([0, 0.25, 0.75, 0], abs=0.02)


def test_a_net_that_diverges_says_so():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        fitted("nhits(learning_rate=1e30, steps=30)", DATA)


@pytest.mark.parametrize(
    ("call", "curves"),
    [
        ("gru(steps=60)", ["loss"]),
        ("lstm_direction(steps=60)", ["loss", "accuracy"]),
        ("mlp", ["loss"]),
        ("lightgbm", ["loss"]),
    ],
)
def test_details_hold_the_curves(call, curves):
    given = fitted(call, DATA).details().curves
    assert list(given) == curves
    for curve in given.values():
        assert len({len(column) for column in curve.values()}) == 1
        assert 0.3 < min(curve["validation"]) < 1.5


@pytest.mark.parametrize(
    ("gpus", "mps", "wanted", "picked"),
    [
        (0, False, "auto", "cpu"),
        (0, True, "auto", "mps"),
        (2, False, "auto", "cuda"),
        (2, False, "cuda:1", "cuda:1"),
        (2, False, "cpu", "cpu"),
    ],
)
def test_the_device_is_picked_from_those_present(gpus, mps, wanted, picked):
    torch = SimpleNamespace(
        cuda=SimpleNamespace(device_count=lambda: gpus),
        backends=SimpleNamespace(mps=SimpleNamespace(is_available=lambda: mps)),
    )
    assert bench.pick_device(torch, wanted) == picked


def test_a_net_asked_for_a_device_that_is_not_there_says_so():
    with pytest.raises(bench.InputError, match="no device 'cuda:99' here"):
        fitted("lstm", DATA, device="cuda:99")
