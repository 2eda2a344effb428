"""The calls into neuralforecast. Its `Auto*` models are never used, as they would start Ray."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from neuralforecast import NeuralForecast, models
from neuralforecast.losses.pytorch import MSE
from pytorch_lightning import Callback

import bench

if TYPE_CHECKING:
    from bench_neuralforecast import Recurrent

_INFERENCE_BATCH = 1024


class _KeepBest(bench.LightningStopping, Callback):
    monitor = "ptl/val_loss"


def train(net: "Recurrent", encoded: bench.Floats, seed: int) -> Any:
    """A new model each time, since a second `fit` of the library's would start warm."""
    training, validation = net.split(len(encoded) - net.window)
    rows = encoded[-(net.window + training + validation) :]
    model = getattr(models, net.library_class)(
        h=1,
        input_size=net.window,
        encoder_hidden_size=net.hidden,
        encoder_n_layers=net.layers,
        encoder_dropout=net.dropout,
        decoder_layers=1,
        loss=MSE(),
        scaler_type="identity",  # the rows are standardised already, from training data alone
        max_steps=net.steps,
        learning_rate=net.learning_rate,
        windows_batch_size=net.batch_size,
        val_check_steps=net.check_every,
        random_seed=seed,
        callbacks=[_KeepBest(net.patience)],
        accelerator="cpu",
        devices=1,
        num_sanity_val_steps=0,
        logger=False,  # or it writes lightning_logs/ into the user's folder
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    # The library drops units only between layers, so never with one layer.
    model.mlp_decoder = torch.nn.Sequential(torch.nn.Dropout(net.dropout), model.mlp_decoder)
    forecaster = NeuralForecast([model], freq=1)
    # Positions for dates: on real ones the library loses windows around holidays.
    frame = pd.DataFrame({"unique_id": 0, "ds": np.arange(len(rows)), "y": rows})
    forecaster.fit(frame, val_size=validation)
    return forecaster


def extend(forecaster: Any, recent: bench.Floats, horizon: int) -> bench.Floats:
    """Calls the trained module itself, as the library's `predict` sets up a trainer each time."""
    module = forecaster.models[0].eval()
    no_covariates = dict.fromkeys(("futr_exog", "hist_exog", "stat_exog"))
    window = recent.shape[1]
    rows = torch.tensor(np.pad(recent, ((0, 0), (0, horizon)))[:, :, None], dtype=torch.float32)
    with torch.no_grad():
        for batch in rows.split(_INFERENCE_BATCH):
            for step in range(horizon):
                inputs = {"insample_y": batch[:, step : step + window], **no_covariates}
                batch[:, window + step] = module(inputs)[:, 0]
    return rows[:, window:, 0].double().numpy()
