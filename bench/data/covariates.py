"""`--covariates`: delays a dataset's own columns and joins others, as known on each date."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from bench.core.columns import DEFAULT_TARGETS, EVENT_COLUMNS, MARKET_COLUMNS, column_name
from bench.core.contract import Floats, date_text
from bench.core.errors import InputError
from bench.core.settings.data import DataSettings, split_covariate
from bench.core.wording import counted, listed
from bench.data import publication
from bench.data.adjustment import rebased, with_splits
from bench.data.checks import tidy, usable_rows
from bench.data.dataset import LongTable, Series
from bench.data.fetching import Fetched, fetch_with_options, is_dataset, source_of
from bench.data.frequency import Frequency, infer_frequency
from bench.data.leakage import computed_from_later_rows, is_leading, require_knowable
from bench.data.selection import default_target, filled_columns, name_finder, pick_column
from bench.registry.plugins import Registry

CALENDAR = "calendar"
CALENDAR_NAMES = (CALENDAR, *(f"calendar_{part}" for part in ("month", "day", "weekday", "hour")))
MAX_COLUMNS = 1000
MAX_VALUES = 500_000_000
_RESERVED = (*MARKET_COLUMNS, *DEFAULT_TARGETS, *EVENT_COLUMNS, "ds", "unique_id", "group")
_QUOTES = (*MARKET_COLUMNS, "price", "last")
_NOTES = {
    "missing": "Some rows come before a covariate's first value, and so lack it: {}.",
    "outdated": "Some rows come long after a covariate's last value, and keep that value: {}.",
    "held back": "Models see {} a day late, because dates do not tell which market closes first "
    "or which time zone is ahead. If a value is published no later than the target's of the same "
    "date, give --covariates 'NAME lag=0'.",
    "early close": "In {} the close is about the open, as in Yahoo's currency data, so it dates "
    "from the bar's start. Models see the high and low of those bars a row later.",
    "hindsight": "Later values of the target go into {}, as they do into a centred average, so it "
    "leaks the future. Compute it from earlier rows alone.",
    "leading": "A change in {} predicts the target's next change. If it is published after the "
    "target's value in its row, that is a leak: give --covariates 'NAME lag=1d', or a longer lag.",
    "revised": "If {} has been revised since it was first published, models see figures that "
    "nobody had at the time.",
}
Parts = list[tuple[slice, Series]]  # rows of a new column, and the series that fills them


class Covariates:
    """Collects a table's columns as models may see them, and what is known about their timing."""

    def __init__(self, table: LongTable, target: str, known: list[str]) -> None:
        self.table, self.target, self.known = table, target, known
        self.columns = dict(table.columns)
        self.rules: dict[str, str] = {}  # from when each column's values are seen, in words
        self.pinned: list[str] = []  # the option's texts, in a form that works from any directory
        self.live: list[Fetched] = []
        # The columns that each of _NOTES is about. Three flags have no note: "day late" (as the
        # user asked), "untimed" (time of publication unknown) and "market" (joined market data).
        self.flagged: dict[str, list[str]] = defaultdict(list)

    def notes(self) -> list[str]:
        notes = [f"{each.name}: {note}" for each in self.live for note in each.notes]
        flagged = {flag: listed(self.flagged[flag]) for flag in _NOTES}
        return notes + [_NOTES[flag].format(names) for flag, names in flagged.items() if names]

    def delay_own(self, texts: Sequence[str], markets: Collection[str]) -> list[str]:
        """Applies each `COLUMN lag=N` to the table's own columns, and returns the other texts."""
        table, target = self.table, self.target
        # A bar is complete at its close. For any other column, the time of publication is unknown.
        y = table.columns[target]
        is_the_close = target == "y" and np.array_equal(table.columns.get("close", y), y)
        is_at_close = is_the_close or (target in _QUOTES and not target.endswith("open"))
        timed = (target, *self.known, *EVENT_COLUMNS, *(_QUOTES if is_at_close else ()))
        others = [name for name in table.columns if name not in timed]
        lags: dict[str, str] = {}
        for text in sorted(texts, key=lambda text: not text.startswith("*")):  # a name overrides *
            name, options = split_covariate(text)
            is_lag = len(options) == 1 and options[0].startswith("lag=")
            if is_lag and (name == "*" or column_name(name) in table.columns):
                columns = others if name == "*" else [column_name(name)]
                if target in columns:
                    raise InputError(f"--covariates {text!r}: the target cannot have a lag.")
                lags |= dict.fromkeys(columns, options[0].removeprefix("lag="))
                self.pinned.append(text)
        self.flagged["day late"] = [n for n, lag in lags.items() if lag == publication.NEXT_DAY]
        if table.frequency.name != "intraday":
            self.flagged["held back"] = [n for n in others if n in markets and n not in lags]
        lags = dict.fromkeys(self.flagged["held back"], publication.NEXT_DAY) | lags
        self.flagged["untimed"] = [name for name in others if name not in lags]
        late, bars = publication.after_early_closes(table)
        if bars:
            self.flagged["early close"].append(counted(bars, "bar"))
        lagged, self.rules = publication.delayed(table, lags)
        self.columns |= late | lagged | {target: y}
        return [text for text in texts if text not in self.pinned]

    def join(self, fetched: Fetched, options: Mapping[str, str]) -> None:
        """Adds the default target of another dataset or, if it has none, all of its columns."""
        self.pinned.append(fetched.pinned)
        if fetched.snapshots:
            self.live.append(fetched)
        other = tidy(fetched.name, fetched.frame)
        columns = filled_columns(other)
        if options.get("column") or default_target(other) or not columns:
            columns = [pick_column(fetched.name, other, options.get("column"))]
        for column in columns:
            for name, parts in self._parts(fetched, other, column, len(columns) > 1):
                name = column_name(options["name"]) if options.get("name") else name
                self._add(name, parts, fetched, column, options.get("lag"))

    def _parts(
        self, fetched: Fetched, other: LongTable, column: str, several: bool
    ) -> list[tuple[str, Parts]]:
        """The new columns that one column of the other dataset gives, with their names."""
        usable, _ = usable_rows(fetched.name, other, column)
        series = with_splits(usable, other, column).series(column)
        is_named = "unique_id" in fetched.frame
        suffix = "" if column in DEFAULT_TARGETS else f" {column}"
        name = column_name(fetched.name + suffix) if column in _RESERVED else column
        find = name_finder(self.table.names)
        matched = [(self.table.rows[code], each) for each in series for code in find(each.name)]
        if matched and is_named and not fetched.snapshots:
            return [(name, matched)]
        if not is_named or (len(series) == 1 and column not in _RESERVED):
            return [(name, [(slice(None), series[0])])]
        suffix = suffix if several or column in _RESERVED else ""
        return [(column_name(each.name + suffix), [(slice(None), each)]) for each in series]

    def _add(self, name: str, parts: Parts, fetched: Fetched, column: str, lag: str | None) -> None:
        dates, frequency = self.table.dates, self.table.frequency
        if not name or name in _RESERVED or name in self.columns:
            raise InputError(f"the column name {name!r} is taken. Join it alone, with name=OTHER.")
        joined = len(self.columns) - len(self.table.columns)
        if joined >= min(MAX_COLUMNS, MAX_VALUES // len(dates)):
            raise InputError(f"the limit is {MAX_COLUMNS:,} columns and {MAX_VALUES:,} values.")
        own = infer_frequency(max((each.dates for _, each in parts), key=len))
        moments, rule = np.concatenate([each.dates.values for _, each in parts]), "from its date"
        if lag is not None or name not in self.known:
            moments, rule = publication.known_from(moments, own, frequency, lag)
        edges = np.cumsum([len(each.y) for _, each in parts])[:-1]
        values, outdated = np.full(len(dates), np.nan), 0
        patience = np.timedelta64(round(max(14, 2 * own.gap_days)), "D")
        for (rows, each), published in zip(parts, np.split(moments, edges), strict=True):
            y = rebased(each, column)[0]
            values[rows] = publication.as_of(y, published, dates[rows], np.nan)
            outdated += int((dates[rows] > published.max() + patience).sum())
        missing = int(np.isnan(values).sum())
        if len(values) in (missing, outdated):
            first, last = (date_text(pd.Timestamp(date)) for date in (moments.min(), moments.max()))
            raise InputError(f"its values became known from {first} to {last}, outside the data.")
        self.columns[name], self.rules[name] = values, rule

        for flag, count in (("missing", missing), ("outdated", outdated)):
            if count:
                self.flagged[flag].append(f"{name} in {counted(count, 'row')}")
        has_default_lag = lag is None and name not in self.known
        # A market price is public at once. For a statistic, the default lag is only a guess.
        is_late = fetched.revised or publication.PUBLISHED_LATE.fullmatch(column)
        is_statistic = is_late or (own.gap_days >= 6 and column not in _QUOTES)
        flags = {
            "held back": has_default_lag and publication.is_held_back(own, frequency),
            "untimed": has_default_lag and is_statistic,
            "revised": own.months and name not in self.known,
            "market": column in _QUOTES or fetched.snapshots,
        }
        for flag in filter(flags.get, flags):
            self.flagged[flag].append(name)


def add_covariates(
    table: LongTable,
    target: str,
    source: Fetched,
    settings: DataSettings,
    registry: Registry,
    refresh: bool,
) -> Covariates:
    """Applies `--covariates` and `--known`, and looks for columns that leak the target's future."""
    found = Covariates(table, target, known_names(settings.known))
    others = found.delay_own(settings.covariates, set(map(column_name, source.markets)))
    for text in dict.fromkeys(each for item in others for each in _split(item, registry)):
        if text.lower() == CALENDAR:
            found.pinned.append(CALENDAR)
            continue
        try:
            found.join(*fetch_with_options(text, ("lag", "name"), registry, refresh))
        except InputError as error:
            message = f"--covariates {text!r}: {error}"
            if re.search("--(date|series|decimal|target|sheet|enc)", str(error)):
                message += " A covariate's options follow its name: 'FILE date-format=%d/%m/%Y'."
            raise InputError(message) from None
    longest = {name: values[table.longest] for name, values in found.columns.items()}
    y, columns = longest.pop(target), {n: v for n, v in longest.items() if n not in _RESERVED}
    found.flagged["hindsight"] = hindsight = computed_from_later_rows(y, columns)
    unexplained = [name for name in columns if name not in (*found.known, *hindsight)]
    found.flagged["leading"] = [name for name in unexplained if is_leading(y, columns[name])]
    if CALENDAR in found.pinned:  # its columns are added after resampling
        found.known = [name for name in found.known if name not in CALENDAR_NAMES]
    joined = table.with_columns(found.columns)
    require_knowable(joined, target, found.known, found.flagged["market"], hindsight)
    return found


def _split(text: str, registry: Registry) -> list[str]:
    """`vix,yahoo:AAPL,MSFT` is two covariates. A text with options is always a single one."""
    if split_covariate(text)[1] or (is_dataset(text, registry) and not source_of(text, registry)):
        return [text]
    items: list[str] = []
    for piece in filter(None, map(str.strip, text.split(","))):
        stands_alone = piece == CALENDAR or is_dataset(piece, registry)
        if items and source_of(items[-1], registry) and not stands_alone:
            items[-1] += f",{piece}"
        else:
            items.append(piece)
    return items


def calendar_columns(dates: pd.DatetimeIndex, frequency: Frequency) -> dict[str, Floats]:
    """The columns that `--covariates calendar` adds. The dates may lie after the data's end."""
    parts = {"month": dates.month}
    if frequency.gap_days < 1.5:
        parts |= {"day": dates.day, "weekday": dates.dayofweek}
    if frequency.name == "intraday":
        parts["hour"] = dates.hour + dates.minute / 60
    return {f"calendar_{name}": values.to_numpy("float64") for name, values in parts.items()}


def known_names(declared: Sequence[str]) -> list[str]:
    names = (column_name(name) for text in declared for name in text.split(","))
    return list(dict.fromkeys(filter(None, names)))
