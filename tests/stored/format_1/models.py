"""One model for each way in which format version 1 stored a verdict."""

from datetime import date

import numpy as np

import bench


class Momentum:
    def fit(self, history, task):
        pass

    def predict(self, history, task):
        shares = np.cumsum(0.75 ** np.arange(1, task.horizon + 1))
        return bench.Forecast(point=history.y[-1] * (history.y[-1] / history.y[-2]) ** shares)


class Timid(Momentum):
    def predict(self, history, task):
        last = history.y[-1]
        return bench.Forecast(point=last + (super().predict(history, task).point - last) / 3)


class Coin(Momentum):
    def predict(self, history, task):
        return bench.Forecast(p_up=np.full(task.horizon, 0.6))


@bench.hookimpl
def bench_models():
    return [
        bench.ModelSpec("momentum", Momentum),
        bench.ModelSpec("pretrained", Timid, pretrained_until=date(2030, 1, 1)),
        bench.ModelSpec("coin", Coin),
    ]
