"""Rolls a fitted model over many cutoffs without showing it the future."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bench.contract import Ahead, Floats, Forecast, History, Model, Rows, Task

if TYPE_CHECKING:
    import pandas as pd


class BadForecast(ValueError):
    """A forecast that breaks the contract, with the cutoff of its first bad origin."""

    def __init__(self, message: str, cutoff: pd.Timestamp) -> None:
        super().__init__(message)
        self.cutoff = cutoff


class _Buffer:
    """An array revealed row by row, so that even `.base` of a view holds nothing later."""

    def __init__(self, source: NDArray[Any], size: int) -> None:
        self._source = source
        self._rows = np.full(size, None, dtype=source.dtype)  # NaN or NaT
        self._shown = 0
        self.view = self._rows.view()
        self.view.flags.writeable = False

    def until(self, end: int) -> NDArray[Any]:
        self._rows[self._shown : end] = self._source[self._shown : end]
        self._shown = end
        return self.view[:end]


def reveal(history: History, ends: Rows, horizon: int) -> Iterator[History]:
    """The first `end` rows of the history, for each of the ascending `ends`. Copies once in all."""
    import pandas as pd

    size = int(ends[-1])
    y, dates = _Buffer(history.y, size), _Buffer(history.dates.values, size)
    index = pd.DatetimeIndex(dates.view, copy=False)  # slicing one is far cheaper than making one
    covariates = {name: _Buffer(values, size) for name, values in history.covariates.items()}
    weights = None if history.weights is None else _Buffer(history.weights, size)
    for end in ends.tolist():
        dates.until(end)
        yield replace(
            history,
            y=y.until(end),
            dates=index[:end],
            ahead=ahead_of(history, end, horizon),
            covariates={name: buffer.until(end) for name, buffer in covariates.items()},
            weights=None if weights is None else weights.until(end),
        )


def ahead_of(history: History, end: int, horizon: int) -> Ahead:
    """A copy of what is known in advance of the steps after the first `end` rows."""
    known = {
        name: np.concatenate([history.covariates[name][end : end + horizon], beyond])[:horizon]
        for name, beyond in history.ahead.covariates.items()
    }
    return Ahead(_dates_after(history, end, horizon), known)


def known_ahead(history: History, ends: Rows, horizon: int) -> dict[str, Floats]:
    """For a fast path: each known column on the steps after each end, (ends, horizon)."""
    rows = ends[:, None] + np.arange(horizon)
    return {
        name: np.concatenate([history.covariates[name], beyond])[rows]
        for name, beyond in history.ahead.covariates.items()
    }


def _dates_after(history: History, end: int, horizon: int) -> pd.DatetimeIndex:
    within = history.dates[end : end + horizon]
    beyond = history.ahead.dates[: horizon - len(within)]
    if len(within) and len(beyond):
        return within.append(beyond)
    return (within if len(within) else beyond).copy(deep=True)


def until(history: History, end: int, horizon: int) -> History:
    """A copy of the first `end` rows."""
    return next(reveal(history, np.array([end]), horizon))


def predict(model: Model, history: History, task: Task) -> Forecast:
    """The model's `predict`, checked against the contract."""
    return _checked(model.predict(history, task), "predict", history, None, task)


def predict_each(
    model: Model,
    history: History,
    ends: Rows,
    task: Task,
    on_origin: Callable[[int], None] = lambda origin: None,
) -> Forecast:
    """One call of `predict` per end, stacked."""
    rows: list[dict[str, Floats]] = []
    for origin, known in enumerate(reveal(history, ends, task.horizon)):
        on_origin(origin)
        rows.append(predict(model, known, task).parts())
        if rows[-1].keys() != rows[0].keys():
            message = f"predict gave {', '.join(rows[-1])} after giving {', '.join(rows[0])}"
            raise BadForecast(message, known.dates[-1])
    return Forecast(**{name: np.stack([row[name] for row in rows]) for name in rows[0]})


def predict_at_once(
    model: Any, history: History, ends: Rows, task: Task, *, check_values: bool = True
) -> Forecast:
    """One call of `predict_many`, which sees the rows up to the last end."""
    known = until(history, int(ends[-1]), task.horizon)
    forecast = model.predict_many(known, ends.copy(), task)
    return _checked(forecast, "predict_many", history, ends, task, check_values)


def has_fast_path(model: Model) -> bool:
    return callable(getattr(model, "predict_many", None))


def roll(model: Model, history: History, ends: Rows, task: Task) -> Forecast:
    """Row `i` is the fitted model's forecast from the first `ends[i]` rows. Ends must ascend."""
    ends = np.asarray(ends, dtype=np.int64)
    if len(ends) == 0 or ends[0] < 1 or ends[-1] > len(history.y) or (np.diff(ends) < 0).any():
        raise ValueError(f"ends must ascend from 1 to at most {len(history.y)}")
    if has_fast_path(model):
        return predict_at_once(model, history, ends, task)
    return predict_each(model, history, ends, task)


def step_errors(y: Floats, points: Floats, first_end: int, step: int) -> Floats:
    """The realised errors of the forecasts for `step`, aligned with the last rows of `y`.

    `points[i]` is the forecast from the first `first_end + i` rows. The result's last item is the
    error on `y[-1]`, so nothing in it depends on a later row.
    """
    actual = y[first_end + step - 1 :]
    return actual - points[: len(actual), step - 1]


def _checked(
    forecast: object,
    method: str,
    history: History,
    ends: Rows | None,
    task: Task,
    check_values: bool = True,
) -> Forecast:
    """A float64 copy of the forecast, if its parts have the right shapes and usable values."""

    def bad(problem: str, origin: int = 0) -> BadForecast:
        row = -1 if ends is None else int(ends[origin]) - 1
        return BadForecast(f"{method} returned {problem}", history.dates[row])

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
            part.sort(axis=-1)  # crossed quantiles are no distribution
    return Forecast(**parts)
