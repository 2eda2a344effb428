"""Draws a page's figures, all in the same style."""

import warnings
from pathlib import Path
from typing import Any

from bench.reports.parts import Chart

# Okabe and Ito's colours, which most people with a colour deficiency can tell apart.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F", "#6A3D9A"]
# For names that matplotlib's own font would draw as boxes.
_EAST_ASIAN_FONTS = ("Noto Sans CJK JP", "WenQuanYi Micro Hei", "Arial Unicode MS")
_STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.formatter.useoffset": False,
    "date.converter": "concise",
    "figure.facecolor": "white",  # opaque, so that it is legible on a dark page too
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.2,
    "text.parse_math": False,  # a dollar sign in a name does not start a formula
}


def save_chart(chart: Chart, file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import fontManager
    from matplotlib.rcsetup import cycler

    file.parent.mkdir(exist_ok=True)
    installed = fontManager.get_font_names()  # matplotlib logs a warning for a missing font
    fonts = ["DejaVu Sans", *(font for font in _EAST_ASIAN_FONTS if font in installed)]
    style: Any = _STYLE | {"axes.prop_cycle": cycler(color=_COLOURS), "font.family": fonts}
    # matplotlib would warn of each character that the fonts lack.
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(9, chart.height), layout="constrained")
        chart.draw(figure)
        figure.savefig(file, dpi=100, metadata={"Software": None})
