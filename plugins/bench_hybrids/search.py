"""Search spaces, and the ways to search them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

import bench

# One number for each dimension: the place in a list of choices, or the value in a range.
Candidate = tuple[float, ...]
Objective = Callable[[Candidate], float]

_ASKS_PER_TRIAL = 5  # a search may propose a candidate again, which costs no fit
_MIN_POPULATION = 5  # the smallest that scipy accepts


@dataclass(frozen=True)
class Dimension:
    """A parameter's values: one of `choices`, or else any number from `low` to `high`."""

    name: str
    low: float
    high: float
    whole: bool
    log: bool = False
    choices: list[Any] | None = None

    @classmethod
    def read(cls, name: str, given: Any) -> "Dimension":
        if isinstance(given, list) and given:
            return cls(name, 0, len(given) - 1, whole=True, choices=given)
        log = isinstance(given, tuple) and given[2:] == ("log",)
        bounds = given[:2] if log else given
        is_pair = isinstance(bounds, tuple) and len(bounds) == 2
        if not is_pair or not all(type(x) in (int, float) and math.isfinite(x) for x in bounds):
            raise bench.InputError(
                f"tuned: {name}={given!r} is nothing to search. Give choices as a list, "
                "[16, 32, 64], or a range as (8, 64) or (0.001, 0.1, 'log'). "
                "A fixed value goes into the model's own call."
            )
        low, high = bounds
        if low >= high or (log and low <= 0):
            raise bench.InputError(
                f"tuned: the range {name}={given!r} must rise, and for 'log' start above zero."
            )
        return cls(name, low, high, whole=isinstance(low + high, int), log=log)

    def value(self, number: float) -> Any:
        return self.choices[int(number)] if self.choices else number

    def probes(self) -> list[Any]:
        """A few values. A model that accepts these should accept the whole dimension."""
        return self.choices or [self.low, self.high, self.at(1 / math.pi)]  # may be a fraction

    def at(self, share: float) -> float:
        """The number a `share` of the way through the range. Each whole number gets an interval."""
        low, high = self.low, self.high + self.whole
        number = low * (high / low) ** share if self.log else low + (high - low) * share
        return min(math.floor(number) if self.whole else float(number), self.high)

    def suggested(self, trial: Any) -> float:
        if self.choices:
            return trial.suggest_categorical(self.name, range(len(self.choices)))
        suggest = trial.suggest_int if self.whole else trial.suggest_float
        return suggest(self.name, self.low, self.high, log=self.log)


def search(
    space: list[Dimension], objective: Objective, method: str, trials: int, seed: int
) -> dict[Candidate, float]:
    """The losses of at most `trials` distinct candidates, in the order tried."""
    losses: dict[Candidate, float] = {}

    def remembered(candidate: Candidate) -> float:
        if candidate not in losses and len(losses) < trials:
            losses[candidate] = objective(candidate)
        return losses.get(candidate, math.inf)

    sizes = [each.high - each.low + 1 if each.whole else math.inf for each in space]
    if math.prod(sizes) <= trials:
        for candidate in product(*(range(int(each.low), int(each.high) + 1) for each in space)):
            remembered(candidate)
    else:
        run = _parzen if method == "tpe" else _evolution
        run(space, remembered, lambda: len(losses) == trials, trials, seed)
    return losses


def _parzen(
    space: list[Dimension], objective: Objective, done: Callable[[], bool], trials: int, seed: int
) -> None:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        sampler = optuna.samplers.TPESampler(n_startup_trials=max(trials // 3, 3), seed=seed)
        study = optuna.create_study(sampler=sampler)
        for _ in range(_ASKS_PER_TRIAL * trials):
            trial = study.ask()
            study.tell(trial, objective(tuple(each.suggested(trial) for each in space)))
            if done():
                break
    finally:
        optuna.logging.set_verbosity(verbosity)


def _evolution(
    space: list[Dimension], objective: Objective, done: Callable[[], bool], trials: int, seed: int
) -> None:
    from scipy.optimize import differential_evolution
    from scipy.stats.qmc import LatinHypercube

    generator = np.random.default_rng(seed)
    population = max(trials // 4, _MIN_POPULATION)
    differential_evolution(
        lambda shares: objective(tuple(map(Dimension.at, space, shares))),
        [(0, 1)] * len(space),
        init=LatinHypercube(len(space), seed=generator).random(population),
        maxiter=_ASKS_PER_TRIAL * trials // population,
        callback=lambda intermediate_result: done(),
        tol=0,  # candidates' losses differ by less than the default of 1%
        polish=False,
        seed=generator,
    )
