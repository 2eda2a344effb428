"""Draws the figures of a diagnosis, each on an empty matplotlib figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bench.commands.diagnose.subject import Subject, standardised
from bench.core.contract import Floats
from bench.core.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from bench.commands.diagnose.patterns import Correlogram

_MOST_POINTS = 6_000
_GREY = "C6"


def series(subject: Subject, figure: Figure) -> None:
    stack = figure.subplots(len(subject.forms), sharex=True)
    for axes, name in zip(stack, subject.forms, strict=True):
        _line(axes, subject, subject.forms[name], linewidth=0.8)
        axes.set_title(printable(subject.dataset.target) if name == "levels" else name.capitalize())


def rolling(subject: Subject, figure: Figure) -> None:
    grid = figure.subplots(2, 2, sharex=True)
    for (top, bottom), name in zip(grid.T, ("levels", subject.changes_name), strict=True):
        recent = pd.Series(subject.forms[name]).rolling(subject.window)
        _line(top, subject, recent.mean())
        _line(bottom, subject, recent.var(), color="C1")
        top.set_title(f"Mean of the {name}")
        bottom.set_title(f"Variance of the {name}")


def decomposition(
    subject: Subject, trend: pd.Series, pattern: pd.Series, remainder: pd.Series, figure: Figure
) -> None:
    seasonal = len(pattern) > 1
    panels = figure.subplot_mosaic([["trend"] * 2, ["rest", "season" if seasonal else "rest"]])
    scale, unit = (100, ", %") if subject.logged else (1, "")
    _line(panels["trend"], subject, subject.y, color=_GREY, linewidth=0.6)
    _line(panels["trend"], subject, np.exp(trend) if subject.logged else trend, linewidth=1.8)
    panels["trend"].set_title("Trend")
    _line(panels["rest"], subject, scale * remainder, linewidth=0.7)
    panels["rest"].set_title(f"Remainder{unit}")
    if seasonal:
        _stems(panels["season"], pattern.index, scale * pattern)
        panels["season"].set(title=f"Seasonal pattern{unit}", xlabel=pattern.index.name)


def correlograms(forms: Mapping[str, Correlogram], figure: Figure) -> None:
    grid = figure.subplots(3, len(forms), squeeze=False)
    for column, (name, found) in zip(grid.T, forms.items(), strict=True):
        panels = {"ACF": found.acf, "PACF": found.pacf, "Inverse ACF": found.inverse_acf}
        for axes, (title, values) in zip(column, panels.items(), strict=True):
            _by_lag(axes, f"{title} of the {name}", values, found.band)


def covariate(
    subject: Subject, name: str, values: Floats, up: Floats, across: Floats, figure: Figure
) -> None:
    """`up` and `across` are the changes of the target and of the covariate."""
    target, label = printable(subject.dataset.target), printable(name)
    levels, changes = figure.subplots(1, 2, width_ratios=[2, 1])
    _line(levels, subject, values, color="C1", linewidth=0.8)
    levels.set_ylabel(label, color="C1")
    levels.set_title("Levels")
    twin = levels.twinx()
    _line(twin, subject, subject.y)
    twin.set_ylabel(target, color="C0")
    twin.grid(False)
    shown = slice(None, None, len(up) // _MOST_POINTS + 1)
    points = standardised(across)[shown], standardised(up)[shown]
    changes.scatter(*points, s=8, alpha=0.4, linewidths=0)
    changes.set(title="Changes, standardised", xlabel=label, ylabel=target)


def residuals(subject: Subject, values: Floats, found: Correlogram, figure: Figure) -> None:
    from scipy.stats import gaussian_kde, norm, probplot

    (over_time, density), (quantiles, by_lag) = figure.subplots(2, 2)
    _line(over_time, subject, values, linewidth=0.7)
    over_time.set_title("Residuals over time")

    scaled = standardised(values)
    grid = np.linspace(-5, 5, 201)
    edges = np.linspace(-5, 5, 61 if len(values) > 300 else 21)
    # Not `density=True`, which would leave the values beyond the edges out of the total.
    weights = np.full(len(scaled), 1 / len(scaled) / (edges[1] - edges[0]))
    density.hist(scaled, edges, weights=weights, color=_GREY, alpha=0.35)
    density.plot(grid, gaussian_kde(scaled)(grid), label="residuals")
    density.plot(grid, norm.pdf(grid), label="normal")
    density.set(title="Density", xlabel="standard deviations")
    density.legend()

    expected, observed = probplot(scaled, fit=False)
    quantiles.scatter(expected, observed, s=8, linewidths=0)
    quantiles.axline((0, 0), slope=1, color="C1")
    quantiles.set(title="Q-Q", xlabel="normal quantiles", ylabel="standard deviations")

    _by_lag(by_lag, "ACF", found.acf, found.band)


def curve(title: str, columns: Mapping[str, Sequence[float] | Floats], figure: Figure) -> None:
    axes = figure.subplots()
    (across, steps), *others = ((printable(n), np.asarray(v)) for n, v in columns.items())
    for _, values in others:
        known = np.isfinite(values)  # a measure that has gaps is still drawn as one line
        axes.plot(steps[known], values[known], marker="." if known.sum() < 30 else "")
    axes.set(title=printable(title), xlabel=across)
    axes.legend(axes.lines, [name for name, _ in others])


def _line(axes: Axes, subject: Subject, values: Any, **style: Any) -> None:
    """Plots the last rows' values. A long series is reduced to each stretch's low and high."""
    dates, values = subject.dates.values[-len(values) :], np.asarray(values)
    if len(values) > _MOST_POINTS:
        starts = np.arange(0, len(values), 2 * len(values) // _MOST_POINTS)
        extremes = [extreme.reduceat(values, starts) for extreme in (np.fmin, np.fmax)]
        dates, values = dates[starts].repeat(2), np.column_stack(extremes).ravel()
    axes.plot(dates, values, **style)
    locator: Any = axes.xaxis.get_major_locator()
    locator.minticks, locator.maxticks = 3, dict.fromkeys(locator.maxticks, 8)


def _by_lag(axes: Axes, title: str, values: Floats, band: Floats) -> None:
    lags = np.arange(1, len(values))
    axes.fill_between(lags, -band[lags], band[lags], color=_GREY, alpha=0.25, linewidth=0)
    _stems(axes, lags, values[1:])
    axes.set(title=title, xlabel="lag")


def _stems(axes: Axes, across: Any, values: Floats) -> None:
    axes.axhline(0, color=_GREY, linewidth=0.8)
    axes.vlines(across, 0, values)
    axes.plot(across, values, ".", markersize=5)
    axes.locator_params(axis="x", integer=True)
