"""Whether a target is an average over its period, which makes a random walk look predictable."""

import pandas as pd

from bench.core.contract import Averaged
from bench.core.settings.data import DataSettings
from bench.data.long_table import LongTable


def is_averaged(table: LongTable, settings: DataSettings, is_revised: bool) -> Averaged:
    """`table` has the source's own rows. Without `--resample`, `--aggregate` describes those."""
    if settings.aggregate in ("mean", "sum"):
        return "yes" if settings.aggregate == "mean" else "maybe"
    if table.frequency.gap_days < 6 or (settings.aggregate and not settings.resample):
        return "no"
    if is_revised:
        return "yes"
    return "no" if _has_whole_bars(table) else "maybe"


def _has_whole_bars(table: LongTable) -> bool:
    """A period's own bar moves from its open to its close. An average of daily bars hardly does."""
    close = next((c for c in ("close", "price", "last") if c in table.columns), None)
    if close is None or "open" not in table.columns:
        return False
    opens, closes = (pd.Series(table.columns[name][table.longest]) for name in ("open", close))
    return bool((closes - opens).abs().quantile(0.5) > closes.diff().abs().quantile(0.5) / 2)
