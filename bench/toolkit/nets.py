"""A learner that is a PyTorch module. The plugin supplies the module and imports PyTorch."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Details, Floats, Rows, Task
from bench.toolkit.examples import Examples
from bench.toolkit.learners import Updatable
from bench.toolkit.training import Net, pick_device

_MOST_VALIDATED = 2000
# Updates draw this many windows for each new row, about as many as a fit draws for each old one.
_DRAWS_PER_ROW = 4


@dataclass(kw_only=True)
class NetLearner(Net, Updatable):
    """Trains, updates and runs the module that `build` returns."""

    RECALL: ClassVar[int] = 500

    @property
    @abstractmethod
    def torch(self) -> Any:
        """The `torch` package."""

    @abstractmethod
    def build(self, channels: int, task: Task) -> Any:
        """Returns a new, untrained module."""

    def forward(self, module: Any, recent: Any) -> Any:
        """The module's outputs, (windows, outputs), from a tensor (windows, window, channels)."""
        return module(recent)

    def measure(self, outputs: Any, examples: Examples) -> dict[str, Any]:
        """The "loss" of each example, and any other measure to draw as a curve."""
        return {"loss": (outputs[:, 0] - self.tensor(examples.targets)).square()}

    def tensor(self, values: NDArray[Any]) -> Any:
        return self.torch.from_numpy(values.astype(np.float32)).to(self._device)

    def start_at_mean(self, *output_layers: Any) -> None:
        """Zeroes the layers, so training starts from the mean change, which is hard to beat."""
        for layer in output_layers:
            for weights in layer.parameters():
                self.torch.nn.init.zeros_(weights)

    def train(self, examples: Examples, task: Task) -> None:
        self._device = pick_device(self.torch, task.device)
        self.torch.manual_seed(task.seed)
        self.module = self.build(examples.channels, task).to(self._device)
        weights = list(self.module.parameters())
        fused = not any(weight.is_complex() for weight in weights)  # faster, but real only
        self._optimizer = self.torch.optim.Adam(weights, self.learning_rate, fused=fused)
        self._updates = 0
        validate = None
        if self.patience:
            examples, held_out = examples.split()
            validate = partial(self._weighted_means, held_out.thinned(_MOST_VALIDATED))
        self._details = self._descend(examples, validate, self.steps, task.seed)

    def revise(self, examples: Examples, new_rows: int, task: Task) -> None:
        # A fraction of a step becomes a smaller learning rate, so that the net learns as much from
        # each row however often it is updated.
        due = min(new_rows * _DRAWS_PER_ROW / self.batch_size, self.steps / 10)
        steps = math.ceil(due)
        self._optimizer.param_groups[0]["lr"] = self.learning_rate * due / steps
        self._updates += 1
        self.torch.manual_seed(task.seed + self._updates)
        self._descend(examples, None, steps, task.seed + self._updates)

    def step(self, recent: Floats) -> Floats:
        with self.torch.no_grad():
            outputs = self.forward(self.module, self.tensor(recent))
        return np.asarray(outputs.cpu(), dtype=np.float64)

    def details(self) -> Details:
        weights = sum(parameter.numel() for parameter in self.module.parameters())
        return replace(self._details, facts={"weights": weights, **self._details.facts})

    def _measures(self, examples: Examples) -> dict[str, Any]:
        return self.measure(self.forward(self.module, self.tensor(examples.inputs)), examples)

    def _weighted_means(self, examples: Examples) -> dict[str, Any]:
        shares = self.tensor(examples.weights / examples.weights.sum())
        return {name: values @ shares for name, values in self._measures(examples).items()}

    def _descend(self, examples: Examples, validate: Any, steps: int, seed: int) -> Details:
        def loss(batch: Rows) -> dict[str, Any]:
            return {name: values.mean() for name, values in self._measures(examples[batch]).items()}

        optimise = partial(self.optimise, self.module, self._optimizer, loss, validate, seed=seed)
        # Gradients that fade over a long window become denormal numbers, which are slow on a CPU.
        self.torch.set_flush_denormal(True)
        try:
            return optimise(examples=len(examples), weights=examples.weights, steps=steps)
        finally:
            self.torch.set_flush_denormal(False)
