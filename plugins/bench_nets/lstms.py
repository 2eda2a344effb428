"""Kinds of LSTM that the forecasting libraries lack."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

import bench


@dataclass(kw_only=True)
class _Lstm(bench.NetLearner):
    window: bench.Window = 20
    hidden: Annotated[bench.Count, "Units in each LSTM layer and direction."] = 32

    @property
    def torch(self) -> Any:
        import torch

        return torch

    @abstractmethod
    def assemble(self, channels: int, task: bench.Task) -> Any:
        """Builds the module, whose last layer must be named `head`."""

    def build(self, channels: int, task: bench.Task) -> Any:
        module = self.assemble(channels, task)
        self.start_at_mean(module.head)
        return module


@dataclass(kw_only=True)
class BiLstm(_Lstm):
    """Stacked bidirectional LSTM layers on a window of returns."""

    hidden: Annotated[bench.Count, "Units in each layer and direction."] = 16
    layers: Annotated[bench.Count, "Number of stacked layers."] = 3

    def assemble(self, channels: int, task: bench.Task) -> Any:
        from bench_nets.modules import Bidirectional

        return Bidirectional(channels, self.hidden, self.layers, self.dropout)


@dataclass(kw_only=True)
class CnnLstm(_Lstm):
    """A convolution and pooling over a window of returns, read by an LSTM."""

    window: bench.Window = 30
    filters: Annotated[bench.Count, "Channels of the convolution."] = 16

    def assemble(self, channels: int, task: bench.Task) -> Any:
        from bench_nets.modules import Convolved

        return Convolved(channels, self.filters, self.hidden, self.dropout)


@dataclass(kw_only=True)
class LstmDirection(_Lstm):
    """An LSTM classifier for the chance of a rise, with its outputs averaged over the window."""

    window: bench.Window = 10

    def lead(self, task: bench.Task) -> int:
        return task.horizon

    def assemble(self, channels: int, task: bench.Task) -> Any:
        from bench_nets.modules import Averaged

        return Averaged(channels, self.hidden, task.horizon, self.dropout)

    def measure(self, outputs: Any, examples: bench.Examples) -> dict[str, Any]:
        rose = self.tensor(examples.rises)
        entropy = self.torch.nn.functional.binary_cross_entropy_with_logits
        return {
            "loss": entropy(outputs, rose, reduction="none").mean(dim=1),
            "accuracy": ((outputs > 0) == rose).float().mean(dim=1),
        }

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        from scipy.special import expit

        logits = np.concatenate([self.step(recent) for recent in self.windows(history, ends)])
        return bench.Forecast(p_up=expit(logits[:, : task.horizon]))
