"""Checks that what a model returned is a usable forecast."""

from collections.abc import Iterable

import numpy as np

from bench.core.contract import Forecast, History, Rows, Task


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


def joined(forecasts: list[Forecast], cutoffs: Iterable[np.datetime64]) -> Forecast:
    """Joins forecasts along their origins. `cutoffs` has the first of each, for the message."""
    pieces = [forecast.parts() for forecast in forecasts]
    for piece, cutoff in zip(pieces, cutoffs, strict=True):
        if piece.keys() != pieces[0].keys():
            raise BadForecast(
                f"gave {', '.join(piece)} after giving {', '.join(pieces[0])}", cutoff
            )
    return Forecast(**{name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]})
