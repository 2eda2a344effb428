"""`--covariates`: joins other datasets as they were known on each date."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bench.contract import Floats, date_text
from bench.data.adjustment import rebased, with_later_splits
from bench.data.checks import default_target, filled_columns, pick_target, tidy, usable_rows
from bench.data.columns import DEFAULT_TARGETS, EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.data.dataset import Series
from bench.data.delays import delayed, own_lags
from bench.data.fetching import Fetched, fetch, is_dataset, source_of
from bench.data.frequency import infer_frequency
from bench.data.known import correlation
from bench.data.publication import NEXT_DAY, is_held_back, known_from
from bench.data.selection import Names
from bench.data.table import Table
from bench.errors import InputError
from bench.registry import Registry
from bench.settings.data import split_covariate
from bench.specs.datasets import Layout
from bench.wording import counted, listed

CALENDAR = "calendar"
MAX_COLUMNS = 1000
MAX_VALUES = 500_000_000
_OPTION_HINT = (
    " A covariate's own options follow its name, as in 'FILE column=x date-format=%d/%m/%Y'."
)
_RESERVED = (*MARKET_COLUMNS, *DEFAULT_TARGETS, *EVENT_COLUMNS, "ds", "unique_id", "group")


@dataclass
class Joined:
    """The columns to add to a table, and what there is to say of them."""

    columns: dict[str, Floats] = field(default_factory=dict)
    rules: dict[str, str] = field(default_factory=dict)  # from when each column's values are seen
    quoted: set[str] = field(default_factory=set)  # the columns of market or published data
    missing: dict[str, int] = field(default_factory=dict)  # rows before a column's first value
    outdated: dict[str, int] = field(default_factory=dict)  # rows long after its last
    revised: list[str] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)  # by a day, in case they close later
    foretelling: list[str] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)
    snapshots: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        notes = []
        for what, counts in (
            ("Not yet known, and so missing", self.missing),
            ("Ended early, and kept at the last value", self.outdated),
        ):
            if told := [f"{name} in {counted(n, 'row')}" for name, n in counts.items() if n]:
                notes.append(f"{what}: {listed(told)}.")
        if self.held_back:
            notes.append(
                f"Models see {listed(self.held_back)} a day late, as dates do not tell which "
                "market closes first or whose clock is ahead. For one that is out by the time of "
                "the target's row of that date, give --covariates 'NAME lag=0'."
            )
        if self.foretelling:
            notes.append(
                f"A change in {listed(self.foretelling)} foretells the target's next one. If its "
                "value comes out after the target's in the same row, that is a leak: give "
                "--covariates 'NAME lag=1d', or a longer lag."
            )
        if self.revised:
            notes.append(
                f"If {listed(self.revised)} has been revised since it first came out, models see "
                "figures that nobody had then."
            )
        return notes


class Join:
    """Joins datasets to one table. `known` columns are on hand from their own dates."""

    def __init__(self, table: Table, target: str, source: Fetched, known: Collection[str]) -> None:
        self._table, self._target, self._source, self._known = table, target, source, known
        self._joined = Joined()

    def all(self, covariates: Sequence[str], registry: Registry, refresh: bool) -> Joined:
        others = self._delay_own(covariates)
        for text in dict.fromkeys(each for item in others for each in _items(item, registry)):
            if text.lower() == CALENDAR:
                self._joined.pinned.append(CALENDAR)
                continue
            try:
                self._add(text, registry, refresh)
            except InputError as error:
                hint = (
                    _OPTION_HINT if re.search("--(date|series|decimal|target)", str(error)) else ""
                )
                raise InputError(f"--covariates {text!r}: {error}{hint}") from None
        self._joined.foretelling = [
            name
            for name, values in {**self._table.columns, **self._joined.columns}.items()
            if name not in (*_RESERVED, self._target, *self._known) and self._foretells(values)
        ]
        return self._joined

    def _delay_own(self, covariates: Sequence[str]) -> list[str]:
        """Delays the table's own columns, and returns the covariates that name none of them."""
        table, joined = self._table, self._joined
        markets = [
            name
            for name in self._source.markets
            if name in table.columns and name not in (self._target, *self._known)
        ]
        given, joined.pinned = own_lags(covariates, table, self._target, markets)
        if table.frequency.name != "intraday":
            joined.held_back = [name for name in markets if name not in given]
        lags = dict.fromkeys(joined.held_back, NEXT_DAY) | given
        joined.columns, joined.rules = delayed(table, lags)
        return [text for text in covariates if text not in joined.pinned]

    def _add(self, text: str, registry: Registry, refresh: bool) -> None:
        dataset, words = split_covariate(text)
        options = {k.replace("-", "_"): v for k, _, v in (word.partition("=") for word in words)}
        lag, name, wanted = (options.pop(key, None) for key in ("lag", "name", "column"))
        if options.get("decimal", ".") not in (".", ","):
            raise InputError("decimal= takes a point or a comma.")
        fetched = fetch(dataset, Layout(target=wanted, **options), registry, refresh)
        self._joined.pinned.append(" ".join([fetched.pinned or dataset, *words]))
        self._joined.snapshots += fetched.snapshots
        other = tidy(fetched.name, fetched.frame)
        columns = filled_columns(other)
        if wanted or default_target(other) or not columns:
            columns = [pick_target(fetched.name, other, wanted)]
        for column in columns:
            for title, parts in self._parts(fetched, other, column, len(columns) > 1).items():
                title = self._free(column_name(name) if name else title)
                if column in (*MARKET_COLUMNS, "price", "last") or fetched.snapshots:
                    self._joined.quoted.add(title)
                self._join(title, parts, column, lag)

    def _parts(
        self, fetched: Fetched, other: Table, column: str, several: bool
    ) -> dict[str, list[tuple[slice, Series]]]:
        """For each new column, the rows of the table and the series that fills them."""
        usable = usable_rows(fetched.name, other, column)[0]
        series = with_later_splits(usable, other).series(column)
        is_named = "unique_id" in fetched.frame
        suffix = "" if column in DEFAULT_TARGETS else f" {column}"
        title = column_name(f"{fetched.name}{suffix}") if column in _RESERVED else column
        names = Names(self._table.names)
        if is_named and not fetched.snapshots and any(names.find(each.name) for each in series):
            pairs = [
                (self._table.rows_of(c), each) for each in series for c in names.find(each.name)
            ]
            return {title: pairs}
        if not is_named or (len(series) == 1 and column not in _RESERVED):
            return {title: [(slice(None), series[0])]}
        suffix = suffix if several or column in _RESERVED else ""
        parts = {column_name(each.name + suffix): [(slice(None), each)] for each in series}
        if len(parts) < len(series):
            raise InputError("two of its series would give columns of one name. Join each alone.")
        return parts

    def _free(self, title: str) -> str:
        joined = self._joined.columns
        if not title or title in (*_RESERVED, *self._table.columns, *joined):
            raise InputError(
                f"the column name {title!r} is taken. Give one column another, as in name=other."
            )
        if len(self._joined.missing) >= min(MAX_COLUMNS, MAX_VALUES // len(self._table.dates)):
            raise InputError(
                f"the limit is {MAX_COLUMNS:,} joined columns and {MAX_VALUES:,} joined values."
            )
        return title

    def _join(
        self,
        title: str,
        parts: Sequence[tuple[slice, Series]],
        column: str,
        lag: str | None,
    ) -> None:
        table = self._table
        own = infer_frequency(max((each.dates for _, each in parts), key=len))
        stamps = np.concatenate([each.dates.values for _, each in parts])
        if lag is None and title in self._known:
            moments, rule = stamps, "from its date"
        else:
            moments, rule = known_from(stamps, own, table.frequency, lag)
            if lag is None and is_held_back(own, table.frequency):
                self._joined.held_back.append(title)
        edges = np.cumsum([len(each.y) for _, each in parts])[:-1]
        values, outdated = np.full(len(table.dates), np.nan), 0
        patience = np.timedelta64(round(max(14, 2 * own.gap_days)), "D")
        for (rows, each), since in zip(parts, np.split(moments, edges), strict=True):
            # A value counts only once all before it are out, which keeps the moments in order.
            since = np.maximum.accumulate(since)
            latest = np.searchsorted(since, table.dates[rows], "right")
            values[rows] = np.concatenate([[np.nan], rebased(each, column)[0]])[latest]
            outdated += int((table.dates[rows] > since[-1] + patience).sum())
        missing = int(np.isnan(values).sum())
        if len(values) in (missing, outdated):
            first, last = (date_text(pd.Timestamp(date)) for date in (moments.min(), moments.max()))
            raise InputError(f"its values became known from {first} to {last}, outside the data.")
        self._joined.columns[title], self._joined.rules[title] = values, rule
        self._joined.missing[title], self._joined.outdated[title] = missing, outdated
        if own.months and title not in self._known:
            self._joined.revised.append(title)

    def _foretells(self, values: Floats) -> bool:
        """Whether its change goes with the target's next, as when its market closes later."""
        rows = self._table.longest
        changes, moves = np.diff(values[rows]), np.diff(self._table.columns[self._target][rows])
        noise = 5 / np.sqrt(max(1, np.isfinite(changes).sum()))
        ahead, together = correlation(changes[:-1], moves[1:]), correlation(changes, moves)
        return bool(abs(ahead) > max(0.2, noise, abs(together)))


def _items(text: str, registry: Registry) -> Iterator[str]:
    """`vix,yahoo:AAPL,MSFT` is two covariates. One with options is given on its own."""
    if split_covariate(text)[1] or (is_dataset(text, registry) and not source_of(text, registry)):
        yield text
        return
    items: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        stands_alone = piece == CALENDAR or is_dataset(piece, registry)
        if items and source_of(items[-1], registry) and not stands_alone:
            items[-1] += f",{piece}"
        else:
            items.append(piece)
    yield from items
