"""CSV files that a spreadsheet opens safely and that read back exactly."""

import csv
import re
from pathlib import Path

import pandas as pd

# In many locales a spreadsheet splits cells at semicolons and ignores our quotes, so a cell may
# start in the middle of a text.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
# A spreadsheet runs a cell that starts with =, +, - or @ as a formula. The apostrophe is the
# escape character, so it is escaped too.
_RUNS = r"""(?=[\s"]*[=+\-@'])"""
_RISKY = _CELL_START + _RUNS
_ESCAPE = re.compile(_CELL_START + "'" + _RUNS)
_TEXTS = ("model", "status", "detail", "verdict", "accuracy_verdict", "flag", "by", "part")


def write_csv(table: pd.DataFrame, file: Path) -> None:
    texts = table.select_dtypes("object")
    safe = {
        name: texts[name].astype("string").str.replace(_RISKY, "'", regex=True) for name in texts
    }
    # The csv module would leave a carriage return unquoted, and a reader would start a row there.
    has_return = any(column.str.contains("\r").any() for column in safe.values())
    quoting = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    table.assign(**safe).to_csv(file, index=False, quoting=quoting)


def unescaped(text: str) -> str:
    return _ESCAPE.sub("", text)


def read_saved_csv(file: Path, texts: tuple[str, ...] = _TEXTS) -> pd.DataFrame:
    # A model may be called `null` or `NA`, so only an empty cell is missing.
    table = pd.read_csv(
        file,
        dtype=dict.fromkeys(texts, object),
        keep_default_na=False,
        na_values="",
        float_precision="round_trip",
    )
    for name in table.columns.intersection(texts):
        table[name] = table[name].map(unescaped, "ignore").astype(object)
    return table
