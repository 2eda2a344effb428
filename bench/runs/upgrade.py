"""Converts a run of format version 1 to the current format, in memory.

That version knew one task: the squared error of a point forecast, scored as rel_rmse.
"""

from typing import Any

import numpy as np
import pandas as pd

from bench.core.contract import Floats
from bench.core.holding_returns import holding_returns
from bench.core.settings import Settings
from bench.core.specs.tasks import Panel
from bench.runs.run_data import FORMAT_VERSION
from bench.scoring.losses import Losses
from bench.scoring.outcomes import Outcomes
from bench.scoring.verdict import LEVEL

_TASK = {
    "score": "rel_rmse",
    "comparison": "root ratio",
    "loss_name": "squared error",
    "mean_name": "RMSE",
    "needs": "point",
}
_NAIVE, _MEAN = "naive", "historical_mean"
_TITLES = {_NAIVE: "the random walk", _MEAN: "the historical mean"}
_WHY_THE_MEAN = "A stationary series is compared with the historical mean."


def upgrade(record: dict[str, Any], tables: dict[str, pd.DataFrame], settings: Settings) -> None:
    """Changes what was read from `run.json`, and the tables, in place."""
    scores, baselines = tables["scores"], record["findings"]["baselines"]
    finished = scores["status"] == "ok"
    defaults = {_MEAN if kind == "stationary" else _NAIVE for kind in record["test"]["kinds"]}
    title = _TITLES.get(baselines[0], baselines[0]) if len(baselines) == 1 else "the baseline"
    record["format_version"] = FORMAT_VERSION
    record["metadata"] = record["circumstances"]
    record["metadata"]["own_intervals"] = record["metadata"]["own_bands"]
    record["findings"] |= {
        "task": _TASK,
        "default_baselines": sorted(defaults, reverse=True),
        "baseline_title": title,
        "baseline_reason": _WHY_THE_MEAN if _MEAN in defaults.intersection(baselines) else "",
        "without_loss": list(scores["model"][finished & scores["verdict"].isna()]),
    }
    scores["verdict"] = _verdicts(scores, baselines).where(finished)
    scores["rel_rmse"] = scores.get("rel_rmse", np.nan)  # --metrics could leave it out
    if "origins" in tables:
        tables["origins"] = _origins(tables["forecasts"], tables["origins"], settings)
        tables["losses"] = _losses(tables["forecasts"], tables["origins"], baselines)


def _verdicts(scores: pd.DataFrame, baselines: list[str]) -> pd.Series:
    """Converts the verdicts of version 1, which had no `baseline`, `untested` or `unverified`.

    It stored `same` for the baseline and for an untested model, and a flag for a doubted win.
    """
    is_doubted_win = scores["flag"].notna() & (scores["p_value"] < LEVEL) & (scores["dm_stat"] < 0)
    words = scores["verdict"].mask(scores["p_value"].isna(), "untested")
    words = words.mask(is_doubted_win, "unverified")
    return words.mask(scores["model"].map(lambda model: [model] == baselines), "baseline")


def _origins(table: pd.DataFrame, origins: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Adds the columns that version 1 lacked, computing trading returns from the forecast table.

    In that version every origin had actual values for its whole horizon.
    """
    returns, has_both_signs = {}, {}
    for name, rows in table[table["model"] == table["model"].iloc[0]].groupby("unique_id"):
        known = [rows.set_index("cutoff")["y_cutoff"], rows.set_index("ds")["y"]]
        values = pd.concat(known).groupby(level=0).first()
        starts = values.index.get_indexer(rows["cutoff"].unique())
        returns[name] = holding_returns(values.to_numpy(), starts, settings.step)
        has_both_signs[name] = values.min() < 0 < values.max()
    held, late = np.hstack([returns[name] for name in origins["unique_id"].unique()])
    is_return = (origins["kind"] == "stationary") & origins["unique_id"].map(has_both_signs)
    origins = origins.assign(is_return=is_return, held_return=held, late_return=late)
    return origins.assign(steps=settings.horizon, suspect=False, risk_free=0.0)


def _losses(forecasts: pd.DataFrame, origins: pd.DataFrame, baselines: list[str]) -> pd.DataFrame:
    def squared_error(panel: Panel) -> Floats:
        return panel.stack(lambda outcome: outcome.comparable_errors()[0] ** 2)

    outcomes = Outcomes(forecasts, origins, "point")
    kinds = outcomes.origins.firsts["kind"]
    outcomes.compare_with([baselines[-1 if kind == "stationary" else 0] for kind in kinds])
    tables = (
        Losses(squared_error, "root ratio", outcomes[m], outcomes.origins).table(m)
        for m in filter(outcomes.can_be_scored, outcomes.models)
    )
    return pd.concat(tables, ignore_index=True)
