"""Models made of other models, which they are given as factories."""

import bench
from bench_hybrids.residual import Residual


@bench.hookimpl
def bench_models() -> list[bench.ModelSpec]:
    return [
        bench.ModelSpec("residual", Residual, cost=0),
        bench.ModelSpec(
            "arima_lstm",
            bench.Preset("residual(base=arima, corrector=lstm)"),
            summary="ARIMA, corrected by an LSTM on its errors.",
        ),
        bench.ModelSpec(
            "sarima_lstm",
            bench.Preset("residual(base=sarima, corrector=lstm)"),
            summary="Seasonal ARIMA, corrected by an LSTM on its errors.",
        ),
    ]
