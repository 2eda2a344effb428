"""The studies' recurrent network, which reads and forecasts min-max scaled prices.

The built-in networks work on returns instead.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import bench


def _min_max(values: bench.Floats) -> bench.Changes:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return bench.Changes(differenced=False, mean=low, deviation=high - low)


@dataclass(frozen=True)
class _Scaling:
    target: bench.Changes
    covariates: Mapping[str, bench.Changes]

    def table(self, history: bench.History, start: int = 0) -> bench.Floats:
        columns = [self.target.encode(history.y[start:])]
        for name, scale in self.covariates.items():
            columns.append(scale.encode(np.nan_to_num(history.covariates[name][start:])))
        return np.column_stack(columns)


@dataclass(kw_only=True)
class PriceNet(bench.NetLearner):
    """Recurrent layers, dropout and two dense layers, on prices scaled by the training rows."""

    cell: Literal["LSTM", "RNN"] = "LSTM"
    hidden: bench.Count = 50
    layers: bench.Count = 1
    batch_size: bench.Count = 32
    learning_rate: bench.Positive = 0.001
    patience: bench.Count | None = None

    @property
    def torch(self) -> Any:
        import torch

        return torch

    def scaled_by(self, history: bench.History) -> bench.Floats:
        return history.y

    def scalings(self, histories: Sequence[bench.History]) -> list[_Scaling]:
        columns = self.columns(histories)
        return [
            _Scaling(_min_max(self.scaled_by(h)), {c: _min_max(h.covariates[c]) for c in columns})
            for h in histories
        ]

    def build(self, channels: int, task: bench.Task) -> Any:
        nn, half = self.torch.nn, max(self.hidden // 2, 1)
        between = self.dropout if self.layers > 1 else 0.0
        cells = getattr(nn, self.cell)(
            channels, self.hidden, self.layers, batch_first=True, dropout=between
        )
        dense = nn.Linear(self.hidden, half), nn.Linear(half, 1)
        return nn.ModuleList([cells, nn.Sequential(nn.Dropout(self.dropout), *dense)])

    def forward(self, module: Any, recent: Any) -> Any:
        cells, head = module
        return head(cells(recent)[0][:, -1])


@dataclass(kw_only=True)
class ScaledBeforeSplit(PriceNet):
    """Looks ahead, as its scaling uses the test rows too. It is never passed to `bench.run`."""

    all_prices: bench.Floats

    def scaled_by(self, history: bench.History) -> bench.Floats:
        return self.all_prices


# Not registered through a hook, so only this plugin's own runs can use it.
PRICE_NET = bench.ModelSpec("price_net", PriceNet, requires=("torch",), random=True, cost=3.0)
