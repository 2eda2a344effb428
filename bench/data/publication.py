"""When a covariate's value became known, which is seldom on the date it carries."""

import re

import numpy as np
import pandas as pd

from bench.core.errors import InputError
from bench.data.frequency import Frequency
from bench.data.long_table import Dates

# A date does not say which of two markets closed first, nor a time which zone it is in.
# Even the VIX closes after the S&P 500.
NEXT_DAY = "1d"
_MONTHS_TO_PUBLISH = {1: 2, 3: 3, 12: 12}  # after the end of a period of so many months
_WEEKLY_LAG = "14d"  # a week may be dated by its first day, and come out a week after its last
_UNITS = {
    "days": "|d|days?",
    "weeks": "w|weeks?",
    "months": "m|mo|months?",
    "years": "y|years?",
    "hours": "h|hours?",
    "minutes": "min|minutes?",
}


def known_from(
    dates: Dates, own: Frequency, target: Frequency, lag: str | None
) -> tuple[Dates, str]:
    """The first date of the target's that may see each value, and that rule in words."""
    if own.name == "intraday":
        return _after_bars(dates, lag, own, target)
    if lag is not None:
        return _lagged(dates, lag, own, target)
    if own.months:
        return _published(dates, own.months), _rule(own)
    if own.name == "weekly":
        return _lagged(dates, _WEEKLY_LAG, own, target)
    if own.gap_days >= 6:
        raise InputError(
            "its dates are irregular, so no publication lag is safe. Give one after its name, "
            "as in lag=90d, or lag=0 if each value was public on its date."
        )
    return _lagged(dates, "0d" if target.name == "intraday" else NEXT_DAY, own, target)


def is_published_late(column: str) -> bool:
    """FRED's daily series that come out weekly or are backdated, in a file of any layout."""
    return bool(re.fullmatch(r"dex(us..|..us)|dtwex\w+|dcoil\w+|dhhngsp|usrecd[mp]?", column))


def is_held_back(own: Frequency, target: Frequency) -> bool:
    """Whether the default lag is only for want of knowing which market or clock is ahead."""
    return own.gap_days < 6 and (own.name == "intraday") == (target.name == "intraday")


def _after_bars(
    dates: Dates, lag: str | None, own: Frequency, target: Frequency
) -> tuple[Dates, str]:
    """Bars are often dated by their start, so a longer bar ends after the target's does."""
    minutes = max(0, round((own.gap_days - target.gap_days) * 24 * 60))
    ended = _lagged(dates, f"{minutes}min", own, target)
    if lag is None and not is_held_back(own, target):
        return ended
    lagged = _lagged(dates, NEXT_DAY if lag is None else lag, own, target)
    return lagged if lagged[0][0] >= ended[0][0] else ended


def _rule(own: Frequency) -> str:
    period = own.name.removesuffix("ly")
    return f"{_MONTHS_TO_PUBLISH[own.months]} months after its {period} ends"


def _published(dates: Dates, months: int) -> Dates:
    """A date early in a month may be its period's first day; a late one is in its last month."""
    month = dates.astype("datetime64[M]").astype(np.int64)
    after = np.where(
        pd.DatetimeIndex(dates).day < 25, month + months, (month // months + 1) * months
    )
    return (after + _MONTHS_TO_PUBLISH[months]).astype("datetime64[M]").astype(dates.dtype)


def _lagged(dates: Dates, lag: str, own: Frequency, target: Frequency) -> tuple[Dates, str]:
    count, unit = _parsed(lag)
    try:
        moments = pd.DatetimeIndex(dates) + pd.DateOffset(**{unit: count})
    except (OverflowError, ValueError):
        raise InputError(f"lag={lag} is too long.") from None
    rule = f"{count} {unit.removesuffix('s') if count == 1 else unit} after its date"
    rule = rule if count else "from its date"
    if target.name == "intraday" != own.name and unit not in ("hours", "minutes"):
        next_day = moments.normalize() + pd.Timedelta(days=1)
        return next_day.to_numpy(), f"{rule}, once that day is over"
    return moments.to_numpy(), rule


def _parsed(lag: str) -> tuple[int, str]:
    for unit, spellings in _UNITS.items():
        if found := re.fullmatch(rf"(\d{{1,4}}) ?(?:{spellings})", lag.strip().lower()):
            return int(found[1]), unit
    raise InputError(
        f"lag={lag} is not a lag. Write it as 0, 45d, 2w, 4m (months), 1y, 9h or 30min."
    )
