"""Neural networks in plain PyTorch and scikit-learn."""

from functools import partial

import bench
from bench_nets.lstms import BiLstm, CnnLstm, LstmDirection
from bench_nets.mlp import Mlp

_ENSEMBLES = "Chatterjee, ARIMA/SARIMA vs LSTM with Ensemble learning Insights for Time Series Data"


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    net = partial(
        bench.ModelSpec, min_history=32, random=True, pooled=True, takes_weights=True, cached=True
    )
    lstm = partial(net, requires=("torch",), cost=0.3)
    return [
        net(
            "mlp",
            Mlp,
            source="scikit-learn MLPRegressor",
            requires=("sklearn.neural_network",),
            cost=0.15,
        ),
        lstm("bilstm", BiLstm, source="PyTorch; Graves and Schmidhuber (2005)", cost=0.8),
        lstm("cnn_lstm", CnnLstm, source="PyTorch; Lu et al. (2020)"),
        lstm("lstm_direction", LstmDirection, source=f"PyTorch; {_ENSEMBLES}"),
    ]
