"""The board's figure."""

import warnings
from pathlib import Path

from bench.models.lineup import BASELINE
from bench.runs.run import Run
from bench.scoring.outcomes import outcomes
from bench.scoring.verdict import loss_differences

FIGURE = "figures/advantage.png"
_MOST_LINES = 8


def draw_figure(run: Run, file: Path) -> bool:
    """Draws the best models' cumulative advantage over naive. False if there is none to draw."""
    scores = run.scores
    best = scores.loc[scores["verdict"].notna() & (scores["model"] != BASELINE), "model"]
    shown = list(best.head(_MOST_LINES))
    results = dict(outcomes(run.forecasts[run.forecasts["model"].isin(shown)], run.origins))
    lines = {model: loss_differences(results[model], run.origins["cutoff"]) for model in shown}
    if not any(len(line) > 1 for line in lines.values()):
        return False

    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(9, 4.2), layout="constrained", facecolor="white")
    axes = figure.subplots()
    handles = [axes.axhline(0, color="black", linewidth=1)]
    for line in lines.values():
        handles += axes.plot(line.index, -line.cumsum() / len(line), linewidth=1.2)
    labels = [label if len(label) <= 32 else label[:29] + "..." for label in (BASELINE, *lines)]
    legend = figure.legend(handles, labels, loc="outside right upper", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    which = f"the {len(shown)} best models" if len(best) > len(shown) else "each model"
    axes.set_title(f"Cumulative advantage over naive, {which}", loc="left")
    axes.set_ylabel("Share of naive's squared error")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    locator = AutoDateLocator()
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    with warnings.catch_warnings(action="ignore"):  # of glyphs that the font lacks
        figure.savefig(file, dpi=110)
    return True
