"""When a covariate's value became known, which is seldom on the date that it carries."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bench.core.contract import Floats
from bench.core.errors import InputError
from bench.core.wording import counted
from bench.data.dataset import Dates, LongTable
from bench.data.frequency import Frequency

# The default lag. A date does not say which of two markets closed first, nor a time which zone it
# is in. Even the VIX closes after the S&P 500.
NEXT_DAY = "1d"
# FRED's daily series that are published weekly or backdated. They are recognised in any file.
PUBLISHED_LATE = re.compile(r"dex(us..|..us)|dtwex\w+|dcoil\w+|dhhngsp|usrecd[mp]?")
_MONTHS_TO_PUBLISH = {1: 2, 3: 3, 12: 12}  # after the end of a period of so many months
_WEEKLY_LAG = "14d"  # a week may be dated by its first day, and published a week after its last
_LAG = re.compile(
    r"(\d{1,4}) ?(?:(?P<day>|d|days?)|(?P<week>w|weeks?)|(?P<month>m|mo|months?)"
    r"|(?P<year>y|years?)|(?P<hour>h|hours?)|(?P<minute>min|minutes?))"
)
# About one real bar in eight closes this near its open, so nine of ten hardly ever do.
_SHARE_OF_RANGE, _RECENT_BARS, _NEAR_BARS = 0.1, 10, 9
_KNOWN_AT_BAR_END = ("high", "low", "volume", "adj_high", "adj_low", "adj_volume")


def as_of(values: NDArray[Any], published: Dates, dates: Dates, missing: float) -> NDArray[Any]:
    """The latest value on each date. A value counts only once all before it are published too."""
    latest = np.maximum.accumulate(published).searchsorted(dates, "right") - 1
    return np.append(values, missing)[latest]


def known_from(
    dates: Dates, own: Frequency, target: Frequency, lag: str | None
) -> tuple[Dates, str]:
    """The first date of the target on which each value may be seen, and that rule in words."""
    if lag is None and is_held_back(own, target):
        lag = NEXT_DAY
    if own.name == "intraday":
        # Bars are often dated by their start, so a longer bar ends after the target's does.
        minutes = max(0, round((own.gap_days - target.gap_days) * 24 * 60))
        ended = _lagged(dates, f"{minutes}min", own, target)
        lagged = ended if lag is None else _lagged(dates, lag, own, target)
        return lagged if lagged[0][0] >= ended[0][0] else ended
    if lag is not None:
        return _lagged(dates, lag, own, target)
    if own.months:
        return _after_period(dates, own)
    if own.gap_days >= 6 and own.name != "weekly":
        raise InputError(
            "its dates are irregular, so no publication lag is safe. Give one after its name, "
            "as in lag=90d, or lag=0 if each value was public on its date."
        )
    return _lagged(dates, _WEEKLY_LAG if own.name == "weekly" else "0d", own, target)


def is_held_back(own: Frequency, target: Frequency) -> bool:
    """Whether the default lag is a day, in case the covariate's market closes later."""
    return own.gap_days < 6 and (own.name == "intraday") == (target.name == "intraday")


def _after_period(dates: Dates, own: Frequency) -> tuple[Dates, str]:
    """A date early in a month may be its period's first day; a late one is in its last month."""
    month, wait = dates.astype("datetime64[M]").astype(np.int64), _MONTHS_TO_PUBLISH[own.months]
    is_early = pd.DatetimeIndex(dates).day < 25
    ended = np.where(is_early, month + own.months, (month // own.months + 1) * own.months)
    rule = f"{wait} months after its {own.name.removesuffix('ly')} ends"
    return (ended + wait).astype("datetime64[M]").astype(dates.dtype), rule


def _lagged(dates: Dates, lag: str, own: Frequency, target: Frequency) -> tuple[Dates, str]:
    if not (found := _LAG.fullmatch(lag.strip().lower())):
        examples = "0, 45d, 2w, 4m (months), 1y, 9h or 30min"
        raise InputError(f"lag={lag} is not a lag. Write it as {examples}.")
    count, unit = int(found[1]), str(found.lastgroup)
    try:
        moments = pd.DatetimeIndex(dates) + pd.DateOffset(**{f"{unit}s": count})
    except (OverflowError, ValueError):
        raise InputError(f"lag={lag} is too long.") from None
    rule = f"{counted(count, unit)} after its date" if count else "from its date"
    if target.name == "intraday" != own.name and unit not in ("hour", "minute"):
        moments, rule = moments.normalize() + pd.Timedelta(days=1), f"{rule}, once that day is over"
    return moments.to_numpy(), rule


def delayed(table: LongTable, lags: Mapping[str, str]) -> tuple[dict[str, Floats], dict[str, str]]:
    """The table's own columns as they are seen after their lags, and each one's rule in words."""
    numbers, latest, rules = np.arange(len(table.dates)), {}, {}
    for lag in set(lags.values()):
        moments, rules[lag] = known_from(table.dates, table.frequency, table.frequency, lag)
        seen = [as_of(numbers[rows], moments[rows], table.dates[rows], -1) for rows in table.rows]
        latest[lag] = np.concatenate(seen)
    columns = {n: np.append(table.columns[n], np.nan)[latest[lag]] for n, lag in lags.items()}
    return columns, {name: rules[lag] for name, lag in lags.items()}


def after_early_closes(table: LongTable) -> tuple[dict[str, Floats], int]:
    """Delays high, low and volume by a row in the bars whose close is the price at their start.

    In Yahoo's currency bars the close is the open again, and the range spans the day after it.
    Each bar is judged only by the bars up to it. Also returns the number of such bars.
    """
    columns, codes = table.columns, table.codes
    prefix = "" if "open" in columns else "adj_"
    close = next((c for c in (f"{prefix}close", "price", "last") if c in columns), "")
    if not {close, *(prefix + field for field in ("open", "high", "low"))} <= columns.keys():
        return {}, 0
    ranges = columns[f"{prefix}high"] - columns[f"{prefix}low"]
    near = np.flatnonzero(abs(columns[close] - columns[f"{prefix}open"]) < _SHARE_OF_RANGE * ranges)
    first, last = near[: 1 - _NEAR_BARS], near[_NEAR_BARS - 1 :]
    onsets = last[(last - first < _RECENT_BARS) & (codes[first] == codes[last]), None]
    ends, is_early = table.bounds[codes[onsets] + 1], np.zeros(len(codes), bool)
    is_early[np.minimum(onsets + np.arange(_RECENT_BARS + 1), ends - 1)] = True
    names = [name for name in _KNOWN_AT_BAR_END if name in columns and len(onsets)]
    late = {name: np.where(is_early, np.roll(columns[name], 1), columns[name]) for name in names}
    return late, int(is_early.sum())
