"""The columns that are known in advance: the calendar's, and those that `--known` declares."""

from collections.abc import Sequence

import pandas as pd

from bench.core.columns import column_name
from bench.core.contract import Floats
from bench.data.frequency import Frequency

CALENDAR_NAMES = ("calendar", *(f"calendar_{part}" for part in ("month", "day", "weekday", "hour")))


def calendar_columns(dates: pd.DatetimeIndex, frequency: Frequency) -> dict[str, Floats]:
    """The columns that `--covariates calendar` adds. The dates may lie after the data's end."""
    parts = {"month": dates.month}
    if frequency.gap_days < 1.5:
        parts |= {"day": dates.day, "weekday": dates.dayofweek}
    if frequency.name == "intraday":
        parts["hour"] = dates.hour + dates.minute / 60
    return {f"calendar_{name}": values.to_numpy("float64") for name, values in parts.items()}


def known_names(declared: Sequence[str]) -> list[str]:
    names = (column_name(name) for text in declared for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))
