"""How every net is trained. Modules and optimisers are PyTorch's, which is not imported here."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np

from bench.core.contract import Details, Floats, Rows
from bench.core.errors import InputError
from bench.registry.parameters import Count, Positive, Share

# A loss as a scalar tensor, or several scalars by name, one of them "loss".
Measured = Any
Window = Annotated[Count, "Rows that the net reads."]


@dataclass(kw_only=True)
class Net:
    """The parameters that nets share, and their training loop."""

    CHECK_EVERY: ClassVar[int] = 25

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

    @property
    def check_every(self) -> int:
        return min(self.CHECK_EVERY, self.steps)

    def optimise(
        self,
        module: Any,
        optimizer: Any,
        loss: Callable[[Rows], Measured],
        validate: Callable[[], Measured] | None,
        *,
        examples: int,
        seed: int,
        weights: Floats | None = None,
        steps: int | None = None,
    ) -> Details:
        """Trains `module`, leaves it in eval mode with its best weights, and returns the curves.

        `loss` gets a batch of numbers below `examples`, drawn in proportion to `weights`.
        `validate` runs without gradients. Either may return a dict, such as
        `{"loss": ..., "accuracy": ...}`, and each of its names becomes a curve.
        """
        steps = steps or self.steps
        draw = _sampler(examples, weights, self.batch_size, seed)
        stopping, curves = EarlyStopping(self.patience), _Curves()
        module.train()
        for step in range(1, steps + 1):
            measured = _by_name(loss(draw()))
            optimizer.zero_grad()
            measured["loss"].backward()
            optimizer.step()
            curves.add_batch(measured)
            if step % self.check_every == 0 or step == steps:
                held_out = _by_name(evaluated(module, validate)) if validate else {}
                curves.add_check(step, held_out)
                if held_out and stopping.should_stop(float(held_out["loss"]), module):
                    break
                module.train()
        stopping.restore_best(module)
        if not all(weights.isfinite().all() for weights in module.parameters()):
            raise FloatingPointError("training diverged; try a smaller learning_rate")
        module.eval()
        return curves.details()


def evaluated(module: Any, compute: Callable[[], Any]) -> Any:
    """What `compute` gives with `module` in eval mode and recording no gradients."""
    learned = [parameter for parameter in module.eval().parameters() if parameter.requires_grad]
    for parameter in learned:
        parameter.requires_grad_(False)
    try:
        return compute()
    finally:
        for parameter in learned:
            parameter.requires_grad_(True)


def pick_device(torch: Any, wanted: str) -> str:
    """The device that `task.device` stands for on this machine. Pass the `torch` module."""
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
    # Summed once: `random.choice` would do it again for every batch.
    bounds = weights.cumsum()
    return lambda: bounds.searchsorted(random.random(size) * bounds[-1], side="right")


def _by_name(measured: Measured) -> Mapping[str, Any]:
    return measured if isinstance(measured, Mapping) else {"loss": measured}


class _Curves:
    """Each measure at each check: its mean over the batches since the last, and held out."""

    def __init__(self) -> None:
        self._batches: list[dict[str, Any]] = []
        self._curves: dict[str, dict[str, list[float]]] = {}

    def add_batch(self, measured: Mapping[str, Any]) -> None:
        # Left as tensors, since reading one makes a GPU wait.
        self._batches.append({name: value.detach() for name, value in measured.items()})

    def add_check(self, step: int, held_out: Mapping[str, Any]) -> None:
        for name in self._batches[0]:
            mean = sum(batch[name] for batch in self._batches) / len(self._batches)
            point = {"step": step, "training": mean, "validation": held_out.get(name)}
            for column, value in point.items():
                if value is not None:
                    self._curves.setdefault(name, {}).setdefault(column, []).append(float(value))
        self._batches.clear()

    def details(self) -> Details:
        loss = self._curves["loss"]
        kept = (
            int(np.nan_to_num(loss["validation"], nan=np.inf).argmin())
            if "validation" in loss
            else -1
        )
        facts = {"steps taken": int(loss["step"][-1]), "step kept": int(loss["step"][kept])}
        return Details(facts=facts, curves=self._curves)


class EarlyStopping:
    """Keeps the weights that did best on the validation tail; libraries keep the last ones."""

    def __init__(self, patience: int | None) -> None:
        self._patience = patience
        self._best_loss = math.inf
        self._best_weights: Any = None
        self._checks_since_best = 0

    def should_stop(self, loss: float, net: Any) -> bool:
        """Records a validation loss of `net`, which has PyTorch's `state_dict` methods."""
        self._checks_since_best += 1
        if loss < self._best_loss:
            self._best_loss, self._checks_since_best = loss, 0
            self._best_weights = deepcopy(net.state_dict())
        return self._patience is not None and self._checks_since_best >= self._patience

    def restore_best(self, net: Any) -> None:
        if self._best_weights is not None:
            net.load_state_dict(self._best_weights)
