"""Trains darts' temporal convolutional net."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from darts.models import TCNModel
from pytorch_lightning import Callback

import bench

if TYPE_CHECKING:
    from bench_darts import Tcn


class _KeepBest(bench.LightningStopping, Callback):
    monitor = "val_loss"


def train(
    net: "Tcn", encoded: bench.Floats, to_series: Callable[[bench.Floats], Any], seed: int
) -> Any:
    training, validation = net.split(len(encoded) - net.window)
    boundary = len(encoded) - validation
    model = TCNModel(
        input_chunk_length=net.window,
        # With more, the net is causal in a way that hides the newest rows from the first steps.
        output_chunk_length=1,
        num_filters=net.filters,
        dropout=net.dropout,
        batch_size=net.batch_size,
        n_epochs=net.steps,  # never reached: the trainer counts steps
        optimizer_kwargs={"lr": net.learning_rate},
        random_state=seed,
        pl_trainer_kwargs={
            "max_steps": net.steps,
            "val_check_interval": net.check_every,
            "check_val_every_n_epoch": None,
            "callbacks": [_KeepBest(net.patience)],
            "accelerator": "cpu",
            "devices": 1,
            "num_sanity_val_steps": 0,
            "enable_progress_bar": False,
            "enable_model_summary": False,
        },
    )
    return model.fit(
        to_series(encoded[boundary - training - net.window : boundary]),
        val_series=to_series(encoded[boundary - net.window :]) if validation else None,
    )
