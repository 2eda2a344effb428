"""What all composites share: built members, and one method for `predict` and `predict_many`."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bench

# Whatever its warmup, a model's errors on this first share of the rows are left out, up to 250.
_STARTUP_SHARE = 0.1
_MAX_ASSUMED_STARTUP = 250


class Part:
    """One built member. A `number` gives it a seed of its own in place of the task's."""

    def __init__(
        self, member: bench.Member, role: str = "", number: int | None = None, pooled: bool = False
    ) -> None:
        self.member, self.role, self._number = member, role, number
        self.adapter = bench.ModelAdapter(member(), pooled)

    def own(self, task: bench.Task) -> bench.Task:
        if self._number is None:
            return task
        seed = np.random.SeedSequence([task.seed, self._number]).generate_state(1)[0]
        return replace(task, seed=int(seed) >> 1)

    def fit(self, history: bench.History, task: bench.Task, where: str = "") -> "Part":
        with self.named(where):
            bench.require_rows(history, self.member.min_history)
            self.adapter.fit([history], self.own(task))
        return self

    @contextmanager
    def named(self, where: str = "") -> Iterator[None]:
        """If the member declines, adds its name and `where` to the reason."""
        try:
            yield
        except bench.Decline as reason:
            prefix = f"{where}, " if where else ""
            raise bench.Decline(f"{prefix}{self.member}: {reason}") from reason

    def update(self, history: bench.History, task: bench.Task) -> None:
        if self.adapter.can_update:
            self.adapter.update([history], self.own(task))

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        return self.adapter.predict(history, self.own(task))

    def roll(self, history: bench.History, ends: bench.Rows, task: bench.Task) -> bench.Forecast:
        return self.adapter.roll(history, ends, self.own(task))

    @property
    def warmup(self) -> int:
        return max(self.adapter.warmup or 1, self.member.min_history)

    def startup(self, rows: int) -> int:
        """How many first rows have errors that come from a lack of history, unlike later ones."""
        return max(self.warmup, min(int(rows * _STARTUP_SHARE), _MAX_ASSUMED_STARTUP))

    def point_of(self, forecast: bench.Forecast) -> bench.Floats:
        if forecast.point is None:
            raise bench.Decline(f"needs a point forecast, and {self.member} gives none")
        return forecast.point

    def qualified(self, name: str) -> str:
        return f"{self.role}.{name}" if self.role else name


@dataclass(frozen=True, eq=False)
class Origins:
    """The origins to forecast from. Forecasts have a leading axis of origins, even for one."""

    ends: bench.Rows
    fast: bool

    def ask(self, part: Part, history: bench.History, task: bench.Task) -> bench.Forecast:
        """Our `predict` uses the member's, so that a run also checks the member's fast path."""
        if self.fast:
            return part.roll(history, self.ends, task)
        return part.predict(history, task)[None]

    def without_first(self, rows: int) -> "Origins":
        return replace(self, ends=self.ends - rows)


class Assembly:
    """Reports the choices and details of its parts together with its own."""

    _parts: list[Part]

    @classmethod
    def check_call(cls, *args: Any, **kwargs: Any) -> None:
        """Constructors check their arguments and build no member, so this is quick."""
        cls(*args, **kwargs)

    def _choices(self) -> dict[str, str | float]:
        return {}

    def _own_details(self) -> bench.Details:
        return bench.Details()

    @property
    def chosen(self) -> dict[str, str | float]:
        return self._choices() | {
            part.qualified(name): value
            for part in self._parts
            for name, value in part.adapter.chosen.items()
        }

    def details(self) -> bench.Details:
        own = self._own_details()
        facts, tables, curves = self._choices() | dict(own.facts), {**own.tables}, {**own.curves}
        estimated = 0
        for part in self._parts:
            details = part.adapter.details()
            facts |= {part.qualified(name): fact for name, fact in details.facts.items()}
            tables |= {part.qualified(name): table for name, table in details.tables.items()}
            curves |= {part.qualified(name): curve for name, curve in details.curves.items()}
            if part.role in ("", "base"):  # the composite's residuals come from this member's
                estimated = details.estimated
        return bench.Details(facts=facts, tables=tables, curves=curves, estimated=estimated)


class Composite(Assembly, ABC):
    """A model of one series that is made of others."""

    @abstractmethod
    def _forecast(
        self, history: bench.History, origins: Origins, task: bench.Task
    ) -> bench.Forecast: ...

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        return self._forecast(history, Origins(np.array([len(history.y)]), fast=False), task)[0]

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        return self._forecast(history, Origins(ends, fast=True), task)

    def update(self, history: bench.History, task: bench.Task) -> None:
        for part in self._parts:
            part.update(history, task)

    @property
    def can_update(self) -> bool:
        return any(part.adapter.can_update for part in self._parts)

    @property
    def warmup(self) -> int:
        return max(part.warmup for part in self._parts)


def with_arguments(member: bench.Member, **arguments: Any) -> bench.Member:
    """The member with some arguments set, in place of any given by name or by position."""
    args = list(member.args)
    parameters = inspect.signature(member.factory()).parameters.values()
    for place, parameter in enumerate(list(parameters)[: len(args)]):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name in arguments:
            args[place] = arguments.pop(parameter.name)
    return bench.Member(member.spec, tuple(args), member.kwargs | arguments, member.pool)


def stacked(forecasts: list[bench.Forecast]) -> dict[str, bench.Floats]:
    """The parts that all of the forecasts have, each with a new leading axis."""
    given = [forecast.parts() for forecast in forecasts]
    shared = [name for name in given[0] if all(name in parts for parts in given)]
    if not shared:
        raise bench.Decline(
            "no part of a forecast (point, quantiles or p_up) is given by all members"
        )
    return {name: np.stack([parts[name] for parts in given]) for name in shared}


def read_only(values: bench.Floats) -> bench.Floats:
    values.flags.writeable = False
    return values
