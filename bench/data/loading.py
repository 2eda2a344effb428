"""The steps from what the user named to a Dataset: fetch, select, check, join and resample."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from bench.core.columns import PRICE_COLUMNS
from bench.core.contract import Kind, date_text
from bench.core.settings import make_settings
from bench.core.settings.data import DataSettings
from bench.core.specs.datasets import Layout
from bench.core.wording import counted, listed
from bench.data.adjustment import with_splits
from bench.data.checks import tidy, usable_rows
from bench.data.covariates import CALENDAR, add_covariates, calendar_columns
from bench.data.dataset import Dataset, LongTable
from bench.data.fetching import Fetched, absolute, fetch
from bench.data.issues import find_issues, issue_notes
from bench.data.kinds import is_averaged, series_kinds
from bench.data.resampling import resample
from bench.data.selection import default_target, pick_column, pick_dates, pick_series, read_groups
from bench.data.snapshots import split_tag
from bench.registry.plugins import Registry

# Every run prints these choices of the file reader, as a wrong one silently changes the numbers.
_CHOICES = ("sheet", "dates", "decimal mark", "series")
_AVERAGED = (
    "The target is an average over each period, or a statistic that may be one. Averaging makes "
    "changes look predictable, and nobody can trade at an average."
)
_SPLITS = (
    "The splits that the data lists do not count as price moves. Each forecast and its actual "
    "values are prices per share as of the cutoff."
)


def dataset_from(
    dataset: Any, options: Mapping[str, Any], registry: Registry, refresh: bool = False
) -> Dataset:
    """Loads a name, a path, a DataFrame or a Series, with the options of `bench run`."""
    name, frame = name_or_frame(dataset)
    return load_dataset(make_settings(options, {"dataset": name}), frame, registry, refresh)


def name_or_frame(dataset: Any) -> tuple[str | None, pd.DataFrame | None]:
    """What a Python caller passed as a dataset, as either a name or a DataFrame."""
    if isinstance(dataset, pd.Series):
        dataset = dataset.to_frame("y" if dataset.name is None else dataset.name)
    if isinstance(dataset, pd.DataFrame):
        return None, dataset
    return os.fspath(dataset) if isinstance(dataset, os.PathLike) else dataset, None


def load_dataset(
    settings: DataSettings, frame: pd.DataFrame | None, registry: Registry, refresh: bool = False
) -> Dataset:
    """The dataset that the settings name, or the caller's `frame` if there is one."""
    layout = Layout(**settings.model_dump(include=set(Layout.__dataclass_fields__)))
    fetched = fetch(settings.dataset if frame is None else frame, layout, registry, refresh)
    if settings.exchange:
        from bench.data.future_dates import exchange_name  # its library is slow to import

        fetched = replace(fetched, exchange=exchange_name(settings.exchange))
    table, target, notes = _checked(fetched, settings, registry)
    # The kind that a plugin states is that of its own target, and not of any other column.
    is_usual = not settings.target or target in (*PRICE_COLUMNS, default_target(table))
    kinds = series_kinds(table, target, settings.kind or (fetched.kind if is_usual else None))
    kind = "price" if "price" in kinds else kinds[0]
    levels = {name: own for name, own in zip(table.names, kinds, strict=True) if own != kind}
    issues, suspect = find_issues(table, target, kinds)
    table = replace(table, marks={**table.marks, "suspect": suspect})
    notes += [*issue_notes(issues, table, target), *_panel_notes(table, list(levels))]
    averaged = is_averaged(table, settings, fetched.revised)

    # Joined before resampling, so that a period holds what was known at its last observation.
    added = add_covariates(table, target, fetched, settings, registry, refresh)
    table, known, steps = table.with_columns(added.columns), added.known, {}
    if settings.resample:
        table, how, left_out = resample(table, target, settings.resample, settings.aggregate)
        steps["Resampled"], notes = how, notes + left_out
    if added.rules:
        steps["Joined"] = listed([f"{name} ({rule})" for name, rule in added.rules.items()])
    if CALENDAR in added.pinned:
        calendar = calendar_columns(pd.DatetimeIndex(table.dates), table.frequency)
        table, known = table.with_columns(calendar), [*known, *calendar]
    if known:
        steps["Known in advance"] = listed(known)

    notes += added.notes()
    snapshots = tuple(dict.fromkeys(s for each in (fetched, *added.live) for s in each.snapshots))
    if dated := [f"{name} on {tag[:10]}" for name, tag in map(split_tag, snapshots)]:
        notes.append(f"Downloaded {listed(dated)}. --refresh takes a new snapshot.")
    if averaged == "yes":
        notes.append(_AVERAGED)
    is_close = target not in PRICE_COLUMNS or target.endswith("close")
    is_aggregate = averaged == "yes" or settings.aggregate == "sum"
    is_daily = not settings.resample and table.frequency.gap_days == 1
    choices = {label: text for label, text in fetched.reading.items() if label.lower() in _CHOICES}
    return Dataset(
        name=fetched.name,
        target=target,
        kind=kind,
        series=table.series(target, levels),
        notes=(*notes, *fetched.notes),
        reading=_reading(fetched.name, table, target, kind, choices | steps),
        known=tuple(known),
        held_back=(*added.flagged["held back"], *added.flagged["day late"]) if is_daily else (),
        untimed=tuple(added.flagged["untimed"]),
        hindsight=tuple(added.flagged["hindsight"]),
        averaged=averaged,
        tradable=kind == "price" and is_close and not is_aggregate,
        exchange=fetched.exchange,
        sources=snapshots,
        pinned={
            "dataset": fetched.pinned or None,
            "groups": settings.groups and str(absolute(settings.groups)),
            "covariates": tuple(added.pinned),
        },
        facts={**fetched.reading, **steps},
        flaws=issues,
    )


def _checked(
    fetched: Fetched, settings: DataSettings, registry: Registry
) -> tuple[LongTable, str, list[str]]:
    """The rows that were asked for and can be used, their target column, and notes."""
    name, whole = fetched.name, tidy(fetched.name, fetched.frame)
    if settings.groups:
        whole = replace(whole, groups=read_groups(settings.groups, whole.names, registry))
    if settings.series:
        whole = pick_series(name, whole, settings.series)
    target = pick_column(name, whole, settings.target)
    table = pick_dates(name, whole, settings.start, settings.end)
    table, notes = usable_rows(name, table, target, settings.kind)
    table = with_splits(table, whole, target)
    return table, target, [*notes, _SPLITS] if "shares" in table.marks else notes


def _panel_notes(table: LongTable, levels: list[str]) -> Iterator[str]:
    ungrouped = [name for name in table.names if not table.groups.get(name)]
    if 0 < len(ungrouped) < len(table.names):
        yield f"No group for {len(ungrouped):,} series: {listed(ungrouped)}."
    if levels:
        remedy = "For trading results, pick the other series with --series."
        yield f"Only prices are tradable, which excludes {listed(levels)}. {remedy}"


def _reading(
    name: str, table: LongTable, target: str, kind: Kind | None, facts: Mapping[str, str]
) -> str:
    first, last = (date_text(pd.Timestamp(date)) for date in (table.dates.min(), table.dates.max()))
    size = counted(len(table.dates), "row")
    size = f"{len(table.names):,} series, {size}" if len(table.names) > 1 else size
    what = f"{target} ({kind})" if kind else target
    details = "".join(f"; {label.lower()}: {text}" for label, text in facts.items())
    return f"{name}: {what}, {size}, {table.frequency.name}, {first} to {last}{details}."
