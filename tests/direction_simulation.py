"""Simulated boards of the task `direction`, scored as a run's are.

Run as a script, it prints the rates that docs/tasks.md gives.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import bench
from bench.backtest.evaluated import EvaluatedSeries
from bench.core.settings import make_settings
from bench.data.dataset import Dataset, Series
from bench.runs.assembly import Evaluation, ModelForecasts, assemble
from bench.scoring.findings import RunMetadata
from bench_tasks.share_of_rises import ShareOfRises
from support import history, registry

_VOLATILITY = 0.01


@dataclass
class DirectionContest:
    """Prices with Student-t returns, a drift and a market factor, and ten models that guess.

    With an `autocorrelation` above zero, the model `momentum` is right about it.
    """

    horizon: int = 1
    series: int = 1
    origins: int = 1000
    training: int = 2000
    autocorrelation: float = 0.0

    def play(self, generator):
        rows = self.training + self.origins + self.horizon - 1
        shocks = 0.8 * generator.standard_t(5, rows) + 0.6 * generator.standard_t(
            5, (self.series, rows)
        )
        returns = 0.0003 + _VOLATILITY * lfilter([0.6**0.5], [1, -self.autocorrelation], shocks)
        ends, dates = self.training + np.arange(self.origins), pd.bdate_range("1990", periods=rows)
        series = [
            Series(f"s{n:03}", None, dates, np.exp(r.cumsum()), {}) for n, r in enumerate(returns)
        ]
        forecasts = [self._forecasts(each.y, ends, generator) for each in series]
        models = {}
        for name, first in forecasts[0].items():
            parts = {
                p: np.concatenate([f[name].parts()[p] for f in forecasts]) for p in first.parts()
            }
            models[name] = ModelForecasts([bench.Forecast(**parts)])
        settings = make_settings(
            {"task": "direction", "horizon": self.horizon, "metrics": "rel_brier"}
        )
        return assemble(
            Dataset("simulated", "y", "price", tuple(series)),
            [EvaluatedSeries(each, ends, "price", tradable=False) for each in series],
            models,
            Evaluation.of(settings, registry()),
            settings,
            RunMetadata(),
            [],
        )

    def _forecasts(self, y, ends, generator):
        last, steps, shape = y[ends - 1, None], np.arange(1, self.horizon + 1), (len(ends), 1)
        fast = generator.normal(size=shape)
        slow = lfilter([0.2], [1, -0.98], generator.normal(size=shape), axis=0)
        move = np.log(last / y[ends - 2, None])
        drift = np.log(last / y[0]) / ends[:, None]
        returns = {
            "naive": 0 * last,
            "drift": drift * steps,
            "momentum": (self.autocorrelation or 0.02) * move,
            "reversal": -0.02 * move,
            "fast noise": 0.02 * _VOLATILITY * fast,
            "slow noise": 0.01 * _VOLATILITY * slow * steps,
        }
        chances = {
            "coin": 0.5 + 0 * last,
            "optimist": 0.5 + 0.014 * np.sqrt(steps),  # about the true chance
            "fast guess": 0.51 + 0.005 * fast,
            "slow guess": 0.51 + 0.005 * slow,
        }
        every = np.ones((len(ends), self.horizon))
        task = bench.Task(horizon=self.horizon)
        return {
            "share_of_rises": ShareOfRises().predict_many(history(y), ends, task),
            **{name: bench.Forecast(last * np.exp(r) * every) for name, r in returns.items()},
            **{name: bench.Forecast(p_up=chance * every) for name, chance in chances.items()},
        }

    def rates(self, runs, seed=0):
        """The shares of runs with a model that is better, unverified, and better in accuracy."""
        generator = np.random.default_rng(seed)
        boards = [self.play(generator).scores for _ in range(runs)]
        asked = ("verdict", "better"), ("verdict", "unverified"), ("accuracy_verdict", "better")
        return [np.mean([(b[column] == word).any() for b in boards]) for column, word in asked]


SETTINGS = [
    DirectionContest(),
    DirectionContest(horizon=20),
    DirectionContest(origins=250, training=250),
    DirectionContest(origins=2500, training=250),
    DirectionContest(series=30, origins=250, training=250),
    DirectionContest(horizon=5, series=30, origins=250, training=250),
    DirectionContest(autocorrelation=0.2),
]

if __name__ == "__main__":
    print("better, unverified, better in accuracy")
    for contest in SETTINGS:
        print(contest, *(f"{rate:.1%}" for rate in contest.rates(400, seed=1)), flush=True)
