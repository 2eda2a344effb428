"""`--covariates`: joins other datasets as they were known on each date."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS, EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.core.contract import Floats, date_text
from bench.core.errors import InputError
from bench.core.settings.data import split_covariate
from bench.core.specs.datasets import Layout
from bench.core.wording import counted, listed
from bench.data.adjustment import rebased, with_splits
from bench.data.checks import default_target, filled_columns, pick_target, tidy, usable_rows
from bench.data.dataset import Series
from bench.data.delays import after_early_closes, delayed, own_lags
from bench.data.fetching import Fetched, fetch, is_dataset, source_of
from bench.data.foretelling import computed_from_later_rows, leading_columns
from bench.data.frequency import infer_frequency
from bench.data.long_table import LongTable
from bench.data.publication import NEXT_DAY, is_held_back, is_published_late, known_from
from bench.data.selection import Names
from bench.registry.plugins import Registry

CALENDAR = "calendar"
MAX_COLUMNS = 1000
MAX_VALUES = 500_000_000
_OPTION_HINT = (
    " A covariate's own options follow its name, as in 'FILE column=x date-format=%d/%m/%Y'."
)
_RESERVED = (*MARKET_COLUMNS, *DEFAULT_TARGETS, *EVENT_COLUMNS, "ds", "unique_id", "group")
_QUOTES = (*MARKET_COLUMNS, "price", "last")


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
    day_late: list[str] = field(default_factory=list)  # own columns, by default or as stated
    early_closes: int = 0  # the bars whose high and low came after their close
    untimed: list[str] = field(default_factory=list)  # whose time of publication is not known
    leading: list[str] = field(default_factory=list)
    hindsight: list[str] = field(default_factory=list)
    source_notes: list[str] = field(default_factory=list)
    pinned: list[str] = field(default_factory=list)
    snapshots: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        notes = list(self.source_notes)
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
        if self.early_closes:
            notes.append(
                f"In {counted(self.early_closes, 'bar')} the close is about the open, as in "
                "Yahoo's currency data, so it dates from the bar's start. Models see the high and "
                "low of those bars a row later."
            )
        if self.hindsight:
            notes.append(
                f"The target's later rows go into {listed(self.hindsight)}, as into a centred "
                "average, so it foretells the target. Compute it from earlier rows alone."
            )
        if self.leading:
            notes.append(
                f"A change in {listed(self.leading)} foretells the target's next one. If its "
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

    def __init__(
        self, table: LongTable, target: str, source: Fetched, known: Collection[str]
    ) -> None:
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
                    _OPTION_HINT
                    if re.search("--(date|series|decimal|target|sheet|enc)", str(error))
                    else ""
                )
                raise InputError(f"--covariates {text!r}: {error}{hint}") from None
        table, joined = self._table, self._joined
        seen = {
            name: values[table.longest]
            for name, values in {**table.columns, **joined.columns}.items()
            if name not in (*_RESERVED, self._target)
        }
        y = table.columns[self._target][table.longest]
        joined.hindsight = computed_from_later_rows(y, seen)
        explained = (*self._known, *joined.hindsight)
        joined.leading = [name for name in leading_columns(y, seen) if name not in explained]
        return joined

    def _delay_own(self, covariates: Sequence[str]) -> list[str]:
        """Delays the table's own columns, and returns the covariates that name none of them."""
        table, joined, target = self._table, self._joined, self._target
        # A bar is complete at its close. Of any other column, nothing says when it came out.
        y = table.columns[target]
        is_the_close = target == "y" and np.array_equal(table.columns.get("close", y), y)
        is_at_close = is_the_close or (target in _QUOTES and not target.endswith("open"))
        timed = (target, *self._known, *EVENT_COLUMNS, *(_QUOTES if is_at_close else ()))
        others = [name for name in table.columns if name not in timed]
        given, joined.pinned = own_lags(covariates, table, target, others)
        if table.frequency.name != "intraday":
            joined.held_back = [n for n in others if n in self._source.markets and n not in given]
        lags = dict.fromkeys(joined.held_back, NEXT_DAY) | given
        joined.day_late = [name for name, lag in lags.items() if lag == NEXT_DAY]
        joined.untimed = [name for name in others if name not in lags]
        late, joined.early_closes = after_early_closes(table)
        late.pop(target, None)
        lagged, joined.rules = delayed(table, lags)
        joined.columns = late | lagged
        return [text for text in covariates if text not in joined.pinned]

    def _add(self, text: str, registry: Registry, refresh: bool) -> None:
        fetched, pinned, options = fetch_with_options(text, ("lag", "name"), registry, refresh)
        lag, name, wanted = map(options.get, ("lag", "name", "column"))
        self._joined.pinned.append(pinned)
        self._joined.snapshots += fetched.snapshots
        if fetched.snapshots:  # such as a symbol that failed to download
            self._joined.source_notes += [f"{fetched.name}: {note}" for note in fetched.notes]
        other = tidy(fetched.name, fetched.frame)
        columns = filled_columns(other)
        if wanted or default_target(other) or not columns:
            columns = [pick_target(fetched.name, other, wanted)]
        for column in columns:
            for title, parts in self._parts(fetched, other, column, len(columns) > 1).items():
                title = self._free(column_name(name) if name else title)
                if column in _QUOTES or fetched.snapshots:
                    self._joined.quoted.add(title)
                self._join(title, parts, column, lag, fetched.revised or is_published_late(column))

    def _parts(
        self, fetched: Fetched, other: LongTable, column: str, several: bool
    ) -> dict[str, list[tuple[slice, Series]]]:
        """For each new column, the rows of the table and the series that fills them."""
        usable = usable_rows(fetched.name, other, column)[0]
        series = with_splits(usable, other, column).series(column)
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
        is_statistic: bool,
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
            # A quote is public at once. For a statistic, the default lag is only a guess.
            if lag is None and (is_statistic or (own.gap_days >= 6 and column not in _QUOTES)):
                self._joined.untimed.append(title)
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


def fetch_with_options(
    text: str, own: Collection[str], registry: Registry, refresh: bool
) -> tuple[Fetched, str, dict[str, str]]:
    """For `GDP.csv lag=4m`: the data, a text that gives it again from anywhere, and the options.

    The caller heeds its `own` options and `column`. The others are for the reader.
    """
    dataset, words = split_covariate(text)
    options = {k.replace("-", "_"): v for k, _, v in (word.partition("=") for word in words)}
    reading = {key: value for key, value in options.items() if key not in (*own, "column")}
    if stray := reading.keys() - Layout.__dataclass_fields__.keys():
        raise InputError(f"{stray.pop()}= has no meaning here.")
    if reading.get("decimal", ".") not in (".", ","):
        raise InputError("decimal= takes a point or a comma.")
    fetched = fetch(dataset, Layout(target=options.get("column"), **reading), registry, refresh)
    return fetched, " ".join([fetched.pinned or dataset, *words]), options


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
