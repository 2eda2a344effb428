"""Base classes that leave a wrapper only what is particular to its library."""

from abc import ABC, abstractmethod

import numpy as np

from bench.contract import Floats, Forecast, History, Rows, Task
from bench.errors import Decline
from bench.toolkit.changes import Changes, windows


def require_rows(history: History, rows: int) -> None:
    """Declines a history that is too short. Libraries pad it or go naive without a word."""
    if len(history.y) < rows:
        raise Decline(f"needs {rows:,} rows of history and has {len(history.y):,}")


class Batched(ABC):
    """A model that has only a fast path: `predict` is `predict_many` at one end."""

    @abstractmethod
    def predict_many(self, history: History, ends: Rows, task: Task) -> Forecast: ...

    def predict(self, history: History, task: Task) -> Forecast:
        return self.predict_many(history, np.array([len(history.y)]), task)[0]


class Learner(Batched):
    """A model that learns standardised changes from a window of earlier ones."""

    # Fewer windows than this leave nothing to both learn from and validate on.
    MIN_EXAMPLES = 30

    window: int

    @abstractmethod
    def train(self, encoded: Floats, task: Task) -> None:
        """Learns from the training data's standardised changes, (rows,)."""

    @abstractmethod
    def extend(self, recent: Floats, horizon: int) -> Floats:
        """The next `horizon` changes after each window: (origins, window) to (origins, horizon)."""

    @property
    def warmup(self) -> int:
        return self.window + 1

    def fit(self, history: History, task: Task) -> None:
        require_rows(history, self.warmup + self.MIN_EXAMPLES)
        self._changes = Changes.fit(history)
        self.train(self._changes.encode(history.y)[1:], task)

    def predict_many(self, history: History, ends: Rows, task: Task) -> Forecast:
        recent = windows(self._changes.encode(history.y), ends, self.window)
        encoded = self.extend(recent, task.horizon)
        return Forecast(point=self._changes.decode(encoded, history.y[ends - 1]))
