"""The training loop of every net. It uses PyTorch's objects without importing PyTorch."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bench.core.contract import Details, Floats, Rows
from bench.core.errors import InputError
from bench.registry.parameters import Count, Positive, Share

_CHECK_EVERY = 25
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
