"""The baseline of the task `direction`."""

import numpy as np

import bench
from bench_tasks.chances import has_moved


class ShareOfRises(bench.Batched):
    """The chance of a rise is how often the series has risen so far, for each length of step."""

    def fit(self, history: bench.History, task: bench.Task) -> None:
        """Nothing to estimate."""

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        origins = bench.ForecastOrigins(history.y, ends, history.kind, is_return=False)
        return bench.Forecast(p_up=_shares(origins, task.horizon))


def from_whole_series(forecast: bench.Forecast, origins: bench.ForecastOrigins) -> bench.Forecast:
    """Recomputes the baseline from the whole series, whatever `--window` is.

    The other models' probabilities use the whole series, so a window would handicap the baseline.
    """
    return bench.Forecast(p_up=_shares(origins, forecast.parts()["p_up"].shape[1]))


def _shares(origins: bench.ForecastOrigins, horizon: int) -> bench.Floats:
    shares = np.empty((len(origins.ends), horizon))
    for step in range(1, horizon + 1):
        rises, falls = (counts[origins.ends - 1] for counts in _counts(origins, step))
        shares[:, step - 1] = np.where(rises + falls, rises / np.maximum(rises + falls, 1), 0.5)
    return shares


def _counts(origins: bench.ForecastOrigins, step: int) -> tuple[bench.Rows, bench.Rows]:
    """At each row, how many of the outcomes so far count as rises, and how many as falls."""
    import pandas as pd

    y = origins.y
    if origins.is_return:
        return (y > 0).cumsum(), (y < 0).cumsum()
    if origins.kind == "stationary":  # count the earlier values above and below the current one
        so_far = pd.Series(y).expanding()
        above = so_far.rank(method="min", ascending=False) - 1
        return above.to_numpy(np.int64), (so_far.rank(method="min") - 1).to_numpy(np.int64)
    before = np.concatenate([y[:step], y[:-step]])
    moved = has_moved(before, y)
    return (moved & (y > before)).cumsum(), (moved & (y < before)).cumsum()


SHARE_OF_RISES = bench.ModelSpec(
    "share_of_rises",
    ShareOfRises,
    source="The base rate, or climatological forecast",
    cost=0,
    in_all=False,
    cached=True,
)
