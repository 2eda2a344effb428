"""Joins the files of a folder, or the sheets of a workbook, into one panel."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

import bench
from bench_files.cells import NoTableError, Parsed, counted, listing
from bench_files.clocks import OFFSET

_KEYS = ("ds", "unique_id", "group", OFFSET)
_CLOSES = ("adj_close", "close", "price", "last")


@dataclass(frozen=True)
class Part:
    label: str  # for messages
    series: str  # the name of its series, unless it has names of its own
    read: Callable[[], Parsed]


def join_parts(parts: list[Part], noun: str, layout: bench.Layout) -> Parsed:
    tables, unused = {}, []
    for part in parts:
        try:
            tables[part] = part.read()
        except NoTableError:
            unused.append(part.label)
        except bench.InputError as error:
            raise bench.InputError(f"in the {noun} {part.label!r}, {error}") from None
    if not tables:
        raise NoTableError(f"none of its {noun}s has a header and rows with dates.")
    notes = [f"Left out {noun}s with no dated rows: {listing(unused)}."] if unused else []
    notes += [
        f"{part.label}: {note}" if len(tables) > 1 else note
        for part, table in tables.items()
        for note in table.notes
    ]
    markets = tuple(dict.fromkeys(name for table in tables.values() for name in table.markets))
    revised = any(table.revised for table in tables.values())
    frames = {part: table.frame for part, table in tables.items()}
    if len(frames) > 1:
        frames, changes = _with_one_target(frames, noun, layout.target)
        notes += changes
    if len(frames) == 1 and noun == "sheet":
        return replace(tables[next(iter(frames))], notes=notes)
    if noun == "sheet":  # a workbook may hold the same figures by month, by quarter and by year
        gaps = pd.Series([frame["ds"].diff().abs().median() for frame in frames.values()])
        if gaps.max() > 2.5 * gaps.min() > pd.Timedelta(0):
            sheets = listing(part.label for part in frames)
            raise bench.InputError(f"{sheets} differ in frequency. Name one with --sheet.")
    reading = {f"{noun}s": f"{len(frames):,}: {listing(part.label for part in frames)}"}
    for label in dict.fromkeys(label for part in frames for label in tables[part].reading):
        texts = list(dict.fromkeys(filter(None, (tables[p].reading.get(label) for p in frames))))
        reading[label] = " | ".join(texts if len(texts) <= 3 else [*texts[:3], "..."])
    if any("unique_id" not in frame for frame in frames.values()):
        reading |= {"shape": f"a {noun} per series", "series": f"named after their {noun}s"}
    return Parsed(_stacked(frames), reading, notes, markets, revised)


def _values(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if name not in _KEYS and frame[name].notna().any()]


def _with_one_target(
    frames: dict[Part, pd.DataFrame], noun: str, wanted: str | None
) -> tuple[dict[Part, pd.DataFrame], list[str]]:
    """Gives all parts' target columns one name, so that no series is silently dropped."""
    values = {part: _values(frame) for part, frame in frames.items()}
    if wanted:
        kept = [part for part in frames if bench.column_name(wanted) in values[part]]
    else:
        kept = [part for part in frames if set(values[part]) - set(bench.EVENT_COLUMNS)]
    if not kept:
        return frames, []
    lacking = listing(part.label for part in frames if part not in set(kept))
    notes = [f"Left out {noun}s with no {wanted or 'prices'}: {lacking}."] if lacking else []
    frames = {part: frames[part] for part in kept}
    targets = {part: _own_target(part, values[part]) for part in kept}
    if wanted or len({tuple(values[part]) for part in kept}) == 1:
        return frames, notes
    if unnamed := [part for part in kept if targets[part] is None]:
        raise bench.InputError(
            f"the {noun} {unnamed[0].label!r} has no close or y column, only "
            f"{listing(values[unnamed[0]])}. Remove it, or name a column with --target to "
            f"read only the {noun}s that have it. --sheet reads one sheet of a workbook."
        )
    found = set(targets.values())
    common = next(name for name in _CLOSES if name in found) if found <= set(_CLOSES) else "y"
    if others := [part for part in kept if targets[part] != common]:
        stand_ins = listing(f"{targets[part]} in {part.label}" for part in others)
        notes.append(f"{common} is missing from {counted(len(others), noun)}. Used {stand_ins}.")
    for part in others:
        frame = frames[part].drop(columns=common, errors="ignore")
        frames[part] = frame.rename(columns={targets[part]: common})
    return frames, notes


def _own_target(part: Part, names: list[str]) -> str | None:
    known = [name for name in bench.DEFAULT_TARGETS if name in names]
    # FRED names both the file and its one column after the series.
    is_own = names == [bench.column_name(part.series)] and part.label != part.series
    return next(iter(known), names[0] if is_own else None)


def _stacked(frames: dict[Part, pd.DataFrame]) -> pd.DataFrame:
    names = [
        frame.pop("unique_id").array
        if "unique_id" in frame
        else pd.Categorical.from_codes(np.zeros(len(frame), np.int8), [part.series])
        for part, frame in frames.items()
    ]
    panel = pd.concat(frames.values(), ignore_index=True)
    panel["unique_id"] = union_categoricals(names)
    return panel
