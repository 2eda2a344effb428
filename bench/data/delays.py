"""Delays a dataset's own columns, where a row holds what came out after its target."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from bench.core.columns import column_name
from bench.core.contract import Floats, Rows
from bench.core.errors import InputError
from bench.core.settings.data import split_covariate
from bench.data.long_table import LongTable
from bench.data.publication import known_from

EVERY_COLUMN = "*"
# About one real bar in eight closes this near its open, and so hardly ever nine of ten.
_SHARE_OF_RANGE, _RECENT_BARS, _BODILESS_BARS = 0.1, 10, 9
_OF_THE_WHOLE_BAR = ("high", "low", "volume", "adj_high", "adj_low", "adj_volume")


def own_lags(
    covariates: Sequence[str], table: LongTable, target: str, others: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """The lag of each column that `--covariates 'COLUMN lag=N'` names, and the texts that do so.

    `others` are the columns that `*` stands for.
    """
    lags: dict[str, str] = {}
    texts = []
    for text in sorted(covariates, key=lambda text: not text.startswith(EVERY_COLUMN)):
        name, options = split_covariate(text)
        columns = others if name == EVERY_COLUMN else [column_name(name)]
        is_own = name == EVERY_COLUMN or column_name(name) in table.columns
        if is_own and len(options) == 1 and options[0].startswith("lag="):
            if target in columns:
                raise InputError(f"--covariates {text!r}: the target cannot have a lag.")
            lags |= dict.fromkeys(columns, options[0].removeprefix("lag="))
            texts.append(text)
    return lags, texts


def delayed(table: LongTable, lags: Mapping[str, str]) -> tuple[dict[str, Floats], dict[str, str]]:
    """Each column as it is seen after its lag, and each one's rule in words."""
    latest = {lag: _latest_rows(table, lag) for lag in set(lags.values())}
    columns = {
        name: np.append(table.columns[name], np.nan)[latest[lag][0]] for name, lag in lags.items()
    }
    return columns, {name: latest[lag][1] for name, lag in lags.items()}


def after_early_closes(table: LongTable) -> tuple[dict[str, Floats], int]:
    """High, low and volume a row later in the bars whose close is the price at their start.

    Yahoo's currency bars are such: the close is the open again, and the range spans the day after
    it. A bar is judged by those up to it. Also returns how many such bars there are.
    """
    columns = table.columns
    prefix = "" if "open" in columns else "adj_"
    close = next((c for c in (f"{prefix}close", "price", "last") if c in columns), "")
    if not {close, *(prefix + field for field in ("open", "high", "low"))} <= columns.keys():
        return {}, 0
    body = np.abs(columns[close] - columns[f"{prefix}open"])
    is_bodiless = body < _SHARE_OF_RANGE * (columns[f"{prefix}high"] - columns[f"{prefix}low"])
    rows = np.flatnonzero(is_bodiless)
    totals = np.concatenate([[0], is_bodiless.cumsum()])
    first = np.maximum(rows + 1 - _RECENT_BARS, table.bounds[table.codes[rows]])
    onsets = rows[totals[rows + 1] - totals[first] >= _BODILESS_BARS]
    if not len(onsets):
        return {}, 0
    since_onset = pd.Series(np.nan, range(len(body)))
    since_onset[onsets] = 1
    is_early = since_onset.groupby(table.codes).ffill(limit=_RECENT_BARS).notna().to_numpy()
    late = {
        name: np.where(is_early, np.roll(columns[name], 1), columns[name])
        for name in _OF_THE_WHOLE_BAR
        if name in columns
    }
    return late, int(is_early.sum())


def _latest_rows(table: LongTable, lag: str) -> tuple[Rows, str]:
    """For each row, the last of its series that is out by then, or -1."""
    moments, rule = known_from(table.dates, table.frequency, table.frequency, lag)
    latest = np.empty(len(moments), np.int64)
    for rows in map(table.rows_of, range(len(table.names))):
        count = np.searchsorted(np.maximum.accumulate(moments[rows]), table.dates[rows], "right")
        latest[rows] = np.where(count, rows.start + count - 1, -1)
    return latest, rule
