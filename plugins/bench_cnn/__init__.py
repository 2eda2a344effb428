"""A convolutional net over windows of every market column that the data has."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

import bench
from bench_cnn.channels import Channels


@dataclass(kw_only=True)
class Cnn(bench.Net, bench.Batched):
    """A 1-D convolutional net on all OHLCV channels, giving a forecast and the chance of a rise."""

    window: Annotated[bench.Count, "Rows that the net reads."] = 32
    filters: Annotated[bench.Count, "Channels in each layer."] = 16
    layers: Annotated[bench.Count, "Convolutions; each after the first halves the window."] = 3

    @property
    def warmup(self) -> int:
        return self.window + 1

    def fit(self, history: bench.History, task: bench.Task) -> None:
        from bench_cnn.network import train

        y, horizon = history.y, task.horizon
        # Twice the horizon: the last labels end at the cutoff, and a gap precedes the validation.
        bench.require_rows(history, self.warmup + 2 * (horizon - 1) + bench.Learner.MIN_EXAMPLES)
        self._channels = Channels.fit(history)
        table = self._channels.table(history)
        ends = np.arange(self.warmup, len(y) - horizon + 1)
        training, validation = self.split(len(ends) - (horizon - 1))
        boundary = len(ends) - validation
        # Training labels stop short of the validation labels' rows.
        last = boundary - (horizon - 1) if validation else len(ends)

        def examples(chosen: bench.Rows) -> tuple[bench.Floats, bench.Floats, bench.Floats]:
            ahead = chosen[:, None] + np.arange(horizon)
            rose = (y[ahead] > y[chosen - 1, None]).astype(np.float64)
            return bench.windows(table, chosen, self.window), table[ahead, 0], rose

        held_out = examples(ends[boundary:]) if validation else None
        self._network = train(self, examples(ends[last - training : last]), held_out, task.seed)

    def predict_many(
        self, history: bench.History, ends: bench.Rows, task: bench.Task
    ) -> bench.Forecast:
        recent = bench.windows(self._channels.table(history), ends, self.window)
        encoded, p_up = self._network.forecast(recent)
        point = self._channels.target.decode(encoded, history.y[ends - 1])
        return bench.Forecast(point=point, p_up=p_up)


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    return [bench.ModelSpec("cnn", Cnn, requires=("torch",), min_history=32, random=True, cost=1)]
