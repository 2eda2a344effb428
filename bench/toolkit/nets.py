"""A learner that is a PyTorch module. The plugin brings the module, and PyTorch itself."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Details, Floats, Rows, Task
from bench.toolkit.examples import Examples
from bench.toolkit.learners import Updatable
from bench.toolkit.training import Measured, Net, pick_device

_MOST_VALIDATED = 2000
# Updates draw this many windows for each new row, about as many as a fit draws for each old one.
_DRAWS_PER_ROW = 4


@dataclass(kw_only=True)
class NetLearner(Net, Updatable):
    """Trains, updates and runs the module that `build` gives."""

    RECALL: ClassVar[int] = 500

    @property
    @abstractmethod
    def torch(self) -> Any:
        """The `torch` package."""

    @abstractmethod
    def build(self, channels: int, task: Task) -> Any:
        """A new module."""

    def forward(self, module: Any, recent: Any) -> Any:
        """The module's outputs, (windows, outputs), from a tensor (windows, window, channels)."""
        return module(recent)

    def measure(self, outputs: Any, examples: Examples) -> dict[str, Any]:
        """The "loss" of each example, and whatever else should have a curve."""
        return {"loss": (outputs[:, 0] - self.tensor(examples.targets)).square()}

    def tensor(self, values: NDArray[Any]) -> Any:
        return self.torch.from_numpy(values.astype(np.float32)).to(self._device)

    def start_at_mean(self, *output_layers: Any) -> None:
        """Zeroes them, so that training starts from the mean change, which is hard to beat."""
        for layer in output_layers:
            for weights in layer.parameters():
                self.torch.nn.init.zeros_(weights)

    def train(self, examples: Examples, task: Task) -> None:
        self._device = pick_device(self.torch, task.device)
        self.torch.manual_seed(task.seed)
        self.module = self.build(examples.channels, task).to(self._device)
        weights = list(self.module.parameters())
        fused = not any(weight.is_complex() for weight in weights)  # faster, but for real numbers
        self._optimizer = self.torch.optim.Adam(weights, self.learning_rate, fused=fused)
        self._updates = 0
        training, held_out = examples.split() if self.patience else (examples, None)
        self._details = self._descend(training, held_out, self.steps, task.seed)

    def revise(self, examples: Examples, new_rows: int, task: Task) -> None:
        # Part of a step is a smaller step, so the net moves as far however often it is updated.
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
        return Details(
            facts={"weights": weights, **self._details.facts}, curves=self._details.curves
        )

    def _descend(
        self, training: Examples, held_out: Examples | None, steps: int, seed: int
    ) -> Details:
        def measures(examples: Examples) -> dict[str, Any]:
            return self.measure(self.forward(self.module, self.tensor(examples.inputs)), examples)

        def loss(batch: Rows) -> Measured:
            return {name: values.mean() for name, values in measures(training[batch]).items()}

        checked = None if held_out is None else held_out.thinned(_MOST_VALIDATED)

        def validate() -> Measured:
            assert checked is not None
            shares = self.tensor(checked.weights / checked.weights.sum())
            return {name: values @ shares for name, values in measures(checked).items()}

        with self._without_denormals():
            return self.optimise(
                self.module,
                self._optimizer,
                loss,
                None if checked is None else validate,
                examples=len(training),
                seed=seed,
                weights=training.weights,
                steps=steps,
            )

    @contextmanager
    def _without_denormals(self) -> Iterator[None]:
        """Gradients that fade through a long window reach numbers on which processors crawl."""
        self.torch.set_flush_denormal(True)
        try:
            yield
        finally:
            self.torch.set_flush_denormal(False)
