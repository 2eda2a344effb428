"""The board's figures. The scores alone decide which figures a board has."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bench.core.specs.metrics import Outcome
from bench.reports.leaderboard.sentences import compared
from bench.reports.page import Page
from bench.runs.run_data import RunData
from bench.scoring.losses import parity
from bench.scoring.outcomes import Outcomes
from bench.scoring.scores import BUY_AND_HOLD
from bench.scoring.trading import Trader

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURES = ("forecasts", "relative-error", "advantage", "calibration", "growth")
_MOST_LINES = 6
_MOST_ROWS = 60
_LAST_ORIGINS = 120
_CALIBRATION_BINS = 10
_FAR_BEHIND = 1.1  # a model with a higher score is ignored when the axis limits are chosen
# Buy-and-hold's line is wide, so that it stays visible under a model that always predicts a rise.
_BEHIND = {"color": "0.7", "linewidth": 4}
_WHITE_BOX = {"facecolor": "white", "linewidth": 0, "pad": 1}
_INTERVALS = {"95% interval": ("q0.025", "q0.975", 0.12), "80% interval": ("q0.1", "q0.9", 0.2)}
_COLOURS = {
    "better": "#009E73",
    "unverified": "#E69F00",
    "same": "#0072B2",
    "worse": "#D55E00",
    "untested": "0.5",
}


def add_figures(page: Page, run: RunData) -> None:
    findings, drawing = run.record.findings, _Drawing(run)
    if not drawing.best or run.record.test.origins < 2:
        return
    task, baseline = findings.task, findings.baseline_title
    which = f"the {_MOST_LINES} best models" if len(drawing.best) > _MOST_LINES else "each model"
    page.heading("Figures")
    if task.needs == "p_up":
        caption = (
            f"How often the series rose, by the chance that {which} gave it. Each point holds "
            "an equal share of the forecasts. The points of a calibrated model lie on the diagonal."
        )
        page.figure("calibration", caption, drawing.calibration, 5)
    else:
        caption = (
            "The last forecasts of the best-ranked model. On a price any forecast looks close, as "
            "it starts from the last value."
        )
        height = 3.6 if run.settings.horizon == 1 else 6.2
        page.figure("forecasts", caption, drawing.forecasts, height)
    if any(m.name == task.score for m in findings.metrics) and (rows := len(drawing.intervals)):
        caption = (
            f"Each model's {task.mean_name} relative to that of {baseline}, with a 95% interval. "
            "Left of the line is better."
        )
        page.figure("relative-error", caption, drawing.relative_error, 1.1 + 0.22 * rows)
    caption = (
        f"The {task.loss_name} of {baseline} minus that of {which}, added up over time. "
        "A line rises while its model is winning; ↓ marks one that ends below the chart."
    )
    page.figure("advantage", caption, drawing.advantage)
    if findings.references.get(BUY_AND_HOLD):
        caption = f"What 1 grows to by trading on {which} at the cutoff's close, after costs."
        if len(drawing.best) > _MOST_LINES:
            caption += " They are picked in hindsight, which flatters them."
        page.figure("growth", caption, drawing.growth)


class _Drawing:
    def __init__(self, run: RunData) -> None:
        self._run, scores = run, run.scores
        self._task, self._low = run.record.findings.task, f"{run.record.findings.task.score}_low"
        self.best = list(compared(run)["model"])
        self.intervals = scores[scores[self._low].notna()].head(_MOST_ROWS)

    @cached_property
    def _outcomes(self) -> Outcomes:
        return Outcomes(self._run.forecasts, self._run.origins, self._task.needs)

    def forecasts(self, figure: Figure) -> None:
        model, series = self.best[0], self._run.origins["unique_id"].iloc[0]
        rows = self._run.forecasts[self._run.forecasts["model"] == model]
        rows = rows[rows["unique_id"] == series]
        steps = sorted({1, self._run.settings.horizon})
        for step, axes in zip(steps, figure.subplots(len(steps), squeeze=False)[:, 0], strict=True):
            shown = rows[rows["step"] == step].tail(_LAST_ORIGINS)
            for label, (low, high, alpha) in _INTERVALS.items():
                if low in shown and shown[low].notna().all():
                    area = shown["ds"], shown[low], shown[high]
                    axes.fill_between(*area, color="C0", alpha=alpha, linewidth=0, label=label)
            axes.plot(shown["ds"], shown["y_hat"], color="C0", label="forecast")
            axes.plot(shown["ds"], shown["y"], color="black", label="actual")
            axes.set_title(f"{_short(model)} on {_short(series)}, step {step}")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")

    def calibration(self, figure: Figure) -> None:
        from matplotlib.ticker import PercentFormatter

        axes, lines = figure.subplots(), {}
        for model in self.best[:_MOST_LINES]:
            (lines[model],) = axes.plot(*calibration_curve(self._outcomes[model]), "o-")
        lines["calibrated"] = axes.axline((0.5, 0.5), slope=1, color="black", linewidth=1)
        axes.set(title="Calibration", xlabel="Forecast chance of a rise", ylabel="Share of rises")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        _legend(figure, lines)

    def relative_error(self, figure: Figure) -> None:
        rows, axes, score = self.intervals, figure.subplots(), self._task.score
        low, high, level = rows[self._low], rows[f"{score}_high"], parity(self._task.comparison)
        # Limit the axis, so that a few very poor models do not make the other intervals unreadable.
        spread = np.maximum(high - level, level - low).clip(upper=1e6)
        reach = max(4 * float(np.median(spread[self._sets_the_scale(rows)])), 1e-4)
        left, right = min(low.min(), level), max(min(high.max(), level + reach), level)
        margin = max(right - left, 1e-3) * 0.04
        colours = rows["verdict"].map(_COLOURS)
        axes.hlines(range(len(rows)), low, high, colours, linewidth=2)
        axes.scatter(rows[score], range(len(rows)), 25, colours)
        style: Any = {"ha": "right", "va": "center", "size": 9, "bbox": _WHITE_BOX}
        for place, (value, colour) in enumerate(zip(rows[score], colours, strict=True)):
            if value > right:
                axes.text(right + margin, place, f"{value:.3g} →", color=colour, **style)
        axes.axvline(level, color="black", linewidth=1)
        axes.set_yticks(range(len(rows)), [_short(model) for model in rows["model"]], size=9)
        axes.set(xlim=(left - margin, right + margin), ylim=(len(rows) - 0.4, -0.6), title=score)
        seen = [verdict for verdict in _COLOURS if verdict in set(rows["verdict"])]
        _legend(figure, {v: axes.plot([], [], "o-", color=_COLOURS[v])[0] for v in seen})

    def advantage(self, figure: Figure) -> None:
        from matplotlib.ticker import PercentFormatter

        axes, losses = figure.subplots(), self._run.losses
        shown = self._run.scores.set_index("model").loc[self.best[:_MOST_LINES]]
        lines = {self._run.record.findings.baseline_title: axes.axhline(0, color="black", lw=1)}
        gains = {}
        for model in shown.index:
            rows = losses[losses["model"] == model].set_index("cutoff")
            gains[model] = (rows["baseline_loss"] - rows["loss"]).cumsum() / max(len(rows), 1)
        curves = {model: axes.plot(gain)[0] for model, gain in gains.items()}
        floor = _zoom(axes, [gains[model] for model in shown.index[self._sets_the_scale(shown)]])
        for model, curve in curves.items():
            lines[f"↓ {model}" if (gains[model].tail(1) < floor).any() else model] = curve
        if self._task.comparison == "difference":
            axes.set_title("Cumulative advantage, divided by the number of cutoffs")
        else:
            axes.set_title("Cumulative advantage, as a share of the baseline's total loss")
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        _legend(figure, lines)

    def _sets_the_scale(self, scores: pd.DataFrame) -> pd.Series:
        """Which models set the axis limits: those near the baseline, or all if none is near."""
        near = ~(scores[self._task.score] > _FAR_BEHIND)
        return near | (not near.any())

    def growth(self, figure: Figure) -> None:
        run, outcomes, axes = self._run, self._outcomes, figure.subplots()
        trader = Trader(outcomes, run.settings, run.record.metadata.origins_per_year)
        portfolios = {BUY_AND_HOLD: trader.buy_and_hold()}
        portfolios |= {m: trader.follow(outcomes[m]) for m in self.best[:_MOST_LINES]}
        lines = {}
        for name, portfolio in portfolios.items():
            if portfolio:
                style: Any = _BEHIND if name == BUY_AND_HOLD else {}
                (lines[name],) = axes.plot(portfolio.dates, portfolio.wealth()[1:], **style)
        if axes.get_ylim()[1] > 20:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
        axes.set_title("Growth of 1")
        _legend(figure, lines)


def calibration_curve(outcomes: Sequence[Outcome]) -> tuple[pd.Series, pd.Series]:
    """The mean forecast probability and the observed share of rises, in equal-sized bins."""
    moves = np.concatenate([outcome.moves().ravel() for outcome in outcomes])
    chances = np.concatenate([np.ravel(outcome.p_up) for outcome in outcomes])  # type: ignore[arg-type]
    rows = pd.DataFrame({"chance": chances, "rose": moves > 0})[np.abs(moves) == 1]
    bins = np.ceil(rows["chance"].rank(method="max", pct=True) * _CALIBRATION_BINS)
    means = rows.groupby(bins).mean()
    return means["chance"], means["rose"]


def _zoom(axes: Axes, curves: list[Any]) -> float:
    """Fits the y-axis to `curves` and returns its lower limit. Other lines may fall below it."""
    values = np.concatenate([[0], *curves]).astype(float)
    values = values[np.isfinite(values)]
    bottom, top = axes.get_ylim()
    if span := np.ptp(values):
        highest = max(axes.dataLim.y1, 0)
        axes.set_ylim(max(bottom, values.min() - span), min(top, highest + span / 5))
    return axes.get_ylim()[0]


def _legend(figure: Figure, lines: dict[str, Any]) -> None:
    figure.legend(list(lines.values()), [*map(_short, lines)], loc="outside right upper")


def _short(name: str) -> str:
    return name if len(name) <= 32 else name[:29] + "..."
