"""The baseline of the task `direction`."""

import numpy as np

import bench
from bench_tasks.chances import has_moved


class ShareOfRises(bench.Batched):
    """The share of all moves so far, over as many rows as the step, that were rises."""

    def fit(self, history: bench.History, task: bench.Task) -> None:
        """Nothing to estimate."""

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        shares = np.empty((len(ends), task.horizon))
        for step in range(1, task.horizon + 1):
            before, after = history.y[:-step], history.y[step:]
            moved, known = has_moved(before, after), np.maximum(ends - step, 0)
            moves = np.append(0, moved.cumsum())[known]
            rises = np.append(0, (moved & (after > before)).cumsum())[known]
            shares[:, step - 1] = np.where(moves > 0, rises / np.maximum(moves, 1), 0.5)
        return bench.Forecast(p_up=shares)


SHARE_OF_RISES = bench.ModelSpec(
    "share_of_rises",
    ShareOfRises,
    source="The base rate, or climatological forecast",
    cost=0,
    in_all=False,
    cached=True,
)
