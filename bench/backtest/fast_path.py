"""Runs `predict_many`, which sees past its earlier cutoffs, and checks that it does not look."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.backtest.disturbance import disturbed, partly, resampled
from bench.backtest.isolation import seed_libraries
from bench.backtest.rolling import BadForecast, predict_at_once, predict_each
from bench.core.contract import Forecast, History, Rows, Task
from bench.core.protocols import Model

# What counts as rounding: a share of the usual one-step move, plus a share of the value.
# Calls of one shape repeat almost exactly; calls of two shapes may round differently in float32.
_SAME_SHAPE = (1e-5, 1e-10)
_OTHER_SHAPE = (1e-3, 1e-6)
_SUSPECTS = 4


class Leak(BadForecast):
    """A forecast that changed with data after its cutoff."""


@dataclass(frozen=True, eq=False)
class FastPath:
    """A fitted model's fast path over one block."""

    model: Model
    history: History
    ends: Rows
    task: Task
    on_origin: Callable[[int], None]

    def checked_forecast(self) -> Forecast:
        last = len(self.ends) - 1
        middle = max(last - 1, 0) // 2
        # Until the real call, the model is shown no real row after the middle cutoff.
        early = np.unique([0, middle])
        slow_early = self._one_by_one(early)
        blind = self._blind_after(middle) if last else None
        real = self._at_once(self.history)
        if blind is not None:
            self._require_blind(real, blind, middle)
        self._require_agreement(real, slow_early, early)
        # A leak that acts on few rows, as filling gaps backwards does, shows where it pays most.
        late = np.setdiff1d([last, *self._luckiest(real)], early)
        if len(late):
            self._require_agreement(real, self._one_by_one(late), late)
        return real

    def require_agreement_everywhere(self) -> None:
        origins = np.arange(len(self.ends))
        real, slow = self._at_once(self.history), self._one_by_one(origins)
        if found := self._mismatch(real, slow, _OTHER_SHAPE):
            cutoff = self.history.dates[self.ends[found[0]] - 1]
            raise BadForecast(f"predict disagrees with predict_many: {found[1]}", cutoff)

    def require_blindness_everywhere(self, part: str) -> None:
        """To later rows of the `"target"` or the `"covariates"`."""
        real = self._at_once(self.history)
        for origin in range(len(self.ends) - 1):
            self._require_blind(real, self._blind_after(origin, part), origin)

    def _one_by_one(self, origins: Rows) -> Forecast:
        def reach(place: int) -> None:
            self.on_origin(int(origins[place]))

        return predict_each(self.model, self.history, self.ends[origins], self.task, reach)

    def _at_once(self, history: History, check_values: bool = True) -> Forecast:
        self.on_origin(0)
        seed_libraries(self.task.seed)
        return predict_at_once(self.model, history, self.ends, self.task, check_values=check_values)

    def _blind_after(self, origin: int, part: str | None = None) -> Forecast:
        """The same call on a made-up future. Its later rows may well overflow, and go unread."""

        def call(change: Callable[[History, int, int], History]) -> Forecast:
            changed = change(self.history, int(self.ends[origin]), self.task.seed)
            return self._at_once(partly(changed, self.history, part), check_values=False)

        try:
            return call(disturbed)
        except Exception:  # an honest model may refuse impossible data
            return call(resampled)

    def _require_blind(self, real: Forecast, blind: Forecast, origin: int) -> None:
        if found := self._mismatch(real[: origin + 1], blind[: origin + 1], _SAME_SHAPE):
            cutoff = self.history.dates[self.ends[found[0]] - 1]
            if self._mismatch(real, self._at_once(self.history), _SAME_SHAPE):
                raise BadForecast("predict_many gave two results for one data and seed", cutoff)
            raise Leak(f"predict_many looks ahead: other later data gave {found[1]}", cutoff)

    def _require_agreement(self, real: Forecast, slow: Forecast, origins: Rows) -> None:
        if found := self._mismatch(real[origins], slow, _OTHER_SHAPE):
            origin = int(origins[found[0]])
            if origin < len(self.ends) - 1:
                self._require_blind(real, self._blind_after(origin), origin)
            cutoff = self.history.dates[self.ends[origin] - 1]
            raise BadForecast(f"predict disagrees with predict_many: {found[1]}", cutoff)

    def _luckiest(self, forecast: Forecast) -> list[int]:
        """For each part, the origins at which it gained most over knowing nothing."""
        y, targets = self.history.y, self.ends[:, None] + np.arange(self.task.horizon)
        actual, last = y[np.minimum(targets, len(y) - 1)], y[self.ends - 1, None]
        origins = []
        for name, part in forecast.parts().items():
            truth, blank = (actual > last, 0.5) if name == "p_up" else (actual, last)
            guess = np.median(part, axis=-1) if name == "quantiles" else part
            gain = np.where(targets < len(y), np.abs(truth - blank) - np.abs(truth - guess), 0)
            total = gain.sum(axis=1)
            origins += [int(i) for i in np.argsort(-total)[:_SUSPECTS] if total[i] > 0]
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
