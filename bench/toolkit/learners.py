"""Base classes for models, so that a wrapper holds only what is specific to its library."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

from bench.core.contract import Floats, Forecast, History, Rows, Task
from bench.core.errors import Decline
from bench.toolkit.examples import Examples
from bench.toolkit.scaling import Channels, Scaling

_ORIGINS_AT_ONCE = 512


def require_rows(history: History, rows: int) -> None:
    """Declines a too short history. Libraries silently pad it or use the random walk."""
    if len(history.y) < rows:
        raise Decline(f"needs {rows:,} rows of history and has {len(history.y):,}")


class Batched(ABC):
    """A model that defines only `predict_many`. `predict` calls it for a single origin."""

    @abstractmethod
    def predict_many(self, history: History, ends: Rows, task: Task) -> Forecast: ...

    def predict(self, history: History, task: Task) -> Forecast:
        return self.predict_many(history, np.array([len(history.y)]), task)[0]


@dataclass(kw_only=True, eq=False)
class Learner(Batched):
    """Learns the next standardised change from a window, and forecasts later steps recursively."""

    # Fewer windows than this are too few to split into training and validation.
    MIN_EXAMPLES: ClassVar[int] = 30

    covariates: Annotated[
        tuple[str, ...] | str, "Columns whose past it reads beside the target's."
    ] = ()
    if TYPE_CHECKING:  # it is no field here, since each subclass declares it in its own way
        window: int

    @abstractmethod
    def train(self, examples: Examples, task: Task) -> None:
        """Learns from scratch."""

    @abstractmethod
    def step(self, recent: Floats) -> Floats:
        """From (origins, window, channels), the next change: (origins,), or one per channel."""

    def columns(self, histories: Sequence[History]) -> Sequence[str]:
        """The covariates to read."""
        return [self.covariates] if isinstance(self.covariates, str) else self.covariates

    def scalings(self, histories: Sequence[History]) -> Sequence[Scaling]:
        """Fits the scaling of each series."""
        scalings = Channels.fit(histories, self.columns(histories))
        self.channel_names = ["target", *scalings[0].covariates]
        return scalings

    def lead(self, task: Task) -> int:
        """How many rows after a window its label needs."""
        return 1

    @property
    def warmup(self) -> int:
        return self.window + 1

    def fit(self, history: History, task: Task) -> None:
        self.fit_panel([history], task)

    def fit_panel(self, histories: Sequence[History], task: Task) -> None:
        lead = self.lead(task)
        # The lead counts twice: for the last labels, and for the gap before the validation dates.
        needed = self.MIN_EXAMPLES + lead - 1
        require_rows(max(histories, key=lambda h: len(h.y)), self.warmup + needed + lead - 1)
        scalings = self.scalings(histories)
        self._scalings = {h.name: own for h, own in zip(histories, scalings, strict=True)}
        self._rows_seen = {history.name: len(history.y) for history in histories}
        examples = self._examples([(history, 0) for history in histories], task)
        if len(examples) < needed:
            raise Decline(f"needs {needed} rows of positive weight and has {len(examples)}")
        if examples.channels > 1 and lead == 1:
            self._covariate_model = _fit_covariate_model(examples.thinned(20_000))
        self.train(examples, task)

    def predict_many(self, history: History, ends: Rows, task: Task) -> Forecast:
        encoded = [self.extend(recent, task.horizon) for recent in self.windows(history, ends)]
        return Forecast(point=self.decode(history, ends, np.concatenate(encoded)))

    def decode(self, history: History, ends: Rows, encoded: Floats) -> Floats:
        """Forecasts in the target's units from standardised changes, (origins, horizon)."""
        return self._scalings[self._key(history)].target.decode(encoded, history.y[ends - 1])

    def windows(self, history: History, ends: Rows) -> Iterator[Floats]:
        """The rows before each end, in batches of (origins, window, channels)."""
        first = int(ends.min()) - self.window
        if first < 0 and len(self._scalings) == 1:
            raise ValueError(f"a window of {self.window} rows does not fit into {ends.min()}")
        table = self._scalings[self._key(history)].table(history, max(first, 0))
        if first < 0:  # a newly listed series is padded, so that the panel still gets forecasts
            table = np.pad(table, ((-first, 0), (0, 0)))
        for start in range(0, len(ends), _ORIGINS_AT_ONCE):
            rows = ends[start : start + _ORIGINS_AT_ONCE, None] + np.arange(-self.window, 0)
            yield table[rows - first]

    def extend(self, recent: Floats, horizon: int) -> Floats:
        """The target's next changes after each window, (origins, horizon)."""
        origins, window, channels = recent.shape
        rows = np.concatenate([recent, np.zeros((origins, horizon, channels))], axis=1)
        for step in range(horizon):
            ahead = self.step(rows[:, step : window + step]).reshape(origins, -1)
            rows[:, window + step, : ahead.shape[1]] = ahead
            if ahead.shape[1] < channels:
                known = np.column_stack([ahead, rows[:, window + step - 1]])
                rows[:, window + step, 1:] = known @ self._covariate_model
        return rows[:, window:, 0]

    def _key(self, history: History) -> str:
        return history.name if len(self._scalings) > 1 else next(iter(self._scalings))

    def _examples(self, starts: Sequence[tuple[History, int]], task: Task) -> Examples:
        series = [(history, self._scalings[self._key(history)], start) for history, start in starts]
        return Examples.collect(series, self.window, self.lead(task))


class Updatable(Learner):
    """A learner that can continue from its current parameters. It keeps the scaling of the fit."""

    # How many earlier examples of each series an update sees again.
    RECALL: ClassVar[int] = 0

    @abstractmethod
    def revise(self, examples: Examples, new_rows: int, task: Task) -> None:
        """Learns from the examples in `new_rows` new rows, and from `RECALL` earlier ones."""

    def update(self, history: History, task: Task) -> None:
        self.update_panel([history], task)

    def update_panel(self, histories: Sequence[History], task: Task) -> None:
        before = self.RECALL + self.warmup + self.lead(task) - 1
        starts, new_rows = [], 0
        for history in histories:
            seen = self._rows_seen[self._key(history)]
            if len(history.y) > seen:
                starts.append((history, max(seen - before, 0)))
                new_rows = max(new_rows, len(history.y) - seen)
                self._rows_seen[self._key(history)] = len(history.y)
        if starts and len(examples := self._examples(starts, task)):
            self.revise(examples, new_rows, task)


def _fit_covariate_model(examples: Examples) -> Floats:
    """Regresses each covariate on its row's target and the row before, to predict its future."""
    known = np.column_stack([examples.targets, examples.table[examples.rows - 1]])
    # Small singular values are cut off, or nearly collinear columns would get huge coefficients.
    return np.linalg.lstsq(known, examples.table[examples.rows, 1:], rcond=0.05)[0]
