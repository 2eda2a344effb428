"""A market's week and its recurring holidays, learnt from the dates on which it traded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Days = NDArray[np.datetime64]

_MEMORY = np.timedelta64(3653, "D")  # ten years, as markets add and drop holidays
_MIN_CLOSURES = 2
_MIN_CLOSED_SHARE = 0.75
_RULE_SPAN = 10_000  # each kind of rule numbers its days within a span of its own


@dataclass(frozen=True, eq=False)
class Holidays:
    """Predicts holidays, as a history's dates end at the last step and cannot show the next one."""

    weekmask: list[bool]  # the weekdays on which the market trades, from Monday
    rules: NDArray[np.int64]

    @classmethod
    def fit(cls, days: Days) -> "Holidays":
        traded = np.unique(days[days >= days[-1] - _MEMORY])
        counts = np.bincount(weekday(traded), minlength=7)
        weekmask = (counts >= counts.max() / 4).tolist()
        if len(traded) < 2 or np.median(np.diff(traded).astype(int)) > 1:  # weekly or slower
            return cls([True] * 7, np.empty(0, np.int64))
        usual = np.arange(traded[0], traded[-1] + 1)
        usual = usual[np.is_busday(usual, weekmask)]
        rules = _rules_met(usual)
        seen = np.bincount(rules.ravel())
        closed = np.bincount(rules[~np.isin(usual, traded)].ravel(), minlength=len(seen))
        recurring = (closed >= _MIN_CLOSURES) & (closed >= _MIN_CLOSED_SHARE * seen)
        return cls(weekmask, np.flatnonzero(recurring))

    def among(self, days: Days) -> NDArray[np.bool_]:
        return np.isin(_rules_met(days), self.rules).sum(axis=1) > 0

    def distance(self, days: Days, direction: int, most: int) -> NDArray[np.int64]:
        """Weekdays to the next holiday (1) or since the last (-1); `most` + 1 if it is further."""
        roll: Any = "backward" if direction > 0 else "forward"
        found = np.full(len(days), most + 1)
        for offset in range(most, 0, -1):
            found[self.among(np.busday_offset(days, direction * offset, roll, self.weekmask))] = (
                offset
            )
        return found


def weekday(days: Days) -> NDArray[np.int64]:
    return (days.astype(np.int64) + 3) % 7  # 1970 began on a Thursday


def month(days: Days) -> NDArray[np.int64]:
    return days.astype("M8[M]").astype(np.int64) % 12


def month_bounds(days: Days) -> tuple[Days, Days]:
    """The first day of each day's month, and of the next."""
    months = days.astype("M8[M]")
    return months.astype("M8[D]"), (months + 1).astype("M8[D]")


def _rules_met(days: Days) -> NDArray[np.int64]:
    """Each day as a date, an nth weekday, an nth-last weekday and a distance from Easter."""
    import pandas as pd

    start, end = month_bounds(days)
    since, left = (days - start).astype(np.int64), (end - days).astype(np.int64) - 1
    years, places = np.unique(days.astype("M8[Y]"), return_inverse=True)
    easters = np.array([pd.Timestamp(year) + pd.offsets.Easter() for year in years], "M8[D]")
    in_month = 100 * month(days)
    kinds = [
        in_month + since,
        in_month + 10 * (since // 7) + weekday(days),
        in_month + 10 * (left // 7) + weekday(days),
        366 + (days - easters[places]).astype(np.int64),
    ]
    return np.column_stack(kinds) + _RULE_SPAN * np.arange(len(kinds))
