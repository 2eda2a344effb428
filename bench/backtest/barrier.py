"""The look-ahead barrier: a model gets copies of a history that hold no row after the cutoff."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from bench.core.contract import Ahead, Floats, History, Rows


class Revealed:
    """Shows a history up to later and later ends, and copies each row only once.

    Its buffers are filled as the end advances, so even an array's `.base` holds no later row.
    """

    def __init__(self, history: History, size: int, horizon: int) -> None:
        import pandas as pd

        self._history, self._horizon, self._filled = history, horizon, 0
        self._buffers: list[tuple[NDArray[Any], NDArray[Any]]] = []

        def buffered(source: NDArray[Any]) -> NDArray[Any]:
            buffer = np.full(size, None, dtype=source.dtype)  # NaN or NaT
            self._buffers.append((buffer, source))
            view = buffer.view()
            view.flags.writeable = False
            return view

        self._copy = replace(
            history,
            y=buffered(history.y),
            dates=pd.DatetimeIndex(buffered(history.dates.values), copy=False),
            covariates=map_columns(history.covariates, lambda _, values: buffered(values)),
            weights=None if history.weights is None else buffered(history.weights),
        )

    def until(self, end: int) -> History:
        for buffer, source in self._buffers:
            buffer[self._filled : end] = source[self._filled : end]
        self._filled = end
        return sliced(self._copy, slice(end), ahead_of(self._history, end, self._horizon))


def until(history: History, end: int, horizon: int) -> History:
    """A copy of the first `end` rows."""
    return Revealed(history, end, horizon).until(end)


def since(history: History, start: int, added: Mapping[str, Floats] | None = None) -> History:
    """The rows from `start` on, with any `added` covariates of their length."""
    later = sliced(history, slice(start, None), history.ahead)
    cast(dict[str, Floats], later.covariates).update(added or {})
    return later


def sliced(history: History, rows: slice, ahead: Ahead) -> History:
    """A view of some rows. It is no barrier, as the other rows stay reachable through it."""
    return replace(
        history,
        y=history.y[rows],
        dates=history.dates[rows],
        ahead=ahead,
        covariates=map_columns(history.covariates, lambda _, values: values[rows]),
        weights=None if history.weights is None else history.weights[rows],
    )


def ahead_of(history: History, end: int, horizon: int) -> Ahead:
    """A copy of what is known in advance about the steps after the first `end` rows."""
    known = {
        name: np.concatenate([history.covariates[name][end : end + horizon], beyond])[:horizon]
        for name, beyond in history.ahead.covariates.items()
    }
    within = history.dates[end : end + horizon]
    after = history.ahead.dates[: horizon - len(within)]
    if len(within) and len(after):
        return Ahead(within.append(after), known)
    return Ahead((within if len(within) else after).copy(deep=True), known)


def known_ahead(history: History, ends: Rows, horizon: int) -> dict[str, Floats]:
    """For a fast path: each column known in advance, on the steps after each end."""
    rows = ends[:, None] + np.arange(horizon)  # (ends, horizon)
    return {
        name: np.concatenate([history.covariates[name], beyond])[rows]
        for name, beyond in history.ahead.covariates.items()
    }


class WatchedColumns(dict[str, Floats]):
    """Records in `read` each column that is fetched, as a win may rest on one of unknown timing."""

    def __init__(self, columns: Mapping[str, Floats], read: set[str] | None = None) -> None:
        super().__init__(columns)
        self.read = set() if read is None else read  # dataclasses.asdict passes the columns alone

    def __getitem__(self, name: str) -> Floats:
        values = super().__getitem__(name)
        self.read.add(name)
        return values

    def __iter__(self) -> Iterator[str]:
        """Defining this makes `dict(columns)` and `{**columns}` use `__getitem__`."""
        return super().__iter__()

    get, items, values = Mapping.get, Mapping.items, Mapping.values  # type: ignore[assignment]


def map_columns(
    columns: Mapping[str, Floats], change: Callable[[str, Floats], Floats]
) -> dict[str, Floats]:
    """Changes each column without counting that as a read. Reads of the result do count."""
    if not isinstance(columns, WatchedColumns):
        return {name: change(name, values) for name, values in columns.items()}
    changed = {name: change(name, values) for name, values in dict.items(columns)}
    return WatchedColumns(changed, columns.read)
