"""Statistical models, fitted by statsforecast. Only their methods import the library."""

import bench
from bench_statsforecast.arima import Arima, AutoArima, AutoSarima, Sarima
from bench_statsforecast.smoothing import AutoEts, Theta


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    costs = {
        "arima": (Arima, 0.3),
        "sarima": (Sarima, 0.4),
        "auto_arima": (AutoArima, 2.0),
        "auto_sarima": (AutoSarima, 1.5),
        "auto_ets": (AutoEts, 4.0),
        "theta": (Theta, 0.4),
    }
    return [
        bench.ModelSpec(name, model, requires=("statsforecast.models",), cost=cost)
        for name, (model, cost) in costs.items()
    ]
