"""neuralforecast's networks. Its `Auto*` models are never used, as they would start Ray."""

from functools import partial

import bench
from bench_neuralforecast.by_name import neuralforecast
from bench_neuralforecast.nets import Gru, Lstm, Nhits, Rnn


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    net = partial(
        bench.ModelSpec,
        requires=("torch", "neuralforecast"),
        min_history=32,
        random=True,
        pooled=True,
        takes_weights=True,
        cost=0.6,
        cached=True,
    )
    return [
        net("lstm", Lstm, source="neuralforecast LSTM; Hochreiter and Schmidhuber (1997)"),
        net("rnn", Rnn, source="neuralforecast RNN; Elman (1990)"),
        net("gru", Gru, source="neuralforecast GRU; Cho et al. (2014)"),
        net("nhits", Nhits, source="neuralforecast NHITS; Challu et al. (2023)"),
        net("neuralforecast", neuralforecast, source="neuralforecast.models", cost=10),
    ]
