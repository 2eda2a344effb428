"""The neuralforecast networks that bench registers by name: lstm, rnn, gru and nhits."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import bench


@dataclass(kw_only=True)
class LibraryNet(bench.NetLearner):
    """A network whose PyTorch module comes from neuralforecast."""

    @property
    def torch(self) -> Any:
        import torch

        return torch

    def forward(self, module: Any, recent: Any) -> Any:
        from bench_neuralforecast.engine import forward

        return forward(module, recent)


@dataclass(kw_only=True)
class Recurrent(LibraryNet):
    library_class: ClassVar[str]

    hidden: Annotated[bench.Count, "Units in each layer."] = 32
    layers: Annotated[bench.Count, "Number of stacked recurrent layers."] = 1

    def build(self, channels: int, task: bench.Task) -> Any:
        from bench_neuralforecast.engine import build

        module = build(
            self.library_class,
            self,
            channels,
            task.seed,
            encoder_hidden_size=self.hidden,
            encoder_n_layers=self.layers,
            encoder_dropout=self.dropout if self.layers > 1 else 0.0,
            decoder_layers=1,
        )
        # The library drops units only between layers, so never with one layer.
        dropout = self.torch.nn.Dropout(self.dropout)
        module.mlp_decoder = self.torch.nn.Sequential(dropout, module.mlp_decoder)
        return module


class Lstm(Recurrent):
    """A long short-term memory network on a window of returns."""

    library_class = "LSTM"


class Rnn(Recurrent):
    """A plain recurrent (Elman) network on a window of returns."""

    library_class = "RNN"


@dataclass(kw_only=True)
class Gru(Recurrent):
    """A network of gated recurrent units on a window of returns."""

    library_class = "GRU"

    window: bench.Window = 30


@dataclass(kw_only=True)
class Nhits(LibraryNet):
    """N-HiTS: three stacks of dense layers that read a window of returns at different rates."""

    window: bench.Window = 12
    hidden: Annotated[bench.Count, "Units in each layer."] = 16

    def build(self, channels: int, task: bench.Task) -> Any:
        from bench_neuralforecast.engine import build

        units = 3 * [[self.hidden, self.hidden]]
        module = build(
            "NHITS", self, channels, task.seed, mlp_units=units, dropout_prob_theta=self.dropout
        )
        self.start_at_mean(*(block.layers[-1] for block in module.blocks))
        return module

    def forward(self, module: Any, recent: Any) -> Any:
        # The library adds the last value, a good start for a level but a bad one for a return.
        return super().forward(module, recent) - recent[:, -1, :1]
