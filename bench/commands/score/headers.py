"""What each column of a table of forecasts holds, going by its header."""

import re
from dataclasses import dataclass

import pandas as pd

from bench.core.columns import column_name
from bench.core.contract import QUANTILE_COLUMNS

PARTS = ("y_hat", "p_up", *QUANTILE_COLUMNS)
SHARED = ("model", "unique_id", "cutoff", "ds", "step", "y", "y_cutoff", "kind", "bands")

_OURS = {name: name for name in (*SHARED, "y_hat", "p_up")} | {"yhat": "y_hat"}
# These read a header as `column_name` gives it, with an underscore for its decimal point.
_QUANTILE = re.compile(r"(?:q_?|quantile_)?0_(\d+)")
_BOUND = re.compile(r"(?:y_?hat_)?(lo|low|lower|hi|high|upper)_(\d+(?:_\d+)?)")
_OF_MODEL = re.compile(
    r"(.+)(?:-median|[-_. ]((?:lo|hi)[-_. ]\d+(?:\.\d+)?)|_ql(0\.\d+))", re.IGNORECASE
)


@dataclass(frozen=True)
class Meaning:
    """A column of bench's table. A quantile may be at any level, and so be none of `PARTS`."""

    column: str
    model: str | None = None  # in Nixtla's layout, where the header names it


def meaning_of(header: str, values: pd.Series) -> Meaning:
    """A header that is not known is the name of a model, and holds its point forecasts."""
    column = _our_column(header)
    if column and (column != "bands" or values.dropna().isin(["own", "errors"]).all()):
        return Meaning(column)
    if found := _OF_MODEL.fullmatch(header):
        return Meaning(_our_column(found[2] or found[3] or "") or "q0.5", found[1])
    return Meaning("y_hat", header)


def _our_column(header: str) -> str | None:
    name = column_name(header)
    if found := _QUANTILE.fullmatch(name):
        level = float(f"0.{found[1]}")
    elif found := _BOUND.fullmatch(name):
        width = float(found[2].replace("_", ".")) / 100
        level = (1 - width) / 2 if found[1].startswith("lo") else (1 + width) / 2
    else:
        return _OURS.get(name)
    return f"q{level:g}"  # six digits, which is how 0.1 in float32 is 0.1
