"""Tells one table that repeats its header from several series stacked in one file."""

from itertools import pairwise

import numpy as np
import pandas as pd

import bench
from bench_files.cells import Cells

ONE_SERIES = "none"  # as --series-column, it says that all rows are of one series
_NEARBY = 20  # rows on either side of a seam, which show the usual step
_USUAL_STEPS = 3
_SMALL_MOVE = 0.03
_LONG_WEEKEND = np.timedelta64(5, "D")


def refuse_stacked(cells: Cells, dates: pd.Series, values: bench.Floats) -> None:
    """Pages and years of one series carry on from each other in both date and value."""
    places = np.array(list(cells.breaks))
    rows = pd.DataFrame({"date": dates.to_numpy(), "value": values})
    rows["part"] = np.searchsorted(places, cells.places)
    rows = rows.dropna().drop_duplicates(["date", "value"]).sort_values("date", kind="stable")
    for place, title in cells.breaks.items():
        if title:
            raise _stacked(cells, place, f"the title {title!r}")
    parts = rows["part"].to_numpy()
    if (seams := np.flatnonzero(np.diff(parts))).size == 0:
        return
    gaps, moves = np.diff(rows["date"].to_numpy()), np.abs(np.diff(rows["value"].to_numpy()))
    is_inner, seen = np.diff(parts) == 0, {parts[0]}
    for seam, (one, other) in zip(seams, pairwise([parts[0], *parts[seams + 1]]), strict=True):
        near = slice(max(seam - _NEARBY, 0), seam + _NEARBY + 1)
        before, after = rows["value"].iloc[seam : seam + 2]
        longest = gaps[near][is_inner[near]].max(initial=np.timedelta64(0))
        largest = moves[near][is_inner[near]].max(initial=0)
        place = places[max(one, other) - 1]
        if other in seen or not gaps[seam]:
            raise _stacked(cells, place, "dates that overlap the others")
        if gaps[seam] > max(_USUAL_STEPS * longest, _LONG_WEEKEND):
            raise _stacked(cells, place, "dates that do not carry on from the others")
        if moves[seam] > max(_USUAL_STEPS * largest, _SMALL_MOVE * abs(before)):
            raise _stacked(cells, place, f"a leap from {before:g} to {after:g}")
        seen.add(other)


def _stacked(cells: Cells, place: int, sign: str) -> bench.InputError:
    return bench.InputError(
        f"{cells.unit} {place:,} seems to start another series, with {sign}, and no column names "
        "the series. Add a ticker column, or save a file per series in a folder. If all rows are "
        f"one series, give --series-column {ONE_SERIES}."
    )
