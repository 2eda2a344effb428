"""Builds and calls neuralforecast's modules. bench's own loop trains them, which is faster."""

from typing import Any

import torch
from neuralforecast import models
from neuralforecast.losses.pytorch import MSE

import bench


def build(name: str, net: bench.Net, channels: int, seed: int, **arguments: Any) -> Any:
    """Always with h=1. With more, recurrent networks forecast step 1 without the last h-1 rows."""
    library_class = getattr(models, name)
    if channels > 1:
        if not library_class.EXOGENOUS_HIST:
            raise bench.Decline(f"neuralforecast's {name} reads no past covariates")
        arguments["hist_exog_list"] = [f"covariate {number}" for number in range(1, channels)]
    if library_class.MULTIVARIATE:
        arguments["n_series"] = 1
    return library_class(
        h=1, input_size=net.window, loss=MSE(), valid_loss=MSE(), random_seed=seed, **arguments
    )


def forward(module: Any, recent: torch.Tensor) -> Any:
    target, covariates = recent[:, :, :1], recent[:, :, 1:]
    if module.MULTIVARIATE:
        covariates = covariates.transpose(1, 2)[..., None]  # (windows, covariates, window, series)
    batch = {
        "insample_y": target,
        "insample_mask": torch.ones_like(target),
        "hist_exog": covariates if module.hist_exog_size else None,
        "futr_exog": None,
        "stat_exog": None,
    }
    return module(batch).reshape(len(recent), 1)
