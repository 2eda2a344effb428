"""Whether a target is an average over its period, which makes a random walk look predictable."""

from bench.contract import Averaged
from bench.data.table import Table
from bench.settings.data import DataSettings


def is_averaged(table: Table, target: str, settings: DataSettings, is_revised: bool) -> Averaged:
    """`table` has the source's own rows. Without `--resample`, `--aggregate` describes those."""
    if settings.aggregate in ("mean", "sum"):
        return "yes" if settings.aggregate == "mean" else "maybe"
    if table.frequency.gap_days < 6 or (settings.aggregate and not settings.resample):
        return "no"
    if is_revised:
        return "yes"
    is_close = target in ("close", "adj_close", "last") or {"high", "low"} <= table.columns.keys()
    return "no" if is_close else "maybe"
