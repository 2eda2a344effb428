"""scikit-learn's multilayer perceptron."""

import warnings
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import MinLen

import bench

_MAX_EXAMPLES = 20_000  # L-BFGS reads them all in every step
_CHECK_EVERY = 25
_UPDATE_STEPS = 5


@dataclass
class _Trial:
    """A network trained with one L2 penalty, and its learning curve."""

    penalty: float
    net: Any
    curve: dict[str, list[float]] = field(
        default_factory=lambda: {"step": [], "training": [], "validation": []}
    )

    def descend(self, examples: bench.Examples, steps: int) -> int:
        """Continues training from the current weights, and returns the number of steps taken."""
        from sklearn.exceptions import ConvergenceWarning

        # The penalty scales with the square root of the sample size, as spurious effects do.
        self.net.set_params(max_iter=steps, alpha=self.penalty * np.sqrt(len(examples)))
        weights = examples.weights / examples.weights.mean()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.net.fit(_flat(examples.inputs), examples.targets, sample_weight=weights)
        return int(self.net.n_iter_)

    def loss(self, examples: bench.Examples) -> float:
        errors = self.net.predict(_flat(examples.inputs)) - examples.targets
        return float(np.average(errors**2, weights=examples.weights))


@dataclass(kw_only=True)
class Mlp(bench.Updatable):
    """A multilayer perceptron with ReLU units on the last few returns, fitted by L-BFGS."""

    RECALL: ClassVar[int] = 2000

    window: bench.Window = 5
    hidden: Annotated[bench.Count, "Units in each hidden layer."] = 16
    layers: Annotated[bench.Count, "Number of hidden layers."] = 1
    steps: Annotated[bench.Count, "Maximum number of L-BFGS iterations for each penalty."] = 100
    penalties: Annotated[
        tuple[bench.Positive, ...],
        MinLen(1),
        "L2 penalties to choose from by validation, scaled by the square root of the sample size.",
    ] = (2.0, 0.5, 0.05)

    def train(self, examples: bench.Examples, task: bench.Task) -> None:
        training, held_out = (part.thinned(_MAX_EXAMPLES) for part in examples.split())
        self._trials = [self._try(one, training, held_out, task.seed) for one in self.penalties]
        self._best = min(self._trials, key=lambda trial: trial.curve["validation"][-1])
        self._best.descend(examples.thinned(_MAX_EXAMPLES), min(_CHECK_EVERY, self.steps))
        self.chosen = {"penalty": self._best.penalty}

    def revise(self, examples: bench.Examples, new_rows: int, task: bench.Task) -> None:
        self._best.descend(examples.thinned(_MAX_EXAMPLES), min(_UPDATE_STEPS, self.steps))

    def step(self, recent: bench.Floats) -> bench.Floats:
        return np.asarray(self._best.net.predict(_flat(recent)), np.float64)

    def details(self) -> bench.Details:
        losses = [trial.curve["validation"][-1] for trial in self._trials]
        return bench.Details(
            facts=self.chosen,
            tables={"candidates": {"penalty": self.penalties, "validation loss": losses}},
            curves={"loss": self._best.curve},
        )

    def _try(
        self, penalty: float, training: bench.Examples, held_out: bench.Examples, seed: int
    ) -> _Trial:
        from sklearn.neural_network import MLPRegressor

        sizes = [self.hidden] * self.layers
        net = MLPRegressor(
            hidden_layer_sizes=sizes, solver="lbfgs", warm_start=True, random_state=seed
        )
        trial = _Trial(penalty, net)
        for done in range(0, self.steps, _CHECK_EVERY):
            allowed = min(_CHECK_EVERY, self.steps - done)
            taken = trial.descend(training, allowed)
            trial.curve["step"].append(done + taken)
            trial.curve["training"].append(trial.loss(training))
            trial.curve["validation"].append(trial.loss(held_out))
            if taken < allowed:
                break
        return trial


def _flat(recent: bench.Floats) -> bench.Floats:
    return recent.reshape(len(recent), -1)
