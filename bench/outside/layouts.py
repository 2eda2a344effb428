"""Reads a table of forecasts, in our layout or in Nixtla's, into one long form."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bench.contract import QUANTILE_COLUMNS
from bench.data.columns import column_name
from bench.errors import InputError, one_line
from bench.registry import Registry
from bench.settings import Settings
from bench.specs.datasets import Layout
from bench.wording import listed

PARTS = ("y_hat", "p_up", *QUANTILE_COLUMNS)
_DATES, _TEXTS = ("ds", "cutoff"), ("model", "unique_id", "kind")
_SHARED = ("unique_id", "cutoff", "ds", "step", "y", "y_cutoff", "kind")
_OURS = {column_name(name): name for name in ("model", *_SHARED, *PARTS)} | {"yhat": "y_hat"}
_BAND = re.compile(r"(.+)-(?:(lo|hi)-(\d+(?:\.\d+)?)|median)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Given:
    """`rows` has `model`, `unique_id`, `cutoff`, `ds`, and whichever other columns were given."""

    name: str
    rows: pd.DataFrame
    notes: list[str]


def read_forecasts(source: Any, settings: Settings, registry: Registry) -> Given:
    name, table = _read(source, settings, registry)
    table = table.rename(columns=lambda header: _OURS.get(column_name(header), str(header)))
    if table.columns.has_duplicates:
        raise InputError(
            f"{name} has two columns for {table.columns[table.columns.duplicated()][0]}."
        )
    for key in _DATES:
        if key not in table:
            raise InputError(
                f"{name} has no column {key!r}. Each forecast needs its cutoff, the last date that "
                "it could use, and ds, the date it is for. "
                f"The columns are {listed(list(table), 12)}."
            )
    table = table.assign(unique_id=table.get("unique_id", name))
    notes: list[str] = []
    if "model" in table or table.columns.intersection(PARTS).size:
        rows = table.assign(model=table.get("model", "model"))
        rows = rows[rows.columns.intersection(["model", *_SHARED, *PARTS])]
    else:
        rows = _from_nixtla(table, notes)
    if not rows.columns.intersection(PARTS).size:
        raise InputError(f"{name} has no forecasts: no y_hat, and no numeric column for a model.")
    for key in ("model", "unique_id", *_DATES):
        if rows[key].isna().any():
            raise InputError(f"{name} has a row without a {key}.")
    for key in rows.columns.intersection(["step", "y", "y_cutoff", *PARTS]):
        if not pd.api.types.is_numeric_dtype(rows[key]):
            raise InputError(f"The column {key!r} of {name} holds something other than numbers.")
    return Given(name, _one_spelling(rows.astype({"model": str, "unique_id": str})), notes)


def _one_spelling(rows: pd.DataFrame) -> pd.DataFrame:
    """Names that differ only in case or form are one, unless both forecast the same value."""
    for key in ("model", "unique_id"):
        spellings = rows[key].value_counts().index.to_series()
        plain = spellings.str.normalize("NFKC").str.casefold().str.strip(" .")
        if plain.duplicated().any():
            merged = rows.assign(
                **{key: rows[key].map(spellings.groupby(plain).transform("first"))}
            )
            if not merged.drop_duplicates().duplicated(["model", "unique_id", *_DATES]).any():
                rows = merged
    return rows


def _read(source: Any, settings: Settings, registry: Registry) -> tuple[str, pd.DataFrame]:
    if isinstance(source, pd.DataFrame):
        name, table = "forecasts", source.reset_index(drop=not any(source.index.names))
    else:
        table = Path(source).expanduser()
        name = table.name.partition(".")[0] or "forecasts"
        if not table.is_file():
            raise InputError(f"There is no file {source}. For a run's folder, use `bench report`.")
    layout = Layout(date_format=settings.date_format, decimal=settings.decimal)
    try:
        read = registry.hook.bench_read_columns(
            table=table, layout=layout, dates=_DATES, texts=_TEXTS
        )
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        raise InputError(f"{name} cannot be read. {one_line(error)}") from error
    return name, read


def _from_nixtla(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A column per model, and its bands in columns such as `AutoARIMA-lo-80`."""
    shared = table[table.columns.intersection(_SHARED)]
    models: dict[str, dict[str, pd.Series]] = {}
    unused = []
    for header, values in table.drop(columns=shared.columns).items():
        model, part = header, "y_hat"
        if band := _BAND.fullmatch(header):
            side = -1 if (band[2] or "").lower() == "lo" else 1
            model, part = band[1], f"q{(100 + side * float(band[3] or 0)) / 200:g}"
        if re.fullmatch(r"index|unnamed(_\d+)?|", column_name(header)):
            continue
        if part in PARTS and pd.api.types.is_numeric_dtype(values):
            models.setdefault(model, {})[part] = values
        else:
            unused.append(header)
    if unused:
        notes.append(f"Left out {listed(unused)}: no numbers, or a band that is not on the grid.")
    tables = [shared.assign(model=model, **parts) for model, parts in models.items()]
    return pd.concat(tables, ignore_index=True) if tables else shared
