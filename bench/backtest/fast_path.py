"""Runs `predict_many`, which is given rows after most of its cutoffs, and checks for look-ahead."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.backtest.adapter import BadForecast, Leak, ModelAdapter, predict_each
from bench.backtest.barrier import map_columns
from bench.backtest.isolation import seed_libraries
from bench.core.contract import Floats, Forecast, History, Rows, Task

# The tolerance for rounding: a share of the usual one-step move, plus a share of the value.
# Inputs of one shape repeat almost exactly; inputs of two shapes may round differently in float32.
_SAME_SHAPE = (1e-5, 1e-10)
_OTHER_SHAPE = (1e-3, 1e-6)
_BEST_ORIGINS = 4

OnOrigin = Callable[[int], None]  # is told the number of each origin as work on it starts


@dataclass(frozen=True, eq=False)
class FastPath:
    """A fitted model's `predict_many` over some origins of one series."""

    model: ModelAdapter
    history: History
    ends: Rows
    task: Task
    on_origin: OnOrigin = lambda origin: None
    first_origin: int = 0  # the number of `ends[0]` among the block's origins

    def checked_forecast(self) -> Forecast:
        """The forecasts, after checks at a few origins."""
        last = len(self.ends) - 1
        middle = max(last - 1, 0) // 2
        # The model sees the real rows after the middle cutoff last, so it cannot remember them.
        early = np.unique([0, middle])
        slow_early = self.one_by_one(early)
        blind = self.with_false_future(middle) if last else None
        real = self.at_once(self.history)
        if blind is not None:
            self.require_unchanged(real, blind, middle)
        self.require_agreement(real, slow_early, early)
        # A leak that acts on few rows, as filling gaps backwards does, shows where it gains most.
        late = np.setdiff1d([last, *self._best_origins(real)], early)
        if len(late):
            self.require_agreement(real, self.one_by_one(late), late)
        return real

    def one_by_one(self, origins: Rows) -> Forecast:
        numbers = iter((self.first_origin + origins).tolist())

        def predict(known: History, task: Task) -> Forecast:
            self.on_origin(next(numbers))
            return self.model.predict(known, task)

        return predict_each(predict, self.history, self.ends[origins], self.task)

    def at_once(self, history: History, check_values: bool = True) -> Forecast:
        self.on_origin(self.first_origin)
        seed_libraries(self.task.seed)
        return self.model.predict_many(history, self.ends, self.task, check_values)

    def with_false_future(self, origin: int, **real_fields: Any) -> Forecast:
        """Forecasts from made-up rows after `origin`. Later forecasts may overflow, unchecked."""

        def forecast(change: Callable[[History, int, int], History]) -> Forecast:
            changed = change(self.history, int(self.ends[origin]), self.task.seed)
            return self.at_once(replace(changed, **real_fields), check_values=False)

        try:
            return forecast(disturbed)
        except Exception:  # an honest model may refuse impossible data
            return forecast(resampled)

    def require_unchanged(self, real: Forecast, blind: Forecast, origin: int) -> None:
        """The forecasts up to `origin` must be the same with a made-up future as with the real."""
        if found := self._mismatch(real[: origin + 1], blind[: origin + 1], _SAME_SHAPE):
            cutoff = self.history.dates.values[self.ends[found[0]] - 1]
            if self._mismatch(real, self.at_once(self.history), _SAME_SHAPE):
                raise BadForecast("predict_many gave two results for one input and seed", cutoff)
            raise Leak(f"predict_many looks ahead: changing later rows gave {found[1]}", cutoff)

    def require_agreement(self, real: Forecast, slow: Forecast, origins: Rows) -> None:
        """`slow` is what `predict` gave at `origins`. A difference is a leak or a mistake."""
        if found := self._mismatch(real[origins], slow, _OTHER_SHAPE):
            origin = int(origins[found[0]])
            if origin < len(self.ends) - 1:
                self.require_unchanged(real, self.with_false_future(origin), origin)
            cutoff = self.history.dates.values[self.ends[origin] - 1]
            raise BadForecast(f"predict disagrees with predict_many: {found[1]}", cutoff)

    def _best_origins(self, forecast: Forecast) -> list[int]:
        """For each part, the origins at which it gained most over a forecast of no change."""
        y, targets = self.history.y, self.ends[:, None] + np.arange(self.task.horizon)
        actual, last = y[np.minimum(targets, len(y) - 1)], y[self.ends - 1, None]
        origins = []
        for name, part in forecast.parts().items():
            truth, blank = (actual > last, 0.5) if name == "p_up" else (actual, last)
            guess = np.median(part, axis=-1) if name == "quantiles" else part
            gain = np.where(targets < len(y), np.abs(truth - blank) - np.abs(truth - guess), 0)
            total = gain.sum(axis=1)
            origins += [int(i) for i in np.argsort(-total)[:_BEST_ORIGINS] if total[i] > 0]
        return origins

    def _mismatch(
        self, expected: Forecast, given: Forecast, rounding: tuple[float, float]
    ) -> tuple[int, str] | None:
        """The first origin at which the two differ by more than rounding, and how."""
        ours, theirs = expected.parts(), given.parts()
        if ours.keys() != theirs.keys():
            return 0, f"{' and '.join(theirs)} in place of {' and '.join(ours)}"
        move = np.abs(np.diff(self.history.y[: self.ends[0]])).mean()
        for name, part in ours.items():
            allowed = rounding[0] * (1.0 if name == "p_up" else move) + rounding[1] * np.abs(part)
            apart = np.argwhere(~(np.abs(part - theirs[name]) <= allowed))
            if len(apart):
                at = tuple(apart[0])
                return int(at[0]), f"{name} {theirs[name][at]:.9g} in place of {part[at]:.9g}"
        return None


def disturbed(history: History, end: int, seed: int) -> History:
    """A made-up future: every number after the first `end` rows is outside its column's range."""
    generator = np.random.default_rng(seed)
    return _mapped(history, lambda values: _disturb(values, end, generator))


def resampled(history: History, end: int, seed: int) -> History:
    """Replaces the later rows with copies of earlier ones, so a high is still above its low."""
    drawn = np.random.default_rng(seed).integers(end, size=len(history.y) - end)
    return _mapped(history, lambda values: np.concatenate([values[:end], values[drawn]]))


def _mapped(history: History, change: Callable[[Floats], Floats]) -> History:
    known = history.ahead.covariates
    covariates = map_columns(history.covariates, lambda n, old: old if n in known else change(old))
    return replace(history, y=change(history.y), covariates=covariates)


def _disturb(values: Floats, end: int, generator: np.random.Generator) -> Floats:
    """Values alternate far above and below the range, which moves any mean, extreme or neighbour.

    The first row goes against the real move, which catches a model that peeks only at its sign.
    Data without negative values gets none, for models that take logarithms.
    """
    known = values[np.isfinite(values) & (values != 0)]
    low, high = (known.min(), known.max()) if len(known) else (1.0, 1.0)
    count = len(values) - end
    stretch = generator.uniform(1.5, 2.5, count)
    if low > 0:
        above, below = high * stretch, low / stretch
    else:
        width = max(high, 0) - low
        above, below = high + 2 * width * stretch, low - width * stretch
    rose = int(values[end] > values[end - 1])
    return np.concatenate([values[:end], np.where(np.arange(count) % 2 == rose, above, below)])
