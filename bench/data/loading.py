"""From what the user named to a Dataset: fetch, check, join, resample."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from bench.core.columns import PRICE_COLUMNS
from bench.core.contract import Kind, date_text
from bench.core.errors import InputError
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.core.specs.datasets import Layout
from bench.core.wording import counted, listed
from bench.data import checks
from bench.data.adjustment import with_splits
from bench.data.averages import is_averaged
from bench.data.covariates import CALENDAR, Join
from bench.data.dataset import Dataset
from bench.data.fetching import Fetched, absolute, fetch, fetch_frame
from bench.data.groups import group_notes, with_groups
from bench.data.issues import find_issues, issue_notes
from bench.data.kinds import kinds_by_name
from bench.data.known import CALENDAR_NAMES, calendar_columns, known_names, require_knowable
from bench.data.long_table import LongTable
from bench.data.resampling import period_text, resample, way_of
from bench.data.selection import select
from bench.data.snapshots import split_tag
from bench.registry.plugins import Registry

# Of all that a reader says, what could silently change the numbers.
_CHOICES = ("sheet", "dates", "decimal mark", "series")
_AVERAGED = (
    "The target is an average over each period, or a statistic that may be one. Averaging makes "
    "changes look predictable, and nobody can trade at an average."
)
_SPLITS = (
    "The splits that the data lists are no moves of the price: each forecast and its actual values "
    "are per share as it was at the cutoff."
)


def dataset_from(
    dataset: str | os.PathLike[str] | pd.DataFrame | pd.Series | None,
    options: Mapping[str, Any],
    registry: Registry,
    refresh: bool = False,
) -> Dataset:
    """What a Python caller passed as a dataset, loaded with the options of `bench run`."""
    name, frame = name_or_frame(dataset)
    return load_dataset(make_settings(options, {"dataset": name}), frame, registry, refresh)


def name_or_frame(dataset: Any) -> tuple[str | None, pd.DataFrame | None]:
    """A caller's dataset as the setting that names it, or else as a table."""
    if isinstance(dataset, pd.Series):
        dataset = dataset.to_frame("y" if dataset.name is None else dataset.name)
    if isinstance(dataset, pd.DataFrame):
        return None, dataset
    return os.fspath(dataset) if isinstance(dataset, os.PathLike) else dataset, None


def load_dataset(
    settings: DataSettings, frame: pd.DataFrame | None, registry: Registry, refresh: bool = False
) -> Dataset:
    """The dataset that the settings name, or the caller's `frame` if there is one."""
    fetched = _fetch(settings, frame, registry, refresh)
    table, target, notes = _checked(fetched, settings, registry)
    kind, exceptions = _kinds(fetched, table, target, settings)
    kinds = [exceptions.get(name, kind) for name in table.names]
    flaws, suspect = find_issues(table, target, kinds)
    table = replace(table, marks={**table.marks, "suspect": suspect})
    notes += [*issue_notes(flaws, table, target), *group_notes(table)]
    if exceptions:
        notes.append(
            f"Not a price, and so not tradable: {listed(list(exceptions))}. For trading results, "
            "pick the other series with --series."
        )
    averaged = is_averaged(table, settings, fetched.revised)

    # Joined before resampling, so that a period holds what was known at its last observation.
    known = known_names(settings.known)
    joined = Join(table, target, fetched, known).all(settings.covariates, registry, refresh)
    table = table.with_columns(joined.columns)
    has_calendar = CALENDAR in joined.pinned
    calendar_names = CALENDAR_NAMES if has_calendar else ()
    known = [name for name in known if name not in calendar_names]
    require_knowable(table, target, known, joined.quoted, joined.hindsight)
    shaping = {}
    if settings.resample:
        table, left_out = resample(table, settings.resample, target, settings.aggregate)
        notes += left_out
        way = way_of(target, target, settings.aggregate)
        shaping["Resampled"] = f"{way} of each {period_text(settings.resample)}"
    if joined.rules:
        shaping["Joined"] = listed([f"{name} ({rule})" for name, rule in joined.rules.items()])
    if has_calendar:
        calendar = calendar_columns(pd.DatetimeIndex(table.dates), table.frequency)
        table, known = table.with_columns(calendar), [*known, *calendar]
    if known:
        shaping["Known in advance"] = listed(known)

    snapshots = tuple(dict.fromkeys([*fetched.snapshots, *joined.snapshots]))
    notes += [*joined.notes(), *_snapshot_notes(snapshots)]
    if averaged == "yes":
        notes.append(_AVERAGED)
    is_close = target not in PRICE_COLUMNS or target.endswith("close")
    is_aggregate = averaged == "yes" or settings.aggregate == "sum"
    is_row_late = not settings.resample and table.frequency.gap_days == 1
    choices = {label: text for label, text in fetched.reading.items() if label.lower() in _CHOICES}
    return Dataset(
        name=fetched.name,
        target=target,
        kind=kind,
        series=table.series(target, exceptions),
        notes=(*notes, *fetched.notes),
        reading=_reading(fetched.name, table, target, kind, choices | shaping),
        known=tuple(known),
        held_back=(*joined.held_back, *joined.day_late) if is_row_late else (),
        untimed=tuple(joined.untimed),
        hindsight=tuple(joined.hindsight),
        averaged=averaged,
        tradable="price" in kinds and is_close and not is_aggregate,
        exchange=_exchange(settings, fetched),
        sources=snapshots,
        pinned={
            "dataset": fetched.pinned,
            "groups": settings.groups and str(absolute(settings.groups)),
            "covariates": tuple(joined.pinned),
        },
        facts=fetched.reading | shaping,
        flaws=flaws,
    )


def _fetch(
    settings: DataSettings, frame: pd.DataFrame | None, registry: Registry, refresh: bool
) -> Fetched:
    layout = Layout(**settings.model_dump(include=set(Layout.__dataclass_fields__)))
    if frame is not None:
        return fetch_frame(frame, layout, registry)
    if not settings.dataset:
        raise InputError("Name a dataset with --dataset: a file, or one of `bench list datasets`.")
    return fetch(settings.dataset, layout, registry, refresh)


def _exchange(settings: DataSettings, fetched: Fetched) -> str | None:
    if not settings.exchange:
        return fetched.exchange
    from bench.data.exchanges import exchange_name  # its library is slow to import

    return exchange_name(settings.exchange)


def _checked(
    fetched: Fetched, settings: DataSettings, registry: Registry
) -> tuple[LongTable, str, list[str]]:
    """The rows that were asked for and can be used, their target, and notes."""
    name = fetched.name
    table = checks.tidy(name, fetched.frame)
    if settings.groups:
        table = with_groups(table, absolute(settings.groups), registry)
    if settings.series:
        table = select(name, table, settings.series)
    target = checks.pick_target(name, table, settings.target)
    uncut = table
    if settings.start or settings.end:
        table = checks.cut(name, table, settings.start, settings.end)
    table, notes = checks.usable_rows(name, table, target, settings.kind)
    table = with_splits(table, uncut, target)
    return table, target, [*notes, _SPLITS] if "shares" in table.marks else notes


def _kinds(
    fetched: Fetched, table: LongTable, target: str, settings: DataSettings
) -> tuple[Kind | None, dict[str, Kind]]:
    """The dataset's kind, and by name the levels, such as the VIX, that stand among its prices."""
    # A plugin speaks of its own target only.
    speaks = not settings.target or target in (*PRICE_COLUMNS, checks.default_target(table))
    if stated := settings.kind or (fetched.kind if speaks else None):
        return stated, {}
    if "shares" in table.marks:  # only a price moves with a split
        return "price", {}
    kinds = dict(zip(table.names, kinds_by_name(table, target), strict=True))
    if (found := set(kinds.values())) == {"price", "level"}:
        return "price", {name: "level" for name, kind in kinds.items() if kind == "level"}
    return found.pop() if len(found) == 1 else None, {}


def _snapshot_notes(snapshots: Sequence[str]) -> list[str]:
    dated = [f"{name} on {(tag or '')[:10]}" for name, tag in map(split_tag, snapshots)]
    return [f"Downloaded {listed(dated)}. --refresh takes a new snapshot."] if dated else []


def _reading(
    name: str, table: LongTable, target: str, kind: Kind | None, facts: Mapping[str, str]
) -> str:
    first, last = (date_text(pd.Timestamp(date)) for date in (table.dates.min(), table.dates.max()))
    size = counted(len(table.dates), "row")
    size = f"{len(table.names):,} series, {size}" if len(table.names) > 1 else size
    what = f"{target} ({kind})" if kind else target
    told = "".join(f"; {label.lower()}: {text}" for label, text in facts.items())
    return f"{name}: {what}, {size}, {table.frequency.name}, {first} to {last}{told}."
