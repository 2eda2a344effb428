"""The only code that knows which optional members a model has."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from bench.backtest.barrier import Revealed, until
from bench.backtest.forecast_checks import checked, joined
from bench.core.contract import Details, Forecast, History, Rows, Task
from bench.core.protocols import CompleteModel


class ModelAdapter:
    """Gives every model the same methods, and checks the forecasts that it returns.

    A `pooled` model, and one that has no `fit`, is fitted on all of the histories at once.
    Any other is given a list of one history.
    """

    def __init__(self, model: object, pooled: bool = False) -> None:
        self.model = cast(CompleteModel, model)
        self.pooled = pooled or (self._has("fit_panel") and not self._has("fit"))

    def _has(self, method: str) -> bool:
        # From Python 3.12, isinstance with a protocol misses what `__getattr__` provides.
        return callable(getattr(self.model, method, None))

    @property
    def has_fast_path(self) -> bool:
        return self._has("predict_many")

    @property
    def predicts_panel(self) -> bool:
        return self._has("predict_panel")

    @property
    def can_update(self) -> bool:
        method = "update_panel" if self.pooled else "update"
        return self._has(method) and bool(getattr(self.model, "can_update", True))

    @property
    def warmup(self) -> int | None:
        return getattr(self.model, "warmup", None)

    @property
    def chosen(self) -> dict[str, str | float]:
        return dict(getattr(self.model, "chosen", {}))

    def details(self) -> Details:
        details: object = self.model.details() if self._has("details") else Details()
        if not isinstance(details, Details):
            raise TypeError(f"details() returned {type(details).__name__}, not a bench.Details")
        return details

    def fit(self, histories: Sequence[History], task: Task) -> None:
        if self.pooled:
            self.model.fit_panel(histories, task)
        else:
            self.model.fit(histories[0], task)

    def update(self, histories: Sequence[History], task: Task) -> None:
        if self.pooled:
            self.model.update_panel(histories, task)
        else:
            self.model.update(histories[0], task)

    def predict(self, history: History, task: Task) -> Forecast:
        return checked(self.model.predict(history, task), "predict", history, task)

    def predict_panel(self, histories: Sequence[History], task: Task) -> list[Forecast]:
        """The forecasts are not checked, because that of a series with no origin may be empty."""
        given, count = list(self.model.predict_panel(histories, task)), len(histories)
        if len(given) != count:
            raise ValueError(f"predict_panel gave {len(given)} forecasts for {count} series")
        return given

    def predict_many(
        self, history: History, ends: Rows, task: Task, check_values: bool = True
    ) -> Forecast:
        """The model sees every row up to the last end, so nothing here stops it looking ahead."""
        known = until(history, int(ends[-1]), task.horizon)
        forecast = self.model.predict_many(known, ends.copy(), task)
        return checked(forecast, "predict_many", history, task, ends, check_values)

    def roll(self, history: History, ends: Rows, task: Task) -> Forecast:
        """Row `i` is the forecast from the first `ends[i]` rows, by the fast path if any."""
        ends = np.asarray(ends, dtype=np.int64)
        if len(ends) == 0 or ends[0] < 1 or ends[-1] > len(history.y) or (np.diff(ends) < 0).any():
            raise ValueError(f"ends must ascend from 1 to at most {len(history.y)}")
        if self.has_fast_path:
            return self.predict_many(history, ends, task)
        return predict_each(self.predict, history, ends, task)


def predict_each(
    predict: Callable[[History, Task], Forecast], history: History, ends: Rows, task: Task
) -> Forecast:
    """Calls `predict` on the rows up to each end, and stacks the forecasts."""
    revealed = Revealed(history, int(ends[-1]), task.horizon)
    forecasts = [predict(revealed.until(end), task)[None] for end in ends.tolist()]
    return joined(forecasts, history.dates.values[ends - 1])
