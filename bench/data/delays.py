"""Delays a dataset's own columns, where a row holds what came out after its target."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from bench.contract import Floats, Rows
from bench.data.columns import column_name
from bench.data.publication import known_from
from bench.data.table import Table
from bench.errors import InputError
from bench.settings.data import split_covariate

EVERY_COLUMN = "*"


def own_lags(
    covariates: Sequence[str], table: Table, target: str, markets: Collection[str]
) -> tuple[dict[str, str], list[str]]:
    """The lag of each column that `--covariates 'COLUMN lag=N'` names, and the texts that do so."""
    lags: dict[str, str] = {}
    texts = []
    for text in sorted(covariates, key=lambda text: not text.startswith(EVERY_COLUMN)):
        name, options = split_covariate(text)
        columns = markets if name == EVERY_COLUMN else [column_name(name)]
        is_own = name == EVERY_COLUMN or column_name(name) in table.columns
        if is_own and len(options) == 1 and options[0].startswith("lag="):
            if target in columns:
                raise InputError(f"--covariates {text!r}: the target cannot have a lag.")
            lags |= dict.fromkeys(columns, options[0].removeprefix("lag="))
            texts.append(text)
    return lags, texts


def delayed(table: Table, lags: Mapping[str, str]) -> tuple[dict[str, Floats], dict[str, str]]:
    """Each column as it is seen after its lag, and each one's rule in words."""
    latest = {lag: _latest_rows(table, lag) for lag in set(lags.values())}
    columns = {
        name: np.append(table.columns[name], np.nan)[latest[lag][0]] for name, lag in lags.items()
    }
    return columns, {name: latest[lag][1] for name, lag in lags.items()}


def _latest_rows(table: Table, lag: str) -> tuple[Rows, str]:
    """For each row, the last of its series that is out by then, or -1."""
    moments, rule = known_from(table.dates, table.frequency, table.frequency, lag)
    latest = np.empty(len(moments), np.int64)
    for rows in map(table.rows_of, range(len(table.names))):
        count = np.searchsorted(np.maximum.accumulate(moments[rows]), table.dates[rows], "right")
        latest[rows] = np.where(count, rows.start + count - 1, -1)
    return latest, rule
