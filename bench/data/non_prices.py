"""Numbers that stand for something else: missing-value codes, zeros, and CRSP's minus signs."""

from collections.abc import Callable

import numpy as np

from bench.core.columns import PRICE_COLUMNS
from bench.core.contract import Floats, Kind
from bench.core.wording import counted, listed
from bench.data.dataset import Mask
from bench.data.kinds import kind_of
from bench.data.long_table import LongTable

# Those of CRSP, of Kenneth French's library, and of statistical packages.
_CODES = (-44, -55, -66, -77, -88, *(end - 10**n for n in range(2, 10) for end in (1, 0.1, 0.01)))
_NAMED_PRICES = (*PRICE_COLUMNS, "price", "last", "prc")
_CLEARLY_BELOW = 1.25  # times the lowest real value
_NEARBY_ROWS = 10
_STEPS_FROM_ZERO = 10  # an interest rate that really reaches zero comes from nearer
_STEADY_SIZE = 0.1  # in log points from one row to the next


def without_non_prices(
    table: LongTable, target: str, kind: Kind | None
) -> tuple[LongTable, list[str]]:
    """Makes them missing or positive, and counts them. A stated `kind` may keep zeros and signs."""
    notes: list[str] = []

    def mend(
        find: Callable[[LongTable, str], Mask], change: Callable[[Floats], Floats], note: str
    ) -> None:
        nonlocal table
        found = {name: rows for name in table.columns if (rows := find(table, name)).any()}
        if found:
            counts = [f"{name} ({counted(int(rows.sum()), 'row')})" for name, rows in found.items()]
            notes.append(note.format(listed(counts)))
            old = table.columns
            table = table.with_columns(
                {name: np.where(rows, change(old[name]), old[name]) for name, rows in found.items()}
            )

    def missing(values: Floats) -> Floats:
        return np.full_like(values, np.nan)

    mend(_codes, missing, "Codes such as -99.99 in {} count as missing.")
    if kind in (None, "price"):
        note = "Negative prices of {} count as positive: CRSP marks a bid-ask midpoint that way."
        mend(_midpoints, np.abs, note)
        mend(
            lambda table, name: _zeros(table, name, target, kind),
            missing,
            "Zeros of {} count as missing. If they are real, give --kind level.",
        )
    return table, notes


def _by_series(table: LongTable, candidates: Mask, confirm: Callable[[slice, Mask], Mask]) -> Mask:
    """Asks `confirm` only about the series that have a candidate, which are seldom many."""
    for rows in map(table.rows_of, np.unique(table.codes[candidates])):
        candidates[rows] &= confirm(rows, candidates[rows])
    return candidates


def _codes(table: LongTable, name: str) -> Mask:
    """A code lies well below all real values, which a real -99 does not."""
    values = table.columns[name]
    candidates = (values <= max(_CODES)) & (values >= min(_CODES) - 1)
    candidates[candidates] = np.isin(values[candidates].astype("f4"), np.array(_CODES, "f4"))

    def lies_apart(rows: slice, is_code: Mask) -> Mask:
        real = values[rows][~is_code & np.isfinite(values[rows])]
        step = np.abs(np.diff(real)).mean() if len(real) > 1 else 0
        lowest = real.min(initial=0)
        return values[rows] < min(lowest - step, _CLEARLY_BELOW * lowest)

    return _by_series(table, candidates, lies_apart)


def _midpoints(table: LongTable, name: str) -> Mask:
    """A marked price changes sign while its size walks on. A real value passes through zero."""
    values = table.columns[name]
    negative = values < 0
    if name == "prc" or not negative.any():
        return negative
    known = np.isfinite(values) & (values != 0)
    values, codes = values[known], table.codes[known]
    continues, sizes = np.diff(codes) == 0, np.log(np.abs(values))
    flips = continues & np.diff(values > 0)
    if flips.sum() < 2:  # one may be a break in the series
        return np.zeros_like(negative)
    nearby = np.convolve(flips, np.ones(2 * _NEARBY_ROWS + 1))[_NEARBY_ROWS:-_NEARBY_ROWS] > 0
    moves = np.abs(np.diff(sizes))
    is_steady = max(moves[nearby & continues].mean(), np.median(moves[flips])) < _STEADY_SIZE
    return negative & bool(is_steady and np.ptp(sizes) > 0 and kind_of(sizes) == "level")


def _zeros(table: LongTable, name: str, target: str, kind: Kind | None) -> Mask:
    """Vendors write 0 for a price that they lack. A spread, a rate or a count can really be 0."""
    values = table.columns[name]
    is_price = name in _NAMED_PRICES or (name == target and kind == "price")
    if not is_price and name != target:
        return np.zeros(len(values), bool)

    def lies_apart(rows: slice, is_zero: Mask) -> Mask:
        places = np.flatnonzero(values[rows] > 0)
        real = values[rows][places]
        if (values[rows] < 0).any():
            return np.zeros_like(is_zero)
        if is_price or len(real) < 2 or kind_of(real) == "stationary":
            return is_zero & is_price
        before = np.maximum(places.searchsorted(np.arange(len(is_zero))) - 1, 0)
        first, last = (np.clip(before + side * _NEARBY_ROWS, 0, len(real) - 1) for side in (-1, 1))
        # A policy rate stands still between its steps, so only the rows that move count.
        steps = np.abs(np.diff(real, prepend=real[0]))
        distance, moves = (
            each.cumsum()[last] - each.cumsum()[first] for each in (steps, steps > 0)
        )
        return real[before] * moves > _STEPS_FROM_ZERO * distance

    return _by_series(table, values == 0, lies_apart)
