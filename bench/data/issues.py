"""Finds what spoils a backtest without being surely wrong. Nothing is changed."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.core.contract import Floats, Kind, Rows, date_text
from bench.core.wording import counted, listed
from bench.data.dataset import Dataset, Mask
from bench.data.kinds import kind_of
from bench.data.long_table import LongTable

JUMP = 1.24  # just short of a 5-for-4 split
JUMP_IN_MOVES = 10  # and so many of the median moves nearby
SURE_JUMP = 1.9  # for a price, however much it usually moves
LONG_GAP_DAYS = 14  # longer than any exchange's holidays
STALE_ROWS = 5
FLAT_ROWS = 20
_LEFT_OF_A_SPIKE = 0.35
_NEARBY_ROWS = 20
_MOSTLY = 0.95

_NOTES = {
    "jump": "{count} the size of a split{where}. If the price did not really move so, {remedy}.",
    "spike": "{count} that the next row undoes{where}. Check for bad ticks.",
    "gap": "{count} in the dates{where}. One step spans each.",
    "stale": "{count} of an unchanged price{where}. Stale prices flatter the random walk.",
    "not positive": "{count} at or below zero{where}. One in the test period rules out trading.",
    "flat": "{count} of bars whose high equals their low{where}. A model that reads them learns "
    "nothing of ranges there; --start leaves early rows out.",
}
_NOUNS = {"gap": "long gap", "stale": "run", "not positive": "price", "flat": "run"}


def find_issues(
    table: LongTable, target: str, kinds: Sequence[Kind | None]
) -> tuple[pd.DataFrame, Mask]:
    """A row per finding, the worst of each sort first, and whether each row's target is suspect.

    The findings have `flaw`, `unique_id`, `ds` and `size`. `kinds` has one for each series.
    """
    y = table.columns[target]
    is_price = np.array([kind == "price" for kind in kinds])
    is_checked = [_is_like_a_price(y[table.rows_of(n)], kind) for n, kind in enumerate(kinds)]
    y = y if all(is_checked) else np.where(np.array(is_checked)[table.codes], y, np.nan)
    below, moves = np.flatnonzero(y <= 0), _log_moves(table, y)
    found = {
        "jump": _jumps(table, moves, is_price),
        "spike": _spikes(table, moves),
        "gap": _gaps(table),
        "stale": _stale(table, y),
        "not positive": (below, y[below]),
        "flat": _flat(table),
    }
    rows, sizes = map(np.concatenate, zip(*found.values(), strict=True))
    flaws = pd.DataFrame(
        {
            "flaw": np.repeat(np.array(list(found), object), [len(r) for r, _ in found.values()]),
            "unique_id": np.array(table.names, object)[table.codes[rows]],
            "ds": table.dates[rows],
            "size": sizes,
        }
    )
    suspect = np.zeros(len(y), bool)
    for flaw in ("jump", "spike", "gap", "not positive"):
        suspect[found[flaw][0]] = True
    for start, length in zip(*found["stale"], strict=True):
        suspect[start + 1 : start + int(length)] = True
    return flaws, suspect


def _is_like_a_price(y: Floats, kind: Kind | None) -> bool:
    """Whether it is positive and wanders. A few wild values must not hide that it does."""
    if kind in ("price", "stationary"):
        return kind == "price"
    if (y > 0).mean() < _MOSTLY:
        return False
    return kind_of(y.clip(*np.quantile(y, [1 - _MOSTLY, _MOSTLY]))) == "level"


def size_text(flaw: str, size: float) -> str:
    styles = {
        "jump": "{:+,.0%}",
        "spike": "{:+.1%}",
        "gap": "after {:,.0f} days",
        "not positive": "{:g}",
    }
    return styles.get(flaw, "{:,.0f} rows").format(size)


def issue_notes(flaws: pd.DataFrame, table: LongTable, target: str) -> list[str]:
    """A sentence for each kind, however many series have it."""
    has_adjusted = f"adj_{target}" in table.columns and "shares" not in table.marks
    remedy = (
        f"use --target adj_{target}"
        if has_adjusted
        else "mend the data or list the split in a column named split"
    )
    notes = []
    for flaw, found in flaws.groupby("flaw", sort=False):
        worst = [
            (f"{name} on " if len(table.names) > 1 else "")
            + f"{date_text(date)} ({size_text(flaw, size)})"
            for _, name, date, size in found.head(3).itertuples(index=False)
        ]
        where = f", in {found['unique_id'].nunique():,} series" if len(table.names) > 1 else ""
        where += f"{', such as' if len(found) > len(worst) else ':'} {listed(worst)}"
        count = counted(len(found), _NOUNS.get(flaw, flaw))
        notes.append(_NOTES[flaw].format(count=count, where=where, remedy=remedy))
    return notes


def jump_warnings(dataset: Dataset, forecasts: pd.DataFrame) -> list[str]:
    """One if a jump lies among the scored values of what may be a price. A level has no splits."""
    flaws = dataset.flaws
    jumps = flaws[flaws["flaw"] == "jump"] if len(flaws) else flaws
    if jumps.empty or dataset.kind == "level":
        return []
    rows = forecasts[forecasts["unique_id"].isin(jumps["unique_id"])]
    tested = rows.groupby("unique_id").agg(first=("cutoff", "min"), last=("ds", "max"))
    scored = jumps.join(tested, on="unique_id").query("first < ds <= last")
    if scored.empty:
        return []
    _, name, date, size = scored.iloc[0][jumps.columns]
    return [
        f"The test period holds {counted(len(scored), 'jump')} the size of a split, the largest "
        f"in {name} on {date_text(date)} ({size_text('jump', size)}). If the price did not really "
        "move so, the errors and the trading results are wrong."
    ]


def _worst_first(rows: Rows, sizes: Floats, badness: Floats) -> tuple[Rows, Floats]:
    order = np.argsort(-badness, kind="stable")
    return rows[order], sizes[order].astype(float)


def _log_moves(table: LongTable, y: Floats) -> Floats:
    """Into each row but the first; 0 where there is none."""
    with np.errstate(all="ignore"):
        moves = np.diff(np.log(y))
    return np.where(table.continues & np.isfinite(moves), moves, 0)


def _usual_sizes(table: LongTable, moves: Floats, rows: Rows) -> Floats:
    """The median size of the moves around each row."""
    codes, nearby = table.codes[rows], rows[:, None] + np.arange(-_NEARBY_ROWS, _NEARBY_ROWS)
    is_own = (nearby >= table.bounds[codes, None]) & (nearby < table.bounds[codes + 1, None] - 1)
    around = np.where(is_own, np.abs(moves[nearby.clip(0, len(moves) - 1)]), np.nan)
    return np.nanmedian(around, axis=1) if len(rows) else np.empty(0)


def _jumps(table: LongTable, moves: Floats, is_price: Mask) -> tuple[Rows, Floats]:
    rows = np.flatnonzero(np.abs(moves) > np.log(JUMP)) + 1
    limits = JUMP_IN_MOVES * _usual_sizes(table, moves, rows)
    limits = np.where(is_price[table.codes[rows]], np.minimum(limits, np.log(SURE_JUMP)), limits)
    rows = rows[np.abs(moves[rows - 1]) > limits]
    return _worst_first(rows, np.expm1(moves[rows - 1]), np.abs(moves[rows - 1]))


def _spikes(table: LongTable, moves: Floats) -> tuple[Rows, Floats]:
    """A wild move, though smaller than a jump, that the next row undoes."""
    sizes = np.abs(moves[:-1])
    is_undone = np.abs(moves[:-1] + moves[1:]) < _LEFT_OF_A_SPIKE * sizes
    is_large = (sizes > 3 * sizes.sum() / max(len(sizes), 1)) & (sizes <= np.log(JUMP))
    rows = np.flatnonzero(is_undone & is_large) + 1
    usual = _usual_sizes(table, moves, rows)
    rows = rows[(sizes[rows - 1] > JUMP_IN_MOVES * usual) & (usual > 0)]
    return _worst_first(rows, np.expm1(moves[rows - 1]), sizes[rows - 1])


def _gaps(table: LongTable) -> tuple[Rows, Floats]:
    limit = max(LONG_GAP_DAYS, 2.5 * table.frequency.gap_days)
    days = np.diff(table.dates) / np.timedelta64(1, "D")
    rows = np.flatnonzero(table.continues & (days > limit))
    return _worst_first(rows + 1, days[rows], days[rows])


def _stale(table: LongTable, y: Floats) -> tuple[Rows, Floats]:
    """Where each run of one price starts, and its length. Bars must stand still for a whole day."""
    frequency = table.frequency
    limit = max(STALE_ROWS, frequency.season if frequency.name == "intraday" else 0)
    return _runs(table.continues & (y[1:] == y[:-1]), limit)


def _flat(table: LongTable) -> tuple[Rows, Floats]:
    """Vendors fill old rows, of which they have the close only, with that close."""
    high, low = table.columns.get("high"), table.columns.get("low")
    if high is None or low is None:
        return np.empty(0, np.int64), np.empty(0)
    is_flat = high == low
    return _runs(table.continues & is_flat[1:] & is_flat[:-1], FLAT_ROWS)


def _runs(carries_on: Mask, shortest: int) -> tuple[Rows, Floats]:
    """The first row and the length of each run. `carries_on` is for each row but the first."""
    edges = np.diff(np.concatenate([[False], carries_on, [False]]))
    starts, ends = np.flatnonzero(edges).reshape(-1, 2).T
    lengths = (ends - starts + 1).astype(float)
    long = lengths >= shortest
    return _worst_first(starts[long], lengths[long], lengths[long])
