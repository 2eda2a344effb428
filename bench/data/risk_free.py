"""`--risk-free`: the annual rate that cash earns at each cutoff."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.core.contract import date_text
from bench.core.errors import InputError
from bench.core.settings.fields import is_rate
from bench.data.checks import tidy, usable_rows
from bench.data.fetching import fetch_with_options
from bench.data.frequency import infer_frequency
from bench.data.selection import pick_column
from bench.registry.plugins import Registry

# The first two are rates a year, and the others returns for one row.
_UNITS = ("annual_percent", "annual_fraction", "percent", "fraction")
_FAMA_FRENCH = "rf"  # their bill rate is in percent per row
_PLAUSIBLE = (0.0025, 0.25)  # the highest annual rate is above one, the median below the other
_MAX_AGE_DAYS = 45  # of the last rate, at the last cutoff
_YEAR = pd.Timedelta(days=365.25)


@dataclass(frozen=True, eq=False)
class RiskFree:
    setting: str | None  # the option's text that gives these rates again, from any directory
    rates: pd.Series | None = None  # annual, by date

    def added_to(self, origins: pd.DataFrame) -> pd.DataFrame:
        return origins.assign(risk_free=self.at(pd.DatetimeIndex(origins["cutoff"])))

    def at(self, cutoffs: pd.DatetimeIndex) -> np.ndarray:
        """The latest rate at each cutoff."""
        if self.rates is None:
            return np.full(len(cutoffs), float((self.setting or "0").removesuffix("%")) / 100)
        dates, first, last = self.rates.index, cutoffs.min(), cutoffs.max()
        max_age = pd.Timedelta(days=max(_MAX_AGE_DAYS, 2 * infer_frequency(dates).gap_days))
        if first < dates[0] or last > dates[-1] + max_age:
            raise InputError(
                f"--risk-free has rates from {date_text(dates[0])} to {date_text(dates[-1])}, "
                f"but the cutoffs run from {date_text(first)} to {date_text(last)}."
            )
        return self.rates.to_numpy()[dates.searchsorted(cutoffs, "right") - 1]


def load_risk_free(given: str | None, registry: Registry, refresh: bool) -> RiskFree:
    if given is None or is_rate(given):
        return RiskFree(given)
    try:
        fetched, options = fetch_with_options(given, ("unit",), registry, refresh)
        table = tidy(fetched.name, fetched.frame)
        wanted = options.get("column") or (_FAMA_FRENCH if _FAMA_FRENCH in table.columns else None)
        column = pick_column(fetched.name, table, wanted)
        series, *others = usable_rows(fetched.name, table, column, "level")[0].series(column)
        if others:
            raise InputError("it holds several series. Name one with column=.")
        rates = pd.Series(series.y, series.dates)
        return RiskFree(fetched.pinned, _annual(rates, column, options.get("unit")))
    except InputError as error:
        raise InputError(f"--risk-free {given!r}: {error}") from None


def _annual(values: pd.Series, column: str, given: str | None) -> pd.Series:
    unit = ("percent" if column == _FAMA_FRENCH else "annual_percent") if given is None else given
    remedy = f"Give its unit after its name, as in unit={', unit='.join(_UNITS)}."
    if unit not in _UNITS:
        raise InputError(f"there is no unit {unit!r}. {remedy}")
    rates = values * (0.01 if unit.endswith("percent") else 1.0)
    if not unit.startswith("annual"):
        rates = (1 + rates) ** _rows_per_year(rates.index) - 1
    is_plausible = rates.abs().max() > _PLAUSIBLE[0] and rates.median() < _PLAUSIBLE[1]
    if given is None and not is_plausible:
        raise InputError(
            f"read as {unit}, its rates would be from {rates.min():.2%} to {rates.max():.2%} a "
            f"year. It must hold interest rates, not prices. {remedy}"
        )
    return rates


def _rows_per_year(dates: pd.DatetimeIndex) -> float | np.ndarray:
    """Counted around each date, as exchanges once opened on Saturdays."""
    frequency = infer_frequency(dates)
    if frequency.gap_days > 1 or dates[-1] - dates[0] < _YEAR:
        return frequency.rows_per_year
    ends = dates.where(dates > dates[0] + _YEAR, dates[0] + _YEAR)
    return dates.searchsorted(ends, "right") - dates.searchsorted(ends - _YEAR, "right")
