"""Nets and their training loop. The plugin supplies the module, and only it imports PyTorch."""

import math
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Details, Floats, Rows, Task
from bench.core.errors import InputError
from bench.registry.parameters import Count, Positive, Share
from bench.toolkit.examples import Examples
from bench.toolkit.learners import Updatable

_CHECK_EVERY = 25
_MOST_VALIDATED = 2000
# Updates draw this many windows for each new row, about as many as a fit draws for each old one.
_DRAWS_PER_ROW = 4
Window = Annotated[Count, "Rows that the net reads."]


@dataclass(kw_only=True)
class Net:
    """The parameters that nets share, and their training loop."""

    window: Window = 60
    steps: Annotated[Count, "Most gradient steps in a fit."] = 300
    batch_size: Annotated[Count, "Windows in a gradient step."] = 64
    learning_rate: Annotated[Positive, "Adam's step size."] = 0.005
    dropout: Annotated[Share, "Share of units dropped in training."] = 0.0
    patience: Annotated[
        Count | None,
        "Validation checks, 25 steps apart, without a new best before training stops. "
        "None trains on all rows for all steps.",
    ] = 4

    def optimise(
        self,
        module: Any,
        optimizer: Any,
        loss: Callable[[Rows], Any],
        validate: Callable[[], Any] | None,
        *,
        examples: int,
        seed: int,
        weights: Floats | None = None,
        steps: int | None = None,
    ) -> Details:
        """Trains `module`, leaves it in eval mode with its best weights, and returns the curves.

        `loss` gets a batch of indices below `examples`, drawn in proportion to `weights`.
        `validate` runs without gradients. Each returns a scalar tensor or a dict of them, such as
        `{"loss": ..., "accuracy": ...}`. Every name in the dict becomes a curve.
        """
        steps = steps or self.steps
        draw = _sampler(examples, weights, self.batch_size, seed)
        stopping, kept = EarlyStopping(self.patience), 0
        batches: list[dict[str, Any]] = []  # the measures since the last check
        curves: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        module.train()
        for step in range(1, steps + 1):
            measured = _by_name(loss(draw()))
            optimizer.zero_grad()
            measured["loss"].backward()
            optimizer.step()
            # They stay tensors until the check, since reading one waits for the GPU.
            batches.append({name: value.detach() for name, value in measured.items()})
            if step % _CHECK_EVERY and step < steps:
                continue
            held_out = _by_name(_without_gradients(module, validate)) if validate else {}
            for name in measured:
                curves[name]["step"].append(float(step))
                curves[name]["training"].append(float(sum(b[name] for b in batches) / len(batches)))
                if name in held_out:
                    curves[name]["validation"].append(float(held_out[name]))
            if held_out and stopping.should_stop(float(held_out["loss"]), module):
                break
            kept = kept if stopping.checks_since_best else step
            batches.clear()
            module.train()
        stopping.restore_best(module)
        if not all(weights.isfinite().all() for weights in module.parameters()):
            raise FloatingPointError("training diverged; try a smaller learning_rate")
        module.eval()
        facts = {"steps taken": step, "step kept": kept or step}
        return Details(facts=facts, curves={name: dict(curve) for name, curve in curves.items()})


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


def _without_gradients(module: Any, compute: Callable[[], Any]) -> Any:
    """Calls `compute` with `module` in eval mode and recording no gradients."""
    learned = [parameter for parameter in module.eval().parameters() if parameter.requires_grad]
    module.requires_grad_(False)
    try:
        return compute()
    finally:
        for parameter in learned:
            parameter.requires_grad_(True)


def pick_device(torch: Any, wanted: str) -> str:
    """Resolves `task.device` to a device of this machine. Pass the `torch` module."""
    if wanted == "cpu":
        return wanted
    gpus = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = ["cuda", *gpus] if gpus else ["mps"] if torch.backends.mps.is_available() else []
    if wanted == "auto":
        return present[0] if present else "cpu"
    if wanted not in present:
        choices = ", ".join(["cpu", "auto", *present])
        raise InputError(f"PyTorch finds no device {wanted!r} here. Choose from: {choices}.")
    return wanted


def _sampler(examples: int, weights: Floats | None, size: int, seed: int) -> Callable[[], Rows]:
    random = np.random.default_rng(seed)
    if weights is None:
        return lambda: random.integers(examples, size=size)
    if len(weights) != examples or not weights.sum() > 0:
        raise ValueError(f"needs a weight for each of {examples} examples, not all of them zero")
    # The weights are summed once. `random.choice` would sum them again for every batch.
    bounds = weights.cumsum()
    return lambda: bounds.searchsorted(random.random(size) * bounds[-1], side="right")


def _by_name(measured: Any) -> Mapping[str, Any]:
    return measured if isinstance(measured, Mapping) else {"loss": measured}


class EarlyStopping:
    """Keeps the weights with the lowest validation loss. Libraries keep the last weights."""

    def __init__(self, patience: int | None) -> None:
        self._patience = patience
        self._best_loss = math.inf
        self._best_weights: Any = None
        self.checks_since_best = 0

    def should_stop(self, loss: float, net: Any) -> bool:
        """Records a validation loss of the module `net`, and says whether patience has run out."""
        self.checks_since_best += 1
        if loss < self._best_loss:
            self._best_loss, self.checks_since_best = loss, 0
            self._best_weights = deepcopy(net.state_dict())
        return self._patience is not None and self.checks_since_best >= self._patience

    def restore_best(self, net: Any) -> None:
        if self._best_weights is not None:
            net.load_state_dict(self._best_weights)
