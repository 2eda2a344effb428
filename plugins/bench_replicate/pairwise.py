"""Tests one model against another on several series, and describes the results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

import bench
from bench_replicate import boards
from bench_replicate.boards import Board, listed, span


@dataclass(frozen=True)
class PairwiseTest:
    """The result of testing a model against a reference model on one series."""

    ratio: float  # the model's RMSE divided by the reference model's
    verdict: str  # "better", "same" or "worse"

    @classmethod
    def of(cls, board: Board, model: str) -> "PairwiseTest":
        return cls(*board.scores.loc[model, ["rel_rmse", "verdict"]])


PairwiseTests = dict[str, dict[str, PairwiseTest]]  # by the row's title, then by series


def compare(
    forecasts: Mapping[str, pd.DataFrame], models: Sequence[str], reference: str, suffix: str = ""
) -> PairwiseTests:
    """Tests each of the models against `reference`, on each series separately."""
    tests: PairwiseTests = {name + suffix: {} for name in models}
    for series, rows in forecasts.items():
        board = boards.rescored(rows, [*models, reference], baseline=reference)
        for name in models:
            tests[name + suffix][series] = PairwiseTest.of(board, name)
    return tests


def held_on(series: Mapping[str, bool]) -> str:
    """Says on which series a claim holds."""
    holding = [name for name, holds in series.items() if holds]
    if len(holding) in (0, len(series)):
        return f"holds on all {len(series)} series" if holding else "is not supported on any series"
    return f"holds on {listed(holding)} only"


def ratio_range(*rows: Mapping[str, PairwiseTest], style: str = ".3f") -> str:
    return span((test.ratio for row in rows for test in row.values()), style)


def tally(tests: PairwiseTests) -> str:
    verdicts = [test.verdict for row in tests.values() for test in row.values()]
    return (
        f"significantly better in {verdicts.count('better')} of {len(verdicts)} comparisons and "
        f"significantly worse in {verdicts.count('worse')}, with RMSE ratios of "
        f"{ratio_range(*tests.values())}"
    )


def add_table(page: bench.Page, tests: PairwiseTests) -> None:
    page.table({"model": tests, **pd.DataFrame(tests).T.map(_cell)})


def _cell(test: PairwiseTest) -> str:
    return f"{test.ratio:.4f}" if test.verdict == "same" else f"{test.ratio:.4f} ({test.verdict})"
