"""Brings what format version 1 stored up to today's format, in memory."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bench.core.holding_returns import holding_returns
from bench.runs.record import FORMAT_VERSION
from bench.runs.run import RunData
from bench.scoring.verdict import LEVEL


def upgraded_record(stored: dict[str, Any]) -> dict[str, Any]:
    if "circumstances" in stored:
        metadata = stored["metadata"] = stored.pop("circumstances")
        metadata["own_intervals"] = metadata.pop("own_bands")
    return stored


def upgraded(run: RunData) -> RunData:
    if run.record.format_version == FORMAT_VERSION:
        return run
    scores, findings = run.scores, run.record.findings
    finished = scores["status"] == "ok"
    without_errors = list(scores["model"][finished & scores["verdict"].isna()])
    findings = findings.model_copy(update={"without_errors": without_errors})
    return replace(
        run,
        scores=scores.assign(verdict=_verdicts(scores, findings.baselines).where(finished)),
        origins=_origins(run) if len(run.origins) else run.origins,
        record=run.record.model_copy(
            update={"format_version": FORMAT_VERSION, "findings": findings}
        ),
    )


def _verdicts(scores: pd.DataFrame, baselines: list[str]) -> pd.Series:
    """Version 1 stored `same` for the baseline and for no test, and a flag beside a doubted win."""
    is_doubted_win = scores["flag"].notna() & (scores["p_value"] < LEVEL) & (scores["dm_stat"] < 0)
    words = scores["verdict"].mask(scores["p_value"].isna(), "untested")
    words = words.mask(is_doubted_win, "unverified")
    return words.mask(scores["model"].map(lambda model: [model] == baselines), "baseline")


def _origins(run: RunData) -> pd.DataFrame:
    """Every origin had its whole horizon. The trading returns follow from the forecast table."""
    table = run.forecasts
    returns = {}
    for name, rows in table[table["model"] == table["model"].iloc[0]].groupby("unique_id"):
        known = [
            rows.set_index(date)[value] for date, value in (("cutoff", "y_cutoff"), ("ds", "y"))
        ]
        prices = pd.concat(known).groupby(level=0).first()
        starts = prices.index.get_indexer(rows["cutoff"].unique())
        returns[name] = holding_returns(prices.to_numpy(), starts, run.settings.step)
    held, late = np.hstack([returns[name] for name in run.origins["unique_id"].unique()])
    return run.origins.assign(
        steps=run.settings.horizon, suspect=False, held_return=held, late_return=late, risk_free=0.0
    )
