"""Whether a target is an average over its period, which makes a random walk look predictable."""

import pandas as pd

from bench.core.contract import Averaged
from bench.core.settings.data import DataSettings
from bench.data.long_table import LongTable


def is_averaged(table: LongTable, settings: DataSettings, is_revised: bool) -> Averaged:
    """`table` is not yet resampled. Without `--resample`, `--aggregate` describes its rows."""
    if settings.aggregate in ("mean", "sum"):
        return "yes" if settings.aggregate == "mean" else "maybe"
    if table.frequency.gap_days < 6 or (settings.aggregate and not settings.resample):
        return "no"
    if is_revised:
        return "yes"
    close = next((c for c in ("close", "price", "last") if c in table.columns), None)
    if close is None or "open" not in table.columns:
        return "maybe"
    # A real bar moves from its open to its close, which an average of daily bars hardly does.
    opens, closes = (pd.Series(table.columns[name][table.longest]) for name in ("open", close))
    within, between = (each.abs().quantile(0.5) for each in (closes - opens, closes.diff()))
    return "no" if within > between / 2 else "maybe"
