"""How every net is trained, whichever library runs the loop."""

import math
from copy import deepcopy
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from bench.models.parameters import Count, Positive, Share


@dataclass(kw_only=True)
class Net:
    """The parameters that nets share, and their split into training and validation rows."""

    CHECK_EVERY: ClassVar[int] = 25

    window: Annotated[Count, "Rows that the net reads."] = 60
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

    def split(self, examples: int) -> tuple[int, int]:
        """How many of the newest examples to train on, and how many after those to validate on."""
        validation = 0 if self.patience is None else min(max(examples // 5, 1), 1000)
        # The steps could not draw more examples than this, so older ones would only cost time.
        return min(examples - validation, max(self.steps * self.batch_size, 20_000)), validation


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


class LightningStopping(EarlyStopping):
    """The same as hooks of a Lightning callback. Mix it into `Callback` and name the loss."""

    monitor: ClassVar[str]

    def on_train_batch_end(self, trainer: Any, *_: Any, **__: Any) -> None:
        if trainer.global_step >= trainer.max_steps:
            trainer.should_stop = True  # which has the last steps validated too

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        loss = trainer.callback_metrics.get(self.monitor)
        if loss is not None and self.should_stop(float(loss), pl_module):
            trainer.should_stop = True

    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        self.restore_best(pl_module)
