"""CSV files that a spreadsheet opens safely and that read back exactly."""

from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts with one of these. The apostrophe is the escape itself.
_RISKY = r"^(?=\s*[=+\-@'])"
_TEXTS = ("model", "status", "detail", "verdict", "flag", "by", "part", "fitted_on", "cutoff")


def write_sheet(table: pd.DataFrame, file: Path) -> None:
    texts = table.select_dtypes("object")
    safe = {
        name: texts[name].astype("string").str.replace(_RISKY, "'", regex=True) for name in texts
    }
    table.assign(**safe).to_csv(file, index=False)


def read_sheet(file: Path, texts: tuple[str, ...] = _TEXTS) -> pd.DataFrame:
    # A model may be called `null` or `NA`, so only an empty cell is missing.
    table = pd.read_csv(
        file,
        dtype=dict.fromkeys(texts, object),
        keep_default_na=False,
        na_values="",
        float_precision="round_trip",
    )
    for name in table.columns.intersection(texts):
        table[name] = table[name].map(lambda t: t.removeprefix("'"), "ignore").astype(object)
    return table
