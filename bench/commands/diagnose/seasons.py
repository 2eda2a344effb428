"""Tests for seasonality, and splits a series into trend, seasonal pattern and remainder."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bench.commands.diagnose import plots
from bench.commands.diagnose.patterns import SIGNIFICANCE, SLIGHT_SHARE, reading
from bench.commands.diagnose.subject import FEWEST_SEASONS, Subject, standardised
from bench.core.contract import Floats
from bench.reports.page import Page

_STRONG_SHARE = 0.3


@dataclass(frozen=True)
class Seasonality:
    period: int
    p_value: float  # Kruskal-Wallis: do the values differ by their position in the season?
    share: float  # of their variance that the position explains, beyond chance

    @property
    def strong(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.share >= _STRONG_SHARE


def _positions(subject: Subject) -> pd.Index:
    """Each row's position in its season. They follow the calendar, so holidays shift nothing."""
    dates, season, frequency = subject.dates, subject.season, subject.frequency
    match frequency.name if season == frequency.season else None:
        case "daily" | "trading days":
            return (dates.dayofweek + 1).rename("day of the week (Monday is 1)")
        case "weekly":
            return pd.Index(dates.isocalendar().week.clip(1, 52), "int64", name="week of the year")
        case "monthly":
            return dates.month.rename("month")
        case "quarterly":
            return dates.quarter.rename("quarter")
        case "intraday":
            bars, times = pd.factorize(dates - dates.normalize(), sort=True)
            if len(times) <= 2 * season:  # not ticks, which fall at any time
                return pd.Index(bars + 1, name="bar of the day")
    return pd.Index(np.arange(len(dates)) % season + 1, name="row of the season")


def seasonality(subject: Subject, values: Floats) -> Seasonality | None:
    """Tests `values`, which belong to the subject's last rows."""
    from scipy.stats import kruskal

    if not subject.has_seasons or np.ptp(values) == 0:
        return None
    by_position = pd.Series(standardised(values)).groupby(_positions(subject)[-len(values) :])
    rows, groups = len(values), by_position.ngroups
    if not 1 < groups < rows:
        return None
    explained = min(1.0, float(np.mean(by_position.transform("mean") ** 2)))
    share = max(0.0, 1 - (1 - explained) * (rows - 1) / (rows - groups))
    p_value = kruskal(*(group.to_numpy() for _, group in by_position)).pvalue
    return Seasonality(subject.season, float(p_value), share)


def decompose(subject: Subject) -> tuple[pd.Series, pd.Series, pd.Series]:
    """The classical decomposition of `levels`: trend, pattern by position, and remainder."""
    levels, window = pd.Series(subject.levels), subject.window
    trend = levels.rolling(window).mean().rolling(2 - window % 2).mean().shift(-(window // 2))
    positions = _positions(subject) if subject.has_seasons else np.zeros(len(levels))
    pattern = (levels - trend).groupby(positions).mean()
    pattern -= pattern.mean()
    return trend, pattern, levels - trend - pattern.reindex(positions).to_numpy()


def add_section(page: Page, subject: Subject, test: Seasonality | None, studied: str) -> None:
    page.heading("Is it seasonal?")
    if test:
        advice = "Use a seasonal model." if test.strong else "A seasonal model is worth a backtest."
        if test.share < SLIGHT_SHARE:
            advice = "That is too little to matter much."
        text = reading(
            test.p_value,
            f"A pattern repeats every {test.period:,} rows ({{p}}), and explains {test.share:.1%} "
            f"of the variance of the {studied}. {advice}",
            f"No pattern repeats every {test.period:,} rows ({{p}}). The seasonal part of the "
            "decomposition is noise, and a seasonal model is unlikely to help.",
        )
    elif subject.season > 1:
        text = f"Not tested: that needs {FEWEST_SEASONS} seasons of {subject.season:,} rows."
    else:
        text = "No seasonal period is assumed. Set one with --season."
    page.text(text)
    caption = (
        f"The trend is a centred average of {subject.window:,} rows. It uses later rows, "
        "so it describes the past and cannot be used to forecast."
    )
    draw = partial(plots.decomposition, subject, *decompose(subject))
    page.figure("decomposition", caption, draw, 5.4)
