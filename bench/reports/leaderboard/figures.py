"""The board's figures. Which there are follows from the scores alone."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.reports.leaderboard.sentences import baseline_name, compared
from bench.reports.page import Page
from bench.runs.run import RunData
from bench.scoring.losses import Losses
from bench.scoring.outcomes import Outcomes
from bench.scoring.scores import BUY_AND_HOLD
from bench.scoring.trading import Trader
from bench.scoring.verdict import loss_differences

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FIGURES = ("forecasts", "relative-error", "advantage", "growth")
_MOST_LINES = 6
_MOST_ROWS = 60
_LAST_ORIGINS = 120
_HOPELESS = 1.1  # of rel_rmse
_BEHIND = {"color": "0.7", "linewidth": 4}  # still seen under a model that always calls up
_COLOURS = {
    "better": "#009E73",
    "unverified": "#E69F00",
    "same": "#0072B2",
    "worse": "#D55E00",
    "untested": "0.5",
}


def add_figures(page: Page, run: RunData) -> None:
    scores, drawing = run.scores, _Drawing(run)
    if not drawing.best or run.record.test.origins < 2:
        return
    rival, horizon = baseline_name(run), run.settings.horizon
    which = f"the {_MOST_LINES} best models" if len(drawing.best) > _MOST_LINES else "each model"
    page.heading("Figures")
    page.figure(
        "forecasts",
        "The best-ranked model's last forecasts. On a price any forecast looks close, as it starts "
        "from the last value.",
        drawing.forecasts,
        3.6 if horizon == 1 else 6.2,
    )
    if "rel_rmse" in scores and (rows := len(drawing.intervals)):
        caption = f"RMSE relative to {rival}, with 95% intervals. Left of the line is better."
        page.figure("relative-error", caption, drawing.relative_error, 1.1 + 0.22 * rows)
    page.figure(
        "advantage",
        f"The squared error of {rival} minus that of {which}, added up over time. "
        "A line rises while its model is winning; ↓ marks one that ends below the chart.",
        drawing.advantage,
    )
    if run.record.findings.references.get(BUY_AND_HOLD):
        caption = f"What 1 grows to by trading on {which} at the cutoff's close, after costs."
        if len(drawing.best) > _MOST_LINES:
            caption += " They are picked in hindsight, which flatters them."
        page.figure("growth", caption, drawing.growth)


class _Drawing:
    def __init__(self, run: RunData) -> None:
        self._run, scores = run, run.scores
        self.best = list(compared(run)["model"])
        self.intervals = scores[scores["rel_rmse_low"].notna()].head(_MOST_ROWS)

    @cached_property
    def _outcomes(self) -> Outcomes:
        run = self._run
        return Outcomes(run.forecasts, run.origins, run.settings.baseline)

    def forecasts(self, figure: Figure) -> None:
        table, model = self._run.forecasts, self.best[0]
        series = self._outcomes.origins.names[0]
        rows = table[table["model"] == model]
        rows = rows[rows["unique_id"] == series]
        steps = sorted({1, self._run.settings.horizon})
        for step, axes in zip(steps, figure.subplots(len(steps), squeeze=False)[:, 0], strict=True):
            shown = rows[rows["step"] == step].tail(_LAST_ORIGINS)
            for label, low, high, alpha in (
                ("95%", "q0.025", "q0.975", 0.12),
                ("80%", "q0.1", "q0.9", 0.2),
            ):
                if low in shown and shown[low].notna().all():
                    band = shown["ds"], shown[low], shown[high]
                    axes.fill_between(
                        *band, color="C0", alpha=alpha, linewidth=0, label=f"{label} band"
                    )
            axes.plot(shown["ds"], shown["y_hat"], color="C0", label="forecast")
            axes.plot(shown["ds"], shown["y"], color="black", label="actual")
            axes.set_title(f"{_short(model)} on {_short(series)}, step {step}")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")

    def relative_error(self, figure: Figure) -> None:
        rows, axes = self.intervals, figure.subplots()
        low, high = rows["rel_rmse_low"], rows["rel_rmse_high"]
        # A few hopeless models must not squeeze the contenders into a dot.
        spread = np.maximum(high - 1, 1 - low).clip(upper=1e6)
        reach = max(4 * float(np.median(spread[_are_contenders(rows)])), 1e-4)
        left, right = min(low.min(), 1), max(min(high.max(), 1 + reach), 1)
        margin = max(right - left, 1e-3) * 0.04
        for place, row in enumerate(rows.itertuples()):
            colour = _COLOURS[row.verdict]
            axes.plot([row.rel_rmse_low, row.rel_rmse_high], [place] * 2, color=colour, linewidth=2)
            axes.plot(row.rel_rmse, place, "o", color=colour, markersize=5)
            if row.rel_rmse > right:
                box = {"facecolor": "white", "linewidth": 0, "pad": 1}
                text = f"{row.rel_rmse:.3g} →"
                edge = right + margin
                axes.text(
                    edge, place, text, color=colour, ha="right", va="center", size=9, bbox=box
                )
        axes.axvline(1, color="black", linewidth=1)
        axes.set_yticks(range(len(rows)), [_short(model) for model in rows["model"]], size=9)
        axes.set(xlim=(left - margin, right + margin), ylim=(len(rows) - 0.4, -0.6))
        axes.set_title("rel_rmse")
        seen = [verdict for verdict in _COLOURS if verdict in set(rows["verdict"])]
        _legend(figure, {v: axes.plot([], [], "o-", color=_COLOURS[v])[0] for v in seen})

    def advantage(self, figure: Figure) -> None:
        from matplotlib.ticker import PercentFormatter

        axes, origins = figure.subplots(), self._outcomes.origins
        shown = self._run.scores.set_index("model").loc[self.best[:_MOST_LINES]]
        rival = axes.axhline(0, color="black", linewidth=1)
        gains, lines = {}, {}
        for model in shown.index:
            losses = Losses.of(self._outcomes[model])
            dates = origins.dates[np.unique(origins.date[~np.isnan(losses.baseline[:, 0])])]
            gains[model] = -loss_differences(losses, origins).cumsum() / max(len(dates), 1)
            (lines[model],) = axes.plot(dates, gains[model])
        floor = _zoom(axes, [gains[model] for model in shown.index[_are_contenders(shown)]])
        lines = {"↓ " * bool((gains[m][-1:] < floor).any()) + m: lines[m] for m in lines}
        axes.set_title("Cumulative advantage, as a share of the baseline's total squared error")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        _legend(figure, {baseline_name(self._run): rival} | lines)

    def growth(self, figure: Figure) -> None:
        run, axes = self._run, figure.subplots()
        outcomes = self._outcomes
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


def _are_contenders(scores: pd.DataFrame) -> pd.Series:
    """The models that set a figure's scale: all of them, if none is near the baseline."""
    near = ~(scores.reindex(columns=["rel_rmse"])["rel_rmse"] > _HOPELESS)
    return near | (not near.any())


def _zoom(axes: Axes, curves: list[Any]) -> float:
    """Lets other lines run off the bottom, which it returns."""
    values = np.concatenate([[0], *curves])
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
