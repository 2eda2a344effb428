"""An index forecast from the forecasts of its members."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Annotated

import numpy as np

import bench
from bench_hybrids.composite import Assembly, Part, stacked

_NEEDS_PANEL = "needs a panel that holds an index and its members"


@dataclass
class FromMembers(Assembly):
    """Forecasts a panel's members with any model, and its index from their forecasts."""

    model: Annotated[bench.Member, "The model that forecasts the members."]
    index: Annotated[str, "The name of the index's series. All others are its members."]

    def fit(self, history: bench.History, task: bench.Task) -> None:
        raise bench.Decline(_NEEDS_PANEL)

    def predict(self, history: bench.History, task: bench.Task) -> bench.Forecast:
        raise bench.Decline(_NEEDS_PANEL)

    def fit_panel(self, histories: Sequence[bench.History], task: bench.Task) -> None:
        members = self._members(histories)
        if len(members) == len(histories):
            near = get_close_matches(self.index.upper(), [member.name for member in members], 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise bench.Decline(f"no series named {self.index!r} has enough history here{hint}")
        if not members:
            raise bench.Decline(_NEEDS_PANEL)
        self._count = len(members)
        self._own: dict[str, Part] = {}
        self._training = {member.name: (number, member) for number, member in enumerate(members)}
        shared = Part(self.model, pooled=self.model.pool != "series")
        self._parts = [shared] if shared.adapter.pooled else []
        if self._parts:
            with shared.named():
                shared.adapter.fit(members, task)
        else:
            for member in self._members(_trading(histories)):
                self._part_for(member.name, task)

    def _part_for(self, name: str, task: bench.Task) -> Part:
        """A series that did not trade on the fit's last day is fitted only if it trades again."""
        if self._parts:
            return self._parts[0]
        if name not in self._own:
            number, training = self._training[name]
            self._own[name] = Part(self.model, name, number).fit(training, task, f"on {name}")
        return self._own[name]

    @property
    def can_update(self) -> bool:
        return any(part.adapter.can_update for part in (*self._parts, *self._own.values()))

    def update_panel(self, histories: Sequence[bench.History], task: bench.Task) -> None:
        if self._parts:
            self._parts[0].adapter.update(self._members(histories), task)
            return
        for member in self._members(_trading(histories)):
            self._part_for(member.name, task).update(member, task)

    def predict_panel(
        self, histories: Sequence[bench.History], task: bench.Task
    ) -> list[bench.Forecast]:
        """A series that does not trade on the cutoff has no origin, and gets an empty forecast."""
        trading = _trading(histories)
        index = next((each for each in trading if each.name == self.index), None)
        members = self._members(trading)
        # The members' quantiles do not give the index's, and all series must have the same parts.
        given = [replace(each, quantiles=None) for each in self._predict_members(members, task)]
        if not all(forecast.parts() for forecast in given):
            raise bench.Decline(f"needs points or p_up, and {self.model} gives only quantiles")
        forecasts = {member.name: each for member, each in zip(members, given, strict=True)}
        if index is not None:
            forecasts[index.name] = _index_forecast(index, members, given)
        return [forecasts.get(history.name, bench.Forecast()) for history in histories]

    def _predict_members(
        self, members: list[bench.History], task: bench.Task
    ) -> list[bench.Forecast]:
        if members and self._parts and self._parts[0].adapter.predicts_panel:
            return self._parts[0].adapter.predict_panel(members, task)
        return [self._part_for(each.name, task).predict(each, task) for each in members]

    def _members(self, histories: Sequence[bench.History]) -> list[bench.History]:
        return [history for history in histories if history.name != self.index]

    def _choices(self) -> dict[str, str | float]:
        return {"members": self._count}


def _trading(histories: Sequence[bench.History]) -> list[bench.History]:
    """The series that have a row on the cutoff date."""
    lasts = [history.dates.values[-1] for history in histories]
    cutoff = max(lasts)
    return [history for history, last in zip(histories, lasts, strict=True) if last == cutoff]


def _index_forecast(
    index: bench.History, members: list[bench.History], forecasts: list[bench.Forecast]
) -> bench.Forecast:
    lasts = np.array([member.y[-1] for member in members])
    are_returns = index.kind == "stationary"
    counted = np.flatnonzero(are_returns | (lasts > 0))
    if not len(counted):
        raise bench.Decline(
            f"no member of {index.name} has a price on {index.dates[-1]:%Y-%m-%d}; "
            "keep the test period to dates that they share"
        )
    given = stacked([forecasts[number] for number in counted])
    if "point" in given and not are_returns:
        given["point"] = given["point"] / lasts[counted, None]
    means = {name: values.mean(axis=0) for name, values in given.items()}
    if "point" in means and not are_returns:
        means["point"] *= index.y[-1]
    return bench.Forecast(**means)
