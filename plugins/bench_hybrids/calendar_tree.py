"""A decision tree on what the calendar says of each step."""

import calendar
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge

import bench
from bench_hybrids.holidays import Holidays, month, month_bounds, weekday

_NEAR_HOLIDAY = 2
_MIN_ROWS = 20


@dataclass
class CalendarTree(bench.Batched):
    """A decision tree on weekday, month, turn of month, holidays and columns known in advance."""

    depth: Annotated[bench.Count, "Most splits on the way to a leaf."] = 6
    min_leaf: Annotated[bench.Count, "Fewest training rows in a leaf."] = 10
    evidence: Annotated[
        float, Ge(0), "Standard errors by which the two sides of a split must differ."
    ] = 3.5

    def fit(self, history: bench.History, task: bench.Task) -> None:
        from sklearn.tree import DecisionTreeRegressor

        bench.require_rows(history, _MIN_ROWS)
        self._changes = bench.Changes.fit(history)
        self._holidays = Holidays.fit(history.dates.values.astype("M8[D]"))
        events = self._events(history, 1, len(history.y))
        self._names = list(events)
        changes = self._changes.encode(history.y)[1:]
        self._tree = DecisionTreeRegressor(
            max_depth=self.depth,
            min_samples_leaf=self.min_leaf,
            # The changes have unit variance, so a split gains its squared t statistic over n.
            min_impurity_decrease=self.evidence**2 / len(changes),
            random_state=0,  # only breaks ties
        )
        weights = None if history.weights is None else history.weights[1:]
        self._tree.fit(np.column_stack(list(events.values())), changes, weights)
        self.chosen = {"events": ", ".join(self._importances()) or "none"}

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        events = self._events(history, int(ends[0]), int(ends[-1]) + task.horizon)
        by_row = self._tree.predict(np.column_stack([events[name] for name in self._names]))
        encoded = by_row[ends[:, None] - ends[0] + np.arange(task.horizon)]
        return bench.Forecast(point=self._changes.decode(encoded, history.y[ends - 1]))

    def details(self) -> bench.Details:
        used = self._importances()
        table: dict[str, Any] = {"event": list(used), "share of the gain": list(used.values())}
        facts = {"leaves": int(self._tree.get_n_leaves())}
        return bench.Details(facts=facts, tables={"events": table} if used else {})

    def _importances(self) -> dict[str, float]:
        shares = self._tree.feature_importances_
        return {self._names[i]: float(shares[i]) for i in np.argsort(-shares) if shares[i] > 0}

    def _events(self, history: bench.History, first: int, stop: int) -> dict[str, bench.Floats]:
        """For the rows from `first` to before `stop`, each from itself and the row before."""
        rows = slice(first - 1, stop)
        times = np.concatenate([history.dates.values, history.ahead.dates.values])[rows]
        all_days = times.astype("M8[D]")
        days, holidays, week = all_days[1:], self._holidays, self._holidays.weekmask
        start, end = month_bounds(days)
        into, left = np.busday_count(start, days, week), np.busday_count(days, end, week)
        events = {
            **{name: weekday(days) == number for number, name in enumerate(calendar.day_name)},
            **{name: month(days) == n for n, name in enumerate(calendar.month_name[1:])},
            "time of day": (times[1:] - days) / np.timedelta64(1, "m"),
            "turn of month": (into < 3) | (left <= 1),
            "days into month": into,
            "days left in month": left,
            "days to holiday": holidays.distance(days, 1, _NEAR_HOLIDAY),
            "days since holiday": holidays.distance(days, -1, _NEAR_HOLIDAY),
            "days closed before": np.busday_count(all_days[:-1] + 1, days, week).clip(0),
        }
        for name, ahead in history.ahead.covariates.items():
            known = np.concatenate([history.covariates[name], ahead])[rows]
            # An event that lifts one row's value lowers the next row's change.
            events |= {f"column {name}": known[1:], f"column {name} a row before": known[:-1]}
        return {name: np.asarray(values, np.float64) for name, values in events.items()}
