"""Finds data issues: what may spoil a backtest but may also be real. No value is changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.core.contract import Floats, Kind, Rows, date_text
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset, LongTable, Mask
from bench.data.kinds import kind_of

JUMP = 1.24  # a factor just short of a 5-for-4 split
JUMP_IN_MOVES = 10  # a jump or spike is also this many times the median move around it
SURE_JUMP = 1.9  # for a price, however much it usually moves
LONG_GAP_DAYS = 14  # longer than any exchange's holidays
STALE_ROWS = 5
FLAT_ROWS = 20
_LEFT_OF_A_SPIKE = 0.35
_NEARBY_ROWS = 20
_MOSTLY = 0.95

_NOTES = {
    "jump": "{count} the size of a split{where}. If the price did not really move, {remedy}.",
    "spike": "{count} that the next row undoes{where}. Check for bad ticks.",
    "gap": "{count} in the dates{where}. A gap is dated by its end, and counts as a single step.",
    "stale": "{count} of an unchanged price{where}. Stale prices flatter the random walk.",
    "not positive": "{count} at or below zero{where}. One in the test period rules out trading.",
    "flat": "{count} of bars whose high equals their low{where}. They tell a model nothing about "
    "price ranges; --start leaves early rows out.",
}
_NOUNS = {"gap": "long gap", "stale": "run", "not positive": "price", "flat": "run"}
_SIZES = {"jump": "{:+,.0%}", "spike": "{:+.1%}", "gap": "{:,.0f} days", "not positive": "{:g}"}


def find_issues(
    table: LongTable, target: str, kinds: Sequence[Kind | None]
) -> tuple[pd.DataFrame, Mask]:
    """A row per issue, the worst of each type first, and whether each row's target is suspect.

    The issues have the columns `flaw`, `unique_id`, `ds` and `size`. `kinds` has one per series.
    """
    y, frequency = table.columns[target], table.frequency
    is_checked = [
        _is_price_like(y[rows], kind) for rows, kind in zip(table.rows, kinds, strict=True)
    ]
    y = y if all(is_checked) else np.where(np.array(is_checked)[table.codes], y, np.nan)
    days = np.diff(table.dates) / np.timedelta64(1, "D")
    is_gap = table.continues & (days > max(LONG_GAP_DAYS, 2.5 * frequency.gap_days))
    gaps, below = _largest_first(days, is_gap), np.flatnonzero(y <= 0)
    # Intraday bars must stand still for a whole day.
    stale_rows = max(STALE_ROWS, frequency.season if frequency.name == "intraday" else 0)
    # Where a vendor has only the close, as for old rows, it repeats that as the high and low.
    is_flat = np.full(len(y), table.columns.get("high", np.nan) == table.columns.get("low", np.nan))
    found = _jumps_and_spikes(table, y, np.array([kind == "price" for kind in kinds])) | {
        "gap": (gaps + 1, days[gaps]),
        "stale": _runs(table.continues & (y[1:] == y[:-1]), stale_rows),
        "not positive": (below, y[below]),
        "flat": _runs(table.continues & is_flat[1:] & is_flat[:-1], FLAT_ROWS),
    }
    rows, sizes = map(np.concatenate, zip(*found.values(), strict=True))
    types = np.repeat(np.array(list(found), object), [len(each) for each, _ in found.values()])
    names, dates = np.array(table.names, object)[table.codes[rows]], table.dates[rows]
    issues = pd.DataFrame({"flaw": types, "unique_id": names, "ds": dates, "size": sizes})
    suspect = np.zeros(len(y), bool)
    suspect[rows[~np.isin(types, ("stale", "flat"))]] = True
    for start, length in zip(*found["stale"], strict=True):
        suspect[start + 1 : start + int(length)] = True
    return issues, suspect


def _is_price_like(y: Floats, kind: Kind | None) -> bool:
    """Whether it is positive and not stationary. A few wild values must not hide that."""
    if kind in ("price", "stationary"):
        return kind == "price"
    if (y > 0).mean() < _MOSTLY:
        return False
    return kind_of(y.clip(*np.quantile(y, [1 - _MOSTLY, _MOSTLY]))) == "level"


def _largest_first(sizes: Floats, keep: Mask) -> Rows:
    return np.flatnonzero(keep)[np.argsort(-sizes[keep], kind="stable")]


def _jumps_and_spikes(
    table: LongTable, y: Floats, is_price: Mask
) -> dict[str, tuple[Rows, Floats]]:
    """Their rows and returns. A spike is a wild move, smaller than a jump, that the next undoes."""
    with np.errstate(all="ignore"):
        moves = np.diff(np.log(y))  # out of each row but the last
    moves = np.where(table.continues & np.isfinite(moves), moves, 0)
    sizes = np.abs(moves)
    is_jump = sizes > np.log(JUMP)
    is_undone = np.abs(moves + np.append(moves[1:], np.inf)) < _LEFT_OF_A_SPIKE * sizes
    mean = sizes[:-1].sum() / max(len(sizes) - 1, 1)
    rows = _largest_first(sizes, is_jump | (is_undone & (sizes > 3 * mean)))

    codes, nearby = table.codes[rows], rows[:, None] + 1 + np.arange(-_NEARBY_ROWS, _NEARBY_ROWS)
    is_own = (nearby >= table.bounds[codes, None]) & (nearby < table.bounds[codes + 1, None] - 1)
    usual = np.nanmedian(np.where(is_own, sizes.take(nearby, mode="clip"), np.nan), axis=1)
    is_wild = sizes[rows] > JUMP_IN_MOVES * usual
    is_sure = is_price[codes] & (sizes[rows] > np.log(SURE_JUMP))
    found = {
        "jump": rows[is_jump[rows] & (is_wild | is_sure)],
        "spike": rows[~is_jump[rows] & is_wild & (usual > 0)],
    }
    return {issue: (rows + 1, np.expm1(moves[rows])) for issue, rows in found.items()}


def _runs(repeats: Mask, shortest: int) -> tuple[Rows, Floats]:
    """The first row and the length of each long run. `repeats` is for each row but the first."""
    edges = np.diff(np.concatenate([[False], repeats, [False]]))
    starts, ends = np.flatnonzero(edges).reshape(-1, 2).T
    lengths = (ends - starts + 1).astype(float)
    long = _largest_first(lengths, lengths >= shortest)
    return starts[long], lengths[long]


def size_text(issue: str, size: float) -> str:
    return _SIZES.get(issue, "{:,.0f} rows").format(size)


def issue_notes(issues: pd.DataFrame, table: LongTable, target: str) -> list[str]:
    """One note for each type of issue, however many series have it."""
    remedy = "correct the data or list the split in a column named split"
    if f"adj_{target}" in table.columns and "shares" not in table.marks:
        remedy = f"use --target adj_{target}"
    notes, is_panel = [], len(table.names) > 1
    for issue, found in issues.groupby("flaw", sort=False):
        worst = [
            (f"{name} on " if is_panel else "") + f"{date_text(date)} ({size_text(issue, size)})"
            for _, name, date, size in found.head(3).itertuples(index=False)
        ]
        where = f", in {found['unique_id'].nunique():,} series" if is_panel else ""
        where += f"{', such as' if len(found) > len(worst) else ':'} {listed(worst)}"
        count = counted(len(found), _NOUNS.get(issue, issue))
        notes.append(_NOTES[issue].format(count=count, where=where, remedy=remedy))
    return notes


def jump_warnings(dataset: Dataset, forecasts: pd.DataFrame) -> list[str]:
    """Warns of jumps in the test period, unless the series is a level and so has no splits."""
    if dataset.flaws.empty or dataset.kind == "level":
        return []
    jumps = dataset.flaws.query("flaw == 'jump'")
    rows = forecasts[forecasts["unique_id"].isin(jumps["unique_id"])]
    tested = rows.groupby("unique_id").agg(first=("cutoff", "min"), last=("ds", "max"))
    scored = jumps.join(tested, on="unique_id").query("first < ds <= last")
    return [
        f"The test period holds {counted(len(scored), 'jump')} the size of a split, the largest "
        f"in {name} on {date_text(date)} ({size_text('jump', size)}). If the price did not really "
        "move, the errors and the trading results are wrong."
        for name, date, size in scored[["unique_id", "ds", "size"]].head(1).itertuples(index=False)
    ]
