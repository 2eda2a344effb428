"""Runs `predict_many`, which sees past its earlier cutoffs, and checks that it does not look."""

import random
import sys
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bench.contract import Floats, Forecast, History, Model, Rows, Task
from bench.toolkit.rolling import BadForecast, predict_at_once, predict_each

# What counts as rounding: a share of the usual one-step move, plus a share of the value.
# Calls of one shape repeat almost exactly; calls of two shapes may round differently in float32.
_SAME_SHAPE = (1e-5, 1e-10)
_OTHER_SHAPE = (1e-3, 1e-6)


class Leak(BadForecast):
    """A forecast that changed with data after its cutoff."""


def seed_libraries(seed: int) -> None:
    """Seeds the global generators, for models that draw from them."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def checked_fast_path(
    model: Model, history: History, ends: Rows, task: Task, on_origin: Callable[[int], None]
) -> Forecast:
    """The real call comes last, so that a model cannot pass a check by remembering its data."""
    middle = (len(ends) - 1) // 2
    sampled = np.unique([0, middle, len(ends) - 1])

    def at_once(data: History, check_values: bool = True) -> Forecast:
        seed_libraries(task.seed)
        return predict_at_once(model, data, ends, task, check_values=check_values)

    slow = predict_each(model, history, ends[sampled], task, lambda i: on_origin(int(sampled[i])))
    on_origin(0)
    # Rows after the disturbance may well overflow; only the earlier ones are compared.
    blind = None
    if len(ends) > 1:
        blind = at_once(disturbed(history, int(ends[middle]), task.seed), check_values=False)
    real = at_once(history)

    move = float(np.abs(np.diff(history.y[: ends[0]])).mean())
    early = slice(middle + 1)
    if blind is not None and (found := _mismatch(real[early], blind[early], move, _SAME_SHAPE)):
        cutoff = history.dates[ends[found[0]] - 1]
        if _mismatch(real, at_once(history), move, _SAME_SHAPE):
            raise BadForecast("predict_many gave two results for the same data and seed", cutoff)
        raise Leak(f"predict_many looks ahead: when later data changed, it gave {found[1]}", cutoff)
    if found := _mismatch(real[sampled], slow, move, _OTHER_SHAPE):
        cutoff = history.dates[ends[sampled[found[0]]] - 1]
        raise BadForecast(f"predict and predict_many disagree: {found[1]}", cutoff)
    return real


def disturbed(history: History, end: int, seed: int) -> History:
    """The history with every number after its first `end` rows changed."""
    generator = np.random.default_rng(seed)
    covariates = {
        name: _disturb(values, end, generator) for name, values in history.covariates.items()
    }
    return replace(history, y=_disturb(history.y, end, generator), covariates=covariates)


def _disturb(values: Floats, end: int, generator: np.random.Generator) -> Floats:
    """Puts the later rows beyond the column's range, on alternate sides, with noise.

    That moves any mean, extreme or neighbour. The first goes against the real move, which catches
    a model that peeks only at its sign. Positive data stays positive, for models that take logs.
    """
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    count = len(values) - end
    stretch = generator.uniform(1.5, 2.5, count)
    if low > 0:
        above, below = high * stretch, low / stretch
    else:
        width = high - low or 1.0
        above, below = high + width * stretch, low - width * stretch
    rose = int(values[end] > values[end - 1])
    return np.concatenate([values[:end], np.where(np.arange(count) % 2 == rose, above, below)])


def _mismatch(
    expected: Forecast, given: Forecast, move: float, rounding: tuple[float, float]
) -> tuple[int, str] | None:
    """The first origin at which the two differ by more than rounding, and how."""
    if expected.parts().keys() != given.parts().keys():
        return 0, f"{' and '.join(given.parts())} in place of {' and '.join(expected.parts())}"
    for name, part in expected.parts().items():
        other = given.parts()[name]
        allowed = rounding[0] * (1.0 if name == "p_up" else move) + rounding[1] * np.abs(part)
        apart = np.argwhere(~(np.abs(part - other) <= allowed))
        if len(apart):
            at = tuple(apart[0])
            return int(at[0]), f"{name} {other[at]:.9g} in place of {part[at]:.9g}"
    return None
