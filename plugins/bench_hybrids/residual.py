"""A base model plus a second one that forecasts its errors (Zhang, 2003)."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

import bench

# A base that declares no warmup still gets this share of the training rows, up to a year of days.
_STARTUP_SHARE = 0.1
_MAX_ASSUMED_STARTUP = 250
_MIN_RESIDUALS = 2


@dataclass
class Residual:
    """A base model's forecast plus a corrector's forecast of its error."""

    base: Annotated[bench.Member, "The model that forecasts the series."]
    corrector: Annotated[
        bench.Member, "The model that forecasts the base's errors. One is fitted for each step."
    ]

    def fit(self, history: bench.History, task: bench.Task) -> None:
        rows = len(history.y)
        self._base = self.base()
        self._base.fit(history, task)
        # A base's first errors come from its lack of history and say nothing of its later ones.
        assumed = min(int(rows * _STARTUP_SHARE), _MAX_ASSUMED_STARTUP)
        self._startup = max(_warmup(self._base, self.base), assumed)
        bench.require_rows(history, self._startup + task.horizon - 1 + _MIN_RESIDUALS)
        self._training_y = history.y
        self._training_points = self._roll_base(history, self._startup, task)
        self._correctors = [
            self._fit_corrector(self._residuals(history, self._training_points, step), task, step)
            for step in range(1, task.horizon + 1)
        ]
        self.warmup = (
            self._startup + task.horizon - 1 + _warmup(self._correctors[-1], self.corrector)
        )

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        """Goes through the members' own `predict`, so that their fast paths are checked too."""
        points = self._base_points(history, task)
        point = _point(bench.predict(self._base, history, task))
        for step, corrector in enumerate(self._correctors, 1):
            residuals = self._residuals(history, points, step)
            point[step - 1] += _point(bench.predict(corrector, residuals, _task(task, step)))[-1]
        return bench.Forecast(point=point)

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        points = self._base_points(history, task)
        point = points[ends - self._startup]
        for step, corrector in enumerate(self._correctors, 1):
            residuals = self._residuals(history, points, step)
            dropped = len(history.y) - len(residuals.y)
            corrections = bench.roll(corrector, residuals, ends - dropped, _task(task, step))
            point[:, step - 1] += _point(corrections)[:, -1]
        return bench.Forecast(point=point)

    def _fit_corrector(self, residuals: bench.History, task: bench.Task, step: int) -> bench.Model:
        corrector = self.corrector()
        try:
            bench.require_rows(residuals, self.corrector.min_history)
            corrector.fit(residuals, _task(task, step))
        except bench.Decline as reason:
            raise bench.Decline(f"on the base's errors, {self.corrector} {reason}") from reason
        return corrector

    def _base_points(self, history: bench.History, task: bench.Task) -> bench.Floats:
        """The base's forecast from every end after the start-up, reusing those made in `fit`."""
        known = min(len(history.y), len(self._training_y))
        if not np.array_equal(history.y[:known], self._training_y[:known]):
            return self._roll_base(history, self._startup, task)
        points = self._training_points[: known - self._startup + 1]
        if known == len(history.y):
            return points
        return np.concatenate([points, self._roll_base(history, known + 1, task)])

    def _roll_base(self, history: bench.History, first_end: int, task: bench.Task) -> bench.Floats:
        ends = np.arange(first_end, len(history.y) + 1)
        return _point(bench.roll(self._base, history, ends, task))

    def _residuals(self, history: bench.History, points: bench.Floats, step: int) -> bench.History:
        """The base's errors at `step` as a series. The one to be corrected lies `step` rows on."""
        errors = bench.step_errors(history.y, points, self._startup, step)
        errors.flags.writeable = False
        rows = slice(len(history.y) - len(errors), None)
        return replace(
            history,
            kind="stationary",  # a learner would otherwise difference them
            y=errors,
            dates=history.dates[rows],
            ahead=bench.Ahead(history.ahead.dates[:step]),
            covariates={name: values[rows] for name, values in history.covariates.items()},
            weights=None if history.weights is None else history.weights[rows],
        )


def _task(task: bench.Task, step: int) -> bench.Task:
    return replace(task, horizon=step, seed=task.seed + step)


def _warmup(model: bench.Model, member: bench.Member) -> int:
    return max(getattr(model, "warmup", 1), member.min_history)


def _point(forecast: bench.Forecast) -> bench.Floats:
    if forecast.point is None:
        raise bench.Decline("both members must give a point forecast")
    return forecast.point
