"""Calls a model and checks its forecasts. No other code knows which optional members it has."""

from collections.abc import Callable, Iterable, Sequence
from typing import cast

import numpy as np

from bench.backtest.barrier import Revealed, until
from bench.core.contract import Details, Floats, Forecast, History, Rows, Task
from bench.core.protocols import CompleteModel, Model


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


class BadForecast(ValueError):
    """A forecast that breaks the contract, with the cutoff of its first bad origin."""

    def __init__(self, message: str, cutoff: np.datetime64) -> None:
        super().__init__(message)
        self.cutoff = cutoff


class Leak(BadForecast):
    """A forecast that changed when the data after its cutoff did."""


def checked(
    forecast: object,
    method: str,
    history: History,
    task: Task,
    ends: Rows | None = None,
    check_values: bool = True,
) -> Forecast:
    """A float64 copy of the forecast, if its parts have the right shapes and usable values."""

    def bad(problem: str, origin: int = 0) -> BadForecast:
        row = -1 if ends is None else int(ends[origin]) - 1
        return BadForecast(f"{method} returned {problem}", history.dates.values[row])

    if not isinstance(forecast, Forecast):
        raise bad(f"{type(forecast).__name__}, not a bench.Forecast")
    parts = {name: np.array(part, dtype=np.float64) for name, part in forecast.parts().items()}
    if not parts:
        raise bad("a Forecast with no point, quantiles or p_up")
    origins = () if ends is None else (len(ends),)
    for name, part in parts.items():
        levels = (len(task.quantiles),) if name == "quantiles" else ()
        shape = (*origins, task.horizon, *levels)
        if part.shape != shape:
            raise bad(f"{name} of shape {part.shape}, where {shape} is needed")
        usable = (part >= 0) & (part <= 1) if name == "p_up" else np.isfinite(part)
        if check_values and not usable.all():
            first = tuple(np.argwhere(~usable)[0])
            raise bad(f"{part[first]} in {name}".replace("nan", "NaN"), int(first[0]))
        if name == "quantiles":
            part.sort(axis=-1)  # quantiles that cross describe no distribution
    return Forecast(**parts)


def joined(forecasts: Sequence[Forecast], cutoffs: Iterable[np.datetime64] = ()) -> Forecast:
    """Joins forecasts along their origins. Given each one's first cutoff, it checks their parts."""
    pieces = [forecast.parts() for forecast in forecasts]
    for piece, cutoff in zip(pieces, cutoffs, strict=False):
        if piece.keys() != pieces[0].keys():
            reason = f"gave {', '.join(piece)} after giving {', '.join(pieces[0])}"
            raise BadForecast(reason, cutoff)
    return Forecast(**{name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]})


def predict(model: Model, history: History, task: Task) -> Forecast:
    """The model's `predict`, checked against the contract. For models that are made of others."""
    return ModelAdapter(model).predict(history, task)


def roll(model: Model, history: History, ends: Rows, task: Task) -> Forecast:
    """Row `i` is the fitted model's forecast from the first `ends[i]` rows. Ends must ascend."""
    return ModelAdapter(model).roll(history, ends, task)


def step_errors(y: Floats, points: Floats, first_end: int, step: int) -> Floats:
    """The realised errors of the forecasts for `step`, aligned with the last rows of `y`.

    `points[i]` is the forecast from the first `first_end + i` rows. The result's last item is the
    error on `y[-1]`, so nothing in it depends on a later row.
    """
    actual = y[first_end + step - 1 :]
    return actual - points[: len(actual), step - 1]
