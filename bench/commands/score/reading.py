"""Reads a table of forecasts, in bench's layout or in Nixtla's, into one long table."""

import re
import unicodedata
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from bench.core.columns import column_name
from bench.core.contract import QUANTILE_COLUMNS, QUANTILES
from bench.core.errors import InputError
from bench.core.specs.datasets import Layout
from bench.core.wording import counted, listed, printable
from bench.data.fetching import call_plugin
from bench.registry.plugins import Registry
from bench.runs.csv_files import unescaped

FORECAST_COLUMNS = ("y_hat", "p_up", *QUANTILE_COLUMNS)
_DATES, _NAMES = ("ds", "cutoff"), ("model", "unique_id")
_OPTIONAL = ("step", "y", "y_cutoff", "kind", "bands")
_COLUMNS = (*_NAMES, *_DATES, *_OPTIONAL, *FORECAST_COLUMNS)

# The first two match a header as `column_name` gives it, with an underscore for a decimal point.
_QUANTILE = re.compile(r"(?:q_?|quantile_)?0_(\d+)")
_BOUND = re.compile(r"(?:y_hat_)?(lo|low|lower|hi|high|upper)_(\d+(?:_\d+)?)")
_MODEL_QUANTILE = re.compile(
    r"(?i)(.+)(?:-median|[-_. ]((?:lo|hi)[-_. ]\d+(?:\.\d+)?)|_ql(0\.\d+))"
)


def read_forecasts(
    source: Any, layout: Layout, registry: Registry, notes: list[str]
) -> tuple[str, pd.DataFrame]:
    """The table's name, and a row per forecast. An optional column that it lacks is left empty."""
    name, table = _read(source, layout, registry)
    rows = _long_table(name, table, notes)
    found = f"The columns are {listed(list(table), 12)}."
    if missing := [key for key in _DATES if key not in rows]:
        raise InputError(
            f"{name} has no column {missing[0]!r}. Each forecast needs a cutoff, which is the last "
            f"date that it could use, and ds, the date that it is for. {found}"
        )
    if rows.columns.intersection(FORECAST_COLUMNS).empty:
        raise InputError(f"{name} has neither y_hat nor a numeric column for a model. {found}")
    if incomplete := [key for key in (*_NAMES, *_DATES) if rows[key].isna().any()]:
        raise InputError(f"{name} has a row without a {incomplete[0]}.")
    if is_numeric_dtype(rows["ds"]) != is_numeric_dtype(rows["cutoff"]):
        raise InputError(f"In {name}, ds and cutoff must both hold dates, or both row numbers.")
    for key in rows.columns.intersection(["step", "y", "y_cutoff", *FORECAST_COLUMNS]):
        if not is_numeric_dtype(rows[key]):
            raise InputError(f"The column {key!r} of {name} holds something other than numbers.")
    for key in _NAMES:
        rows[key] = rows[key].map({each: _name(each, key, source) for each in rows[key].unique()})
    rows = _merge_spellings(rows, notes)
    if repeats := int((is_repeat := rows.duplicated()).sum()):
        notes.append(f"Left out {counted(repeats, 'exact duplicate')} of a forecast.")
    return name, rows[~is_repeat].assign(**{key: np.nan for key in _OPTIONAL if key not in rows})


def _read(source: Any, layout: Layout, registry: Registry) -> tuple[str, pd.DataFrame]:
    if isinstance(source, pd.DataFrame):
        name, table = "forecasts", source.reset_index(drop=not any(source.index.names))
    else:
        table = Path(source).expanduser()
        name = table.name.partition(".")[0] or "forecasts"
        if not table.is_file():
            raise InputError(f"There is no file {source}. For a run's folder, use `bench report`.")
    read = partial(registry.hook.bench_read_columns, dates=_DATES, texts=(*_NAMES, "kind"))
    return name, call_plugin(name, lambda: read(table=table, layout=layout)).frame


def _long_table(name: str, table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The usable columns under bench's names, with the models of Nixtla's layout stacked."""
    meanings = [_meaning(str(header), values) for header, values in table.items()]
    is_long = any((None, key) in meanings for key in ("model", *FORECAST_COLUMNS))
    by_model: dict[str | None, dict[str, pd.Series]] = defaultdict(dict)
    unused = defaultdict(list)
    # `ETS-lo-80` belongs to the column `ets`, unless there is a column `ETS` too.
    names = [*(model for model, _ in meanings if model), *map(str, table)]
    usual = {_plain_spelling(each): each for each in names}
    for (model, key), (header, values) in zip(meanings, table.items(), strict=True):
        if model and key != "y_hat" and model not in table:
            model = usual[_plain_spelling(model)]
        if note := _why_unused(values, model, key, is_long):
            unused[note].append(printable(str(header)) or "one without a header")
        elif (first := by_model[model].setdefault(key, values)) is not values:
            raise InputError(f"{name} has two columns for {key}: {first.name} and {header}.")
    notes += [note.format(listed(headers, len(headers))) for note, headers in unused.items()]
    shared = {"model": "model", "unique_id": name} | by_model.pop(None, {})
    parts = [shared | {"model": model} | own for model, own in by_model.items()] or [shared]
    return pd.concat((pd.DataFrame(part, table.index) for part in parts), ignore_index=True)


def _meaning(header: str, values: pd.Series) -> tuple[str | None, str]:
    """The model that a header names, if any, and bench's name for what the column holds."""
    key = _standard_name(header)
    if key and (key != "bands" or values.dropna().isin(["own", "errors"]).all()):
        return None, key
    if found := _MODEL_QUANTILE.fullmatch(header):
        return found[1], _standard_name(found[2] or found[3] or "") or "q0.5"
    return header, "y_hat"  # in Nixtla's layout a model's name heads its point forecasts


def _standard_name(header: str) -> str | None:
    name = column_name(header).replace("yhat", "y_hat")
    if found := _QUANTILE.fullmatch(name):
        level = float(f"0.{found[1]}")
    elif found := _BOUND.fullmatch(name):
        width = float(found[2].replace("_", ".")) / 100
        level = (1 - width) / 2 if found[1].startswith("lo") else (1 + width) / 2
    else:
        return name if name in _COLUMNS else None
    return f"q{level:g}"  # six digits, so that 0.1 in float32 reads as 0.1


def _why_unused(values: pd.Series, model: str | None, key: str, is_long: bool) -> str | None:
    """The note for a column that cannot be used, with a place for its header."""
    header = column_name(values.name)
    if re.fullmatch(r"y_?hat_(lower|upper)", header):
        return (
            "These bounds are not used, as the table does not give their level: {}. "
            "For an 80% interval, which is Prophet's default, name them q0.1 and q0.9."
        )
    if re.fullmatch(r"index|unnamed(_\d+)?|", header) or (model and is_long):
        return "These columns are not used: {}."
    if key not in _COLUMNS:
        levels = listed([f"{level:g}" for level in QUANTILES], len(QUANTILES))
        return f"These quantiles are not used: {{}}. All models are scored on the levels {levels}."
    if model and not is_numeric_dtype(values):
        return "These columns are not used, as they hold something other than numbers: {}."
    return None


def _name(cell: object, key: str, source: Any) -> str:
    """A series' name as a dataset has it, or a model's as a board shows it."""
    text = str(cell) if isinstance(source, pd.DataFrame) else unescaped(str(cell))
    return printable(text) if key == "model" else unicodedata.normalize("NFC", text)


def _plain_spelling(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _merge_spellings(rows: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Names that differ only in case or Unicode form are one, unless their forecasts conflict."""
    for key in _NAMES:
        spellings = rows[key].value_counts().index.to_series()
        plain = spellings.map(_plain_spelling)
        if plain.duplicated().any():
            usual = spellings.groupby(plain).transform("first")
            merged = rows.assign(**{key: rows[key].map(usual)})
            if not merged.drop_duplicates().duplicated([*_NAMES, *_DATES]).any():
                rows = merged
                changed = [f"{old!r} as {new!r}" for old, new in usual.items() if old != new]
                notes.append(f"In the column {key}, bench read {listed(changed)}.")
    return rows
