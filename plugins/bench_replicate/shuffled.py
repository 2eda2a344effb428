"""Tests a classifier on a random split of overlapping windows. This looks ahead, on purpose."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import bench

TEST_SHARE = 0.2


def split(rows: int, warmup: int, days: int, seed: int) -> tuple[bench.Rows, bench.Rows]:
    """The ends of the training windows and of the test windows, each ascending."""
    ends = np.random.default_rng(seed).permutation(np.arange(warmup, rows - days + 1))
    tested = int(TEST_SHARE * len(ends))
    return np.sort(ends[tested:]), np.sort(ends[:tested])


def nearest(candidates: bench.Rows, ends: bench.Rows) -> bench.Rows:
    """For each end, the nearest of the sorted candidates. A tie goes to the earlier one."""
    return candidates[np.searchsorted((candidates[1:] + candidates[:-1]) / 2, ends)]


def shuffled_predictions(call: str, histories: Sequence[bench.History], days: int) -> pd.DataFrame:
    """A row per test window: its `move`, the model's `p_up`, and its `neighbour`'s move."""
    model: Any = bench.member(call)()
    task = bench.Task(horizon=days)
    splits = [split(len(h.y), model.warmup, days, seed) for seed, h in enumerate(histories)]
    weighted = []
    for history, (_, tested) in zip(histories, splits, strict=True):
        weights = np.ones(len(history.y))
        weights[tested + days - 1] = 0  # an example has the weight of its label's last row
        weighted.append(replace(history, weights=weights))
    model.fit_panel(weighted, task)

    tables = []
    for history, (trained, tested) in zip(histories, splits, strict=True):
        moves = history.y[days:] / history.y[:-days] - 1  # by the cutoff's row
        p_up = bench.roll(model, history, tested, task).p_up
        assert p_up is not None
        columns = {
            "unique_id": history.name,
            "cutoff": history.dates[tested - 1],
            "move": moves[tested - 1],
            "p_up": p_up[:, -1],
            "neighbour": moves[nearest(trained, tested) - 1],
        }
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def as_random_walk(history: bench.History) -> bench.History:
    """The same daily returns in a random order, which makes the series unpredictable."""
    returns = np.random.default_rng(0).permutation(np.diff(np.log(history.y)))
    return replace(history, y=history.y[0] * np.exp(np.r_[0, returns.cumsum()]), covariates={})
