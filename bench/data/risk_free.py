"""`--risk-free`: the annual rate that cash earns at each cutoff."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.core.contract import date_text
from bench.core.errors import InputError
from bench.core.settings.fields import is_rate
from bench.data.checks import pick_target, tidy, usable_rows
from bench.data.covariates import fetch_with_options
from bench.data.frequency import infer_frequency
from bench.registry.plugins import Registry

# What a value is multiplied by, and whether it is the return of one row rather than of a year.
_UNITS = {
    "annual_percent": (0.01, False),
    "annual_fraction": (1.0, False),
    "percent": (0.01, True),
    "fraction": (1.0, True),
}
_FAMA_FRENCH = "rf"  # their bill rate is in percent per row
_PLAUSIBLE = (0.0025, 0.25)  # for the highest and the median annual rate
_PATIENCE_DAYS = 45
_YEAR = pd.Timedelta(days=365.25)


@dataclass(frozen=True, eq=False)
class RiskFree:
    setting: str | None  # gives these rates again, from any directory
    rates: pd.Series | None = None  # annual, by date

    def added_to(self, origins: pd.DataFrame) -> pd.DataFrame:
        return origins.assign(risk_free=self.at(pd.DatetimeIndex(origins["cutoff"])))

    def at(self, cutoffs: pd.DatetimeIndex) -> np.ndarray:
        """The latest rate at each cutoff."""
        if self.rates is None:
            return np.full(len(cutoffs), float((self.setting or "0").removesuffix("%")) / 100)
        dates, first, last = self.rates.index, cutoffs.min(), cutoffs.max()
        patience = pd.Timedelta(days=max(_PATIENCE_DAYS, 2 * infer_frequency(dates).gap_days))
        if first < dates[0] or last > dates[-1] + patience:
            raise InputError(
                f"--risk-free has rates from {date_text(dates[0])} to {date_text(dates[-1])}, "
                f"but the cutoffs run from {date_text(first)} to {date_text(last)}."
            )
        return self.rates.to_numpy()[dates.searchsorted(cutoffs, "right") - 1]


def load_risk_free(given: str | None, registry: Registry, refresh: bool) -> RiskFree:
    if given is None or is_rate(given):
        return RiskFree(given)
    try:
        fetched, pinned, options = fetch_with_options(given, ("unit",), registry, refresh)
        table = tidy(fetched.name, fetched.frame)
        wanted = options.get("column") or (_FAMA_FRENCH if _FAMA_FRENCH in table.columns else None)
        column = pick_target(fetched.name, table, wanted)
        series, *others = usable_rows(fetched.name, table, column, "level")[0].series(column)
        if others:
            raise InputError("it holds several series. Name one with column=.")
        return RiskFree(pinned, _annual(pd.Series(series.y, series.dates), column, options))
    except InputError as error:
        raise InputError(f"--risk-free {given!r}: {error}") from None


def _annual(values: pd.Series, column: str, options: dict[str, str]) -> pd.Series:
    unit = options.get("unit", "percent" if column == _FAMA_FRENCH else "annual_percent")
    remedy = f"Give its unit after its name, as in unit={', unit='.join(_UNITS)}."
    if unit not in _UNITS:
        raise InputError(f"there is no unit {unit!r}. {remedy}")
    factor, is_per_row = _UNITS[unit]
    rates = values * factor
    if is_per_row:
        rates = (1 + rates) ** _rows_per_year(rates.index) - 1
    is_plausible = rates.abs().max() > _PLAUSIBLE[0] and rates.median() < _PLAUSIBLE[1]
    if "unit" not in options and not is_plausible:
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
