"""Reads a table of forecasts, in our layout or in Nixtla's, into one long form."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from bench.commands.score.headers import PARTS, SHARED, Meaning, meaning_of
from bench.core.columns import column_name
from bench.core.contract import QUANTILES
from bench.core.errors import InputError, one_line
from bench.core.settings import Settings
from bench.core.specs.datasets import Layout
from bench.core.wording import counted, listed, printable
from bench.registry.plugins import Registry
from bench.runs.csv_files import unescaped

_DATES, _NAMES = ("ds", "cutoff"), ("model", "unique_id")
_ROW_LABELS = re.compile(r"index|unnamed(_\d+)?|")

_UNKNOWN = "Columns that are not used: {}."
_NO_NUMBERS = "Columns that are not used, as they hold something other than numbers: {}."
_OFF_GRID = (
    "Quantiles that are not used: {}. All models are scored on the levels "
    f"{listed([f'{level:g}' for level in QUANTILES], len(QUANTILES))}."
)
_NO_LEVEL = (
    "Bounds that are not used, as the table does not give their level: {}. "
    "For an 80% interval, which is Prophet's default, name them q0.1 and q0.9."
)


@dataclass(frozen=True, eq=False)
class Given:
    """`rows` has `model`, `unique_id`, `cutoff`, `ds`, and whichever other columns were given."""

    name: str
    rows: pd.DataFrame
    notes: list[str]


def read_forecasts(source: Any, settings: Settings, registry: Registry, has_dataset: bool) -> Given:
    name, table = _read(source, settings, registry, has_dataset)
    columns, notes = _used_columns(name, table)
    shared = pd.DataFrame({m.column: values for m, values in columns.items() if m.model is None})
    for key in _DATES:
        if key not in shared:
            raise InputError(
                f"{name} has no column {key!r}. Each forecast needs its cutoff, the last date that "
                "it could use, and ds, the date it is for. "
                f"The columns are {listed(list(table), 12)}."
            )
    if not any(meaning.column in PARTS for meaning in columns):
        raise InputError(
            f"{name} has no forecasts: no y_hat, and no numeric column for a model. "
            f"The columns are {listed(list(table), 12)}."
        )
    rows = _long(shared.assign(unique_id=shared.get("unique_id", name)), columns)
    for key in (*_NAMES, *_DATES):
        if rows[key].isna().any():
            raise InputError(f"{name} has a row without a {key}.")
    if is_numeric_dtype(rows["ds"]) != is_numeric_dtype(rows["cutoff"]):
        raise InputError(f"In {name}, ds and cutoff must both hold dates, or both row numbers.")
    for key in rows.columns.intersection(["step", "y", "y_cutoff", *PARTS]):
        if not is_numeric_dtype(rows[key]):
            raise InputError(f"The column {key!r} of {name} holds something other than numbers.")
    for key in _NAMES:
        rows[key] = rows[key].map({each: _name(each, key, source) for each in rows[key].unique()})
    rows = _one_spelling(rows, notes)
    if repeats := int((is_repeat := rows.duplicated()).sum()):
        notes.append(f"Left out {counted(repeats, 'exact duplicate')} of a forecast.")
    return Given(name, rows[~is_repeat], notes)


def _name(cell: object, key: str, source: Any) -> str:
    """As a dataset has it, or for a model as a board shows it."""
    text = str(cell) if isinstance(source, pd.DataFrame) else unescaped(str(cell))
    return printable(text) if key == "model" else unicodedata.normalize("NFC", text)


def _read(
    source: Any, settings: Settings, registry: Registry, has_dataset: bool
) -> tuple[str, pd.DataFrame]:
    if isinstance(source, pd.DataFrame):
        name, table = "forecasts", source.reset_index(drop=not any(source.index.names))
    else:
        table = Path(source).expanduser()
        name = table.name.partition(".")[0] or "forecasts"
        if not table.is_file():
            raise InputError(f"There is no file {source}. For a run's folder, use `bench report`.")
    layout = Layout(
        date_format=settings.date_format,
        decimal=settings.decimal,
        encoding=settings.encoding,
        sheet=None if has_dataset else settings.sheet,
    )
    try:
        read = registry.hook.bench_read_columns(
            table=table, layout=layout, dates=_DATES, texts=(*_NAMES, "kind")
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name} cannot be read. {one_line(error)}") from error
    return name, read


def _used_columns(name: str, table: pd.DataFrame) -> tuple[dict[Meaning, pd.Series], list[str]]:
    """The columns that can be used, and notes that name every other."""
    meanings = [meaning_of(str(header), values) for header, values in table.items()]
    is_long = any(m.model is None and m.column in ("model", *PARTS) for m in meanings)
    used: dict[Meaning, pd.Series] = {}
    unused = defaultdict(list)
    for meaning, (header, values) in zip(meanings, table.items(), strict=True):
        if why := _why_unused(column_name(header), meaning, values, is_long):
            unused[why].append(printable(str(header)) or "one without a header")
        elif (first := used.setdefault(meaning, values)) is not values:
            raise InputError(
                f"{name} has two columns for {meaning.column}: {first.name} and {header}. Keep one."
            )
    return used, [why.format(listed(headers, len(headers))) for why, headers in unused.items()]


def _why_unused(name: str, meaning: Meaning, values: pd.Series, is_long: bool) -> str | None:
    if re.fullmatch(r"y_?hat_(lower|upper)", name):
        return _NO_LEVEL
    if _ROW_LABELS.fullmatch(name) or (meaning.model and is_long):
        return _UNKNOWN
    if meaning.column not in (*SHARED, *PARTS):
        return _OFF_GRID
    return _NO_NUMBERS if meaning.model and not is_numeric_dtype(values) else None


def _long(shared: pd.DataFrame, columns: dict[Meaning, pd.Series]) -> pd.DataFrame:
    """With the columns of each model of Nixtla's layout one below the other."""
    models: dict[str, dict[str, pd.Series]] = defaultdict(dict)
    for meaning, values in columns.items():
        if meaning.model:
            models[meaning.model][meaning.column] = values
    if not models:
        return shared.assign(model=shared.get("model", "model"))
    tables = [shared.assign(model=model, **parts) for model, parts in models.items()]
    return pd.concat(tables, ignore_index=True)


def _one_spelling(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Names that differ only in case or form are one, unless both forecast the same value."""
    for key in _NAMES:
        spellings = rows[key].value_counts().index.to_series()
        plain = spellings.str.normalize("NFKC").str.casefold().str.strip(" .")
        if plain.duplicated().any():
            usual = spellings.groupby(plain).transform("first")
            merged = rows.assign(**{key: rows[key].map(usual)})
            if not merged.drop_duplicates().duplicated([*_NAMES, *_DATES]).any():
                rows = merged
                changed = [f"{old!r} as {new!r}" for old, new in usual.items() if old != new]
                notes.append(f"In the column {key}, read {listed(changed)}.")
    return rows
