"""Statistical models, fitted by statsforecast. Only their methods import the library."""

from collections.abc import Callable
from typing import Any

import bench
from bench_statsforecast.arima import Ar, Arima, ArimaMonteCarlo, Arma, Ma, Sarima
from bench_statsforecast.by_name import by_name
from bench_statsforecast.sarimax import Sarimax
from bench_statsforecast.searches import AutoArima, AutoSarima, GridSarima
from bench_statsforecast.smoothing import AutoEts, Theta


def _spec(
    name: str, factory: Callable[..., bench.Model], source: str, **options: Any
) -> bench.ModelSpec:
    return bench.ModelSpec(
        name,
        factory,
        source=f"statsforecast {source}",
        requires=("statsforecast.models",),
        cached=True,
        **options,
    )


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    return [
        _spec("ar", Ar, "ARIMA", cost=0.1),
        _spec("ma", Ma, "ARIMA", cost=0.1),
        _spec("arma", Arma, "ARIMA", cost=0.1),
        _spec("arima", Arima, "ARIMA", cost=0.3),
        _spec("arima_mc", ArimaMonteCarlo, "ARIMA", cost=0.3, random=True),
        _spec("sarima", Sarima, "ARIMA", cost=0.4),
        _spec("sarimax", Sarimax, "ARIMA", cost=0.3),
        _spec("auto_arima", AutoArima, "AutoARIMA", cost=2.0),
        _spec("auto_sarima", AutoSarima, "AutoARIMA", cost=1.5),
        _spec("grid_sarima", GridSarima, "ARIMA", cost=30.0, in_all=False),
        _spec("auto_ets", AutoEts, "AutoETS", cost=1.0),
        _spec("theta", Theta, "Theta", cost=0.4),
        _spec("statsforecast", by_name, "models", cost=5.0, in_all=False),
    ]
