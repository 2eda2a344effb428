"""Turns a plugin's DataFrame into a Dataset, refusing what would make a backtest wrong."""

from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd

from bench.contract import Kind, date_text
from bench.data.columns import MARKET_COLUMNS, PRICE_COLUMNS, column_name
from bench.data.dataset import Dataset, Series
from bench.errors import InputError, suggestion
from bench.settings import Settings
from bench.wording import counted

_KEYS = ("unique_id", "ds", "group")
_DEFAULT_TARGETS = ("y", "adj_close", "close", "price", "last")


def build_dataset(name: str, frame: pd.DataFrame, kind: Kind | None, settings: Settings) -> Dataset:
    frame = _tidy_columns(name, frame)
    target = _pick_target(name, frame, settings.target)
    if settings.target and target != _default_target(frame):
        kind = None  # the plugin spoke of its own target
    frame = _cut(name, frame, settings.start, settings.end)
    frame, notes = _drop_unusable_rows(name, frame, target)
    is_price = target in PRICE_COLUMNS or target in ("price", "last")
    kind = settings.kind or kind or ("price" if is_price else None)
    tradable = kind == "price" and target in _DEFAULT_TARGETS
    return Dataset(name, target, kind, _split(frame, target), tuple(notes), tradable=tradable)


def _tidy_columns(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """`unique_id` as text, `ds` as plain dates, and the numeric columns as floats."""
    frame = frame.rename(columns=column_name).reset_index(drop=True)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"{name} has two columns that both mean {twice!r}. Keep one.")
    if "ds" not in frame:
        raise InputError(f"{name} has no column 'ds' of dates.")
    if pd.api.types.is_numeric_dtype(frame["ds"]):
        raise InputError(f"The column 'ds' of {name} holds numbers; it must hold dates.")
    try:
        dates = pd.to_datetime(frame["ds"], format="ISO8601").dt.tz_localize(None).dt.as_unit("ns")
    except (ValueError, AttributeError):
        raise InputError(
            f"The column 'ds' of {name} must hold dates, or text in ISO form."
        ) from None
    names = frame["unique_id"] if "unique_id" in frame else pd.Series(name, frame.index)
    for column, values in (("date", dates), ("series name", names)):
        if values.isna().any():
            raise InputError(f"Row {values.isna().argmax() + 1:,} of {name} has no {column}.")
    keys = {"unique_id": names.astype(str), "ds": dates}
    if "group" in frame:
        keys["group"] = frame["group"]
    values = frame.drop(columns=list(_KEYS), errors="ignore").infer_objects()
    return values.select_dtypes(["number", "bool"]).astype("float64").assign(**keys)


def _value_columns(frame: pd.DataFrame) -> list[str]:
    return [column for column in frame if column not in _KEYS]


def _default_target(frame: pd.DataFrame) -> str | None:
    columns = [column for column in _value_columns(frame) if frame[column].notna().any()]
    known = [column for column in _DEFAULT_TARGETS if column in columns]
    if known:
        return known[0]
    # A lone column is the target, unless its name shows that the closes are what is missing.
    return columns[0] if len(columns) == 1 and columns[0] not in MARKET_COLUMNS else None


def _pick_target(name: str, frame: pd.DataFrame, wanted: str | None) -> str:
    columns = _value_columns(frame)
    target = column_name(wanted) if wanted else _default_target(frame)
    if target is not None and target in columns:
        return target
    filled = [column for column in columns if frame[column].notna().any()]
    listing = f"Its columns with numbers are: {', '.join(filled[:30]) or 'none'}."
    if wanted:
        raise InputError(
            f"{name} has no numeric column {wanted!r}.{suggestion(wanted, columns)} {listing}"
        )
    raise InputError(
        f"{name} has no close or y column with values. Name one with --target. {listing}"
    )


def _cut(
    name: str, frame: pd.DataFrame, start: datetime | None, end: datetime | None
) -> pd.DataFrame:
    dates = frame["ds"]
    keep = pd.Series(True, frame.index)
    if start:
        keep &= dates >= start
    if end:  # a bare date includes all of that day's bars
        keep &= dates < end + timedelta(days=1) if end.time() == time() else dates <= end
    if not keep.any():
        raise InputError(
            f"--start and --end leave no rows: {name} runs from "
            f"{date_text(dates.min())} to {date_text(dates.max())}."
        )
    return frame if keep.all() else frame[keep]


def _drop_unusable_rows(
    name: str, frame: pd.DataFrame, target: str
) -> tuple[pd.DataFrame, list[str]]:
    """Leaves out rows without a target, and exact repeats. Nothing is ever filled in."""
    notes = []
    if (missing := frame[target].isna()).any():
        notes.append(f"Left out {counted(missing.sum(), 'row')} with a missing {target}.")
        frame = frame[~missing]
    if frame.empty:
        raise InputError(f"{name} has no value in its column {target!r}.")
    if (infinite := np.isinf(frame[target])).any():
        raise InputError(f"{_place(frame[infinite])} has an infinite {target}. Mend that row.")
    if frame.duplicated(["unique_id", "ds"]).any():
        repeats = frame.duplicated()
        notes.append(f"Left out {counted(repeats.sum(), 'exact duplicate row')}.")
        frame = frame[~repeats]
        if (conflicts := frame.duplicated(["unique_id", "ds"])).any():
            raise InputError(
                f"{_place(frame[conflicts])} has rows that differ. Keep one, or, if the rows "
                "belong to several series, name the column that says which with --series-column."
            )
    return frame, notes


def _place(rows: pd.DataFrame) -> str:
    return f"{rows['unique_id'].iloc[0]} on {date_text(rows['ds'].iloc[0])}"


def _split(frame: pd.DataFrame, target: str) -> tuple[Series, ...]:
    codes, names = pd.factorize(frame["unique_id"], sort=True)
    order = np.lexsort((frame["ds"].to_numpy(), codes))
    bounds = np.searchsorted(codes[order], np.arange(len(names) + 1))
    columns = {column: frame[column].to_numpy()[order] for column in frame if column != "unique_id"}
    dates, y, groups = columns.pop("ds"), columns.pop(target), columns.pop("group", None)
    series = []
    for name, first, last in zip(names, bounds[:-1], bounds[1:], strict=True):
        rows = slice(first, last)
        group = None if groups is None or pd.isna(groups[first]) else str(groups[first])
        covariates = {column: values[rows] for column, values in columns.items()}
        series.append(Series(name, group, pd.DatetimeIndex(dates[rows]), y[rows], covariates))
    return tuple(series)
