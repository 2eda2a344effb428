"""Tests one model against another on several series, and words the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

import bench
from bench_replicate import boards
from bench_replicate.boards import listed, span


@dataclass(frozen=True)
class Duel:
    """A model against a rival on one series."""

    ratio: float  # of their RMSEs
    verdict: str  # the model is better, the same or worse


Duels = dict[str, dict[str, Duel]]  # by the row's title, then by series


def duels(
    forecasts: Mapping[str, pd.DataFrame], models: Sequence[str], rival: str, suffix: str = ""
) -> Duels:
    found: Duels = {name + suffix: {} for name in models}
    for series, rows in forecasts.items():
        scores = boards.rescored(rows, [*models, rival], baseline=rival).scores
        for name in models:
            found[name + suffix][series] = Duel(scores["rel_rmse"][name], scores["verdict"][name])
    return found


def held_on(series: Mapping[str, bool]) -> str:
    holding = [name for name, holds in series.items() if holds]
    if len(holding) in (0, len(series)):
        return f"holds on all {len(series)} series" if holding else "is supported on no series"
    return f"holds on {listed(holding)} only"


def _all(found: Duels) -> list[Duel]:
    return [duel for row in found.values() for duel in row.values()]


def tally(found: Duels) -> str:
    verdicts = [duel.verdict for duel in _all(found)]
    return (
        f"better by more than chance in {verdicts.count('better')} of {len(verdicts)} comparisons "
        f"and worse in {verdicts.count('worse')}, at "
        f"{span((duel.ratio for duel in _all(found)), '.3f')} times the RMSE"
    )


def add_table(page: bench.Page, found: Duels) -> None:
    cells = {
        series: [_cell(row[series]) for row in found.values()]
        for series in next(iter(found.values()))
    }
    page.table({"model": found, **cells})


def _cell(duel: Duel) -> str:
    return f"{duel.ratio:.4f}" + f" ({duel.verdict})" * (duel.verdict != "same")
