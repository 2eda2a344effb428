"""Rolls a fitted model over many cutoffs without showing it the future."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bench.backtest.watched import map_columns, unwatched, watched_like
from bench.core.contract import Ahead, Floats, Forecast, History, Rows, Task
from bench.core.protocols import Model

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


class Revealed:
    """A history shown up to ever later ends. Its rows are copied once in all."""

    def __init__(self, history: History, size: int, horizon: int) -> None:
        import pandas as pd

        self._history, self._horizon = history, horizon
        self._y, self._dates = _Buffer(history.y, size), _Buffer(history.dates.values, size)
        # Slicing an index is far cheaper than making one.
        self._index = pd.DatetimeIndex(self._dates.view, copy=False)
        self._covariates = {
            name: _Buffer(v, size) for name, v in unwatched(history.covariates).items()
        }
        self._weights = None if history.weights is None else _Buffer(history.weights, size)

    def until(self, end: int) -> History:
        self._dates.until(end)
        return replace(
            self._history,
            y=self._y.until(end),
            dates=self._index[:end],
            ahead=ahead_of(self._history, end, self._horizon),
            covariates=map_columns(
                self._history.covariates, lambda name, _: self._covariates[name].until(end)
            ),
            weights=None if self._weights is None else self._weights.until(end),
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
    return Revealed(history, end, horizon).until(end)


def since(history: History, start: int, added: Mapping[str, Floats] | None = None) -> History:
    """The rows from `start` on, with any `added` covariates of their length."""
    columns = {name: values[start:] for name, values in unwatched(history.covariates).items()}
    return replace(
        history,
        y=history.y[start:],
        dates=history.dates[start:],
        covariates=watched_like(history.covariates, columns | dict(added or {})),
        weights=None if history.weights is None else history.weights[start:],
    )


def predict(model: Model, history: History, task: Task) -> Forecast:
    """The model's `predict`, checked against the contract."""
    return checked(model.predict(history, task), "predict", history, None, task)


def predict_each(
    model: Model,
    history: History,
    ends: Rows,
    task: Task,
    on_origin: Callable[[int], None] = lambda origin: None,
) -> Forecast:
    """One call of `predict` per end, stacked."""
    revealed = Revealed(history, int(ends[-1]), task.horizon)
    rows = []
    for origin, end in enumerate(ends.tolist()):
        on_origin(origin)
        rows.append(predict(model, revealed.until(end), task)[None])
    return joined(rows, (history.dates[end - 1] for end in ends))


def joined(forecasts: list[Forecast], cutoffs: Iterable[pd.Timestamp]) -> Forecast:
    """Forecasts with leading axes as one. `cutoffs` has the first of each, for the message."""
    pieces = [forecast.parts() for forecast in forecasts]
    if any(piece.keys() != pieces[0].keys() for piece in pieces):
        odd, cutoff = next(
            pair for pair in zip(pieces, cutoffs, strict=True) if pair[0].keys() != pieces[0].keys()
        )
        raise BadForecast(f"gave {', '.join(odd)} after giving {', '.join(pieces[0])}", cutoff)
    return Forecast(**{name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]})


def predict_at_once(
    model: Any, history: History, ends: Rows, task: Task, *, check_values: bool = True
) -> Forecast:
    """One call of `predict_many`, which sees the rows up to the last end."""
    known = until(history, int(ends[-1]), task.horizon)
    forecast = model.predict_many(known, ends.copy(), task)
    return checked(forecast, "predict_many", history, ends, task, check_values)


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


def checked(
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
