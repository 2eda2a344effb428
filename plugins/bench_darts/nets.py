"""darts' PyTorch modules, trained by bench's own loop, which is faster than darts' trainer."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

import bench


@dataclass(kw_only=True)
class LibraryNet(bench.NetLearner):
    """A network whose PyTorch module comes from darts."""

    @property
    def torch(self) -> Any:
        import torch

        return torch

    def module_of(self, library_class: Any, channels: int, **arguments: Any) -> Any:
        from darts.utils.data.torch_datasets.utils import TorchTrainingSample

        model = library_class(
            input_chunk_length=self.window,
            # With more steps, a TCN would forecast the first ones without the newest rows.
            output_chunk_length=1,
            # Without it some classes take a likelihood, and forecast one random sample.
            loss_fn=self.torch.nn.MSELoss(),
            **arguments,
        )
        if channels > 1 and not model.supports_past_covariates:
            raise bench.Decline(f"darts' {library_class.__name__} reads no past covariates")
        window = np.zeros((self.window, channels), np.float32)
        model.train_sample = TorchTrainingSample(
            past_target=window[:, :1],
            past_covariates=window[:, 1:] if channels > 1 else None,
            future_target=window[:1, :1],
        )
        return model._init_model()  # the public API builds a module only by training it

    def forward(self, module: Any, recent: Any) -> Any:
        from darts.utils.data.torch_datasets.utils import PLModuleInput

        covariates = recent[:, :, 1:] if recent.shape[2] > 1 else None
        return module(PLModuleInput(recent[:, :, :1], covariates)).prediction[:, -1, 0]


@dataclass(kw_only=True)
class Tcn(LibraryNet):
    """A temporal convolutional network on a window of returns."""

    window: Annotated[bench.Window, Ge(4)] = 30
    filters: Annotated[bench.Count, "Channels in each layer."] = 8

    def build(self, channels: int, task: bench.Task) -> Any:
        from darts.models import TCNModel

        module = self.module_of(TCNModel, channels, num_filters=self.filters, dropout=self.dropout)
        last = module.res_blocks[-1]
        # conv3 is the block's skip connection, which exists if the input has more than one channel.
        self.start_at_mean(last.conv2, getattr(last, "conv3", last.conv2))
        return module


@dataclass(kw_only=True)
class NamedNet(bench.NamedNet, LibraryNet):
    def build(self, channels: int, task: bench.Task) -> Any:
        needs: dict[str, dict[str, Any]] = {
            "TFTModel": {"add_relative_index": True},  # in place of future covariates
            "RNNModel": {"training_length": self.window},
        }
        needed = needs.get(self.library_class.__name__, {})
        return self.module_of(self.library_class, channels, **needed | self.arguments)
