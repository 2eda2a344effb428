"""A convolutional network over windows of every market column that the data has."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

import bench
from bench_cnn.channels import Channels, Scaling, market_columns


@dataclass(kw_only=True)
class Cnn(bench.NetLearner):
    """A 1-D convolutional network on all OHLCV columns, for a value and the chance of a rise."""

    covariates: tuple[str, ...] = field(default=(), init=False)  # it finds its own columns
    window: bench.Window = 32
    filters: Annotated[bench.Count, "Channels in each layer."] = 16
    layers: Annotated[bench.Count, "Number of convolutional layers."] = 3
    kernel: Annotated[bench.Count, "Width of each convolution."] = 3
    first_stride: Annotated[bench.Count, "Stride of the first convolution."] = 1
    stride: Annotated[bench.Count, "Stride of each later convolution."] = 2
    batch_norm: Annotated[bool, "Whether batch normalisation follows each convolution."] = False
    weight_decay: Annotated[float, Ge(0), "AdamW's weight decay."] = 1.0
    scaling: Annotated[
        Scaling, "'ratios' for standardised log ratios, or 'minmax' for values scaled from 0 to 1."
    ] = "ratios"
    direction_only: Annotated[bool, "Whether to predict only the chance of a rise."] = False

    def __post_init__(self) -> None:
        if self.window < 2:
            raise bench.InputError("cnn needs a window of 2 or more rows, to scale each window.")
        if self.batch_norm and self.batch_size < 2:
            raise bench.InputError("cnn: batch_norm needs a batch_size of 2 or more.")

    @property
    def torch(self) -> Any:
        import torch

        return torch

    def lead(self, task: bench.Task) -> int:
        return task.horizon

    def scalings(self, histories: Sequence[bench.History]) -> list[Channels]:
        columns = market_columns(histories)
        self.channel_names = ["target", *columns]
        return [Channels.fit(history, columns, self.scaling) for history in histories]

    def build(self, channels: int, task: bench.Task) -> Any:
        from bench_cnn.network import Network

        network = Network(self, len(self.channel_names), task.horizon)
        self.start_at_mean(network.head)
        return network

    def optimise(self, module: Any, optimizer: Any, *args: Any, **options: Any) -> bench.Details:
        # This makes the shared Adam an AdamW.
        optimizer.param_groups[0].update(
            weight_decay=self.weight_decay, decoupled_weight_decay=True
        )
        return super().optimise(module, optimizer, *args, **options)

    def measure(self, outputs: Any, examples: bench.Examples) -> dict[str, Any]:
        from bench_cnn.network import measures

        labels = examples.table[examples.rows[:, None] + np.arange(examples.lead), 0]
        changes = None if self.direction_only else self.tensor(labels)
        return measures(outputs, changes, self.tensor(examples.rises))

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        changes, p_up = [], []
        for recent in self.windows(history, ends):
            with self.torch.inference_mode():
                outputs = self.module(self.tensor(recent))
            changes.append((outputs.changes * outputs.volatility).cpu().numpy())
            p_up.append(outputs.logits.cpu().double().sigmoid().numpy())
        if self.direction_only:
            return bench.Forecast(p_up=np.concatenate(p_up))
        point = self.decode(history, ends, np.concatenate(changes))
        return bench.Forecast(point=point, p_up=np.concatenate(p_up))

    def details(self) -> bench.Details:
        details = super().details()
        return replace(details, facts={"channels": ", ".join(self.channel_names), **details.facts})


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    return [
        bench.ModelSpec(
            "cnn",
            Cnn,
            source="PyTorch; Gupta, arXiv:2512.21804",
            requires=("torch",),
            min_history=32,
            random=True,
            cost=0.5,
            cached=True,
            pooled=True,
            takes_weights=True,
        )
    ]
